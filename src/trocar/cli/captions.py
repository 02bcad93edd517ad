"""The command that scores captions."""

import typer

app = typer.Typer()
