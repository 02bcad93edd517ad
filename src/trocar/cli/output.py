"""How commands print: JSON for programs, tables for people, and never markup from users' text."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
RealNames = Annotated[
    bool, typer.Option("--real-names", help="Call procedures by their names, not by pseudonyms.")
]
TrustedNetwork = Annotated[
    bool,
    typer.Option(
        "--trusted-network", help="Allow an http:// address, because nobody else is on its network."
    ),
]
Metrics = Annotated[
    str | None,
    typer.Option(help="Any of bleu,rouge,cider,meteor,spice. By default, all that can run."),
]
Method = Annotated[
    str, typer.Option(help="How the consensus is found: hierarchical, dawid-skene or majority.")
]
WithReplacement = Annotated[
    bool,
    typer.Option(
        "--with-replacement",
        help="Subsample workers with replacement, as Kim et al. do. This inflates kappa.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
StudyFolder = Annotated[Path, typer.Argument(help="The folder of the study.")]
Videos = Annotated[
    list[Path] | None,
    typer.Argument(help="Videos, or folders of them. Each is a procedure, named by its file."),
]
Manifest = Annotated[
    Path | None,
    typer.Option(help="A table of file, procedure and order, to join an operation's files."),
]


def print_json(result: object) -> None:
    typer.echo(json.dumps(result, indent=2, default=str, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    Console(markup=False, highlight=False, emoji=False).print(table)


def as_rows(table: "pd.DataFrame") -> list[dict[Any, Any]]:
    """A dictionary for each row, with None for a missing value, since JSON has no NaN."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def span(interval: tuple[float, float] | None) -> str | None:
    return f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else None


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
