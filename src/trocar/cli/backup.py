"""The command that copies a study."""

from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.output import AsJson, StudyFolder, print_json

app = typer.Typer()


@app.command()
def backup(
    study: StudyFolder,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A new folder. By default it is made beside the study."
        ),
    ] = None,
    with_uploads: Annotated[
        bool, typer.Option("--with-uploads", help="Include the videos that were uploaded.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Copy a study, even while it runs. The copy is a study that opens on any machine."""
    from trocar.workflows import backups

    path = backups.backup(study, output, with_uploads=with_uploads)
    if as_json:
        print_json({"path": path})
    else:
        typer.echo(f"Copied the study to {path}")
