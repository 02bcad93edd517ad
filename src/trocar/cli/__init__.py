"""The `trocar` command: parse, call a workflow, print.

Each command imports its workflow when it runs, so that `--help` loads nothing heavy.
"""

import logging
import sys
from typing import Annotated

import typer

from trocar import __version__
from trocar.cli import (
    backup,
    captions,
    demo,
    export,
    labels,
    model,
    pay,
    recruit,
    report,
    sample,
    study,
    videos,
)
from trocar.errors import TrocarError

app = typer.Typer(
    help="Surgical video to a crowd-labelled data set, and that to a model that writes "
    "instructions. For research and teaching; not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (
    demo,
    study,
    videos,
    sample,
    recruit,
    pay,
    backup,
    report,
    export,
    labels,
    captions,
    model,
):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _shared_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Options that come before any command."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("trocar").setLevel(logging.INFO)
    try:
        app()
    except TrocarError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}"
        )
