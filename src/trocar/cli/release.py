"""The command that writes a data set or a model to publish."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.output import AsJson, print_json
from trocar.errors import InputError

app = typer.Typer()


@app.command()
def release(
    source: Annotated[
        Path, typer.Argument(metavar="STUDY_OR_RUN", help="The folder of a study or of a run.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", help="For a study: a format such as coco or yolo-detect. Repeatable."
        ),
    ] = None,
    with_backbone: Annotated[
        bool,
        typer.Option(
            "--with-backbone",
            help="For a run: include its backbone, so that it works with no connection.",
        ),
    ] = False,
    licence: Annotated[
        str | None, typer.Option(help="For a run: its licence, such as Apache-2.0.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a study's data set or a run's model, with the files needed to publish it."""
    if (source / "run.json").is_file():
        if formats:
            raise InputError(f"{source} is a run, and only a study has formats.")
        from trocar.workflows.releasing_models import release_model

        model = release_model(source, output, with_backbone=with_backbone, licence=licence)
        lines = [
            f"Wrote the model to {model.path}. Read {model.card.name} before you hand it on.",
            *model.notes,
        ]
        if model.needs_connection:
            lines.append("It downloads its backbone at first use. --with-backbone includes that.")
        result = asdict(model)
    else:
        if with_backbone or licence:
            raise InputError(
                "--with-backbone and --licence are for a run. A study's licence is in its "
                "study.toml."
            )
        from trocar.workflows.releasing import release_dataset

        done = release_dataset(source, output, formats=formats or ())
        lines = [
            f"Wrote version {done.version} to {done.path}, as {', '.join(done.formats)}.",
            done.methods,
        ]
        lines += [f"Warning: {warning} Take it down where you can." for warning in done.warnings]
        result = asdict(done)
    if as_json:
        print_json(result)
    else:
        typer.echo("\n".join(lines))
