"""The command that writes a study's data set."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from trocar.cli.output import AsJson, StudyFolder, print_json

app = typer.Typer()


@app.command()
def export(
    study: StudyFolder,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file, or a folder for one.")],
    format: Annotated[
        Literal["coco", "csv", "captions"], typer.Option(help="What to write.")
    ] = "coco",
    labels: Annotated[
        Literal["best", "consensus", "references", "annotations"],
        typer.Option(help="'best' is the reference where there is one, else the consensus."),
    ] = "best",
    method: Annotated[
        str, typer.Option(help="For the consensus: hierarchical, dawid-skene or majority.")
    ] = "hierarchical",
    as_json: AsJson = False,
) -> None:
    """Write the data set, with its frames in a folder beside it."""
    from trocar.workflows.exporting import export_dataset

    done = export_dataset(study, output, format=format, labels=labels, method=method)
    if as_json:
        print_json(asdict(done))
    else:
        typer.echo(f"Wrote {done.frames} frames to {done.path}; {done.left_out} had no label.")
