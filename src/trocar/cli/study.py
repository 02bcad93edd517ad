"""Commands that set up a study, run it and take its results."""

import typer

app = typer.Typer()
