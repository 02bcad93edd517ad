"""Commands for any table of crowd labels or clicks."""

import typer

app = typer.Typer()
