"""The command that writes a study's report."""

import typer

app = typer.Typer()
