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
    check,
    demo,
    export,
    finding,
    importing,
    judge,
    labels,
    masks,
    model,
    pay,
    recruit,
    release,
    report,
    sample,
    study,
    videos,
)
from trocar.cli.remedies import RemedyFormatter, with_remedy
from trocar.errors import TrocarError, explain_os_error
from trocar.memory import collect_seldom
from trocar.notices import NOT_A_MEDICAL_DEVICE

app = typer.Typer(
    help="Trocar turns surgical video into labels, and labels into models that write instructions "
    f"and follow instruments. {NOT_A_MEDICAL_DEVICE}",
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
    check,
    report,
    importing,
    export,
    release,
    masks,
    labels,
    captions,
    model,
    judge,
    finding,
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
    collect_seldom()
    (handler := logging.StreamHandler()).setFormatter(RemedyFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("trocar").setLevel(logging.INFO)
    try:
        app()
    except TrocarError as error:
        sys.exit(f"Error: {with_remedy(error.cause, error.remedy)}")
    except OSError as error:
        sys.exit(f"Error: {explain_os_error(error)}")
