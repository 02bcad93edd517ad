"""Commands that train a model and use it."""

import typer

app = typer.Typer()
