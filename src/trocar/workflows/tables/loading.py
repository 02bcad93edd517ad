"""From a file or a DataFrame to the rows that count, in groups where the user asks for them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias, Union

import pandas as pd

from trocar.arguments import as_list
from trocar.errors import InputError
from trocar.formats.crowd_table import CrowdTable, Reading
from trocar.formats.labels import read_labels, read_references
from trocar.formats.scale import Scale
from trocar.formats.table import Source

File = str | PathLike[str]
Table = File | pd.DataFrame
Truth: TypeAlias = Union[Table, "pd.Series[str]"]
Names = str | float | Sequence[str | float]


@dataclass(frozen=True)
class Work:
    """The workers' rows, the references if there are any, and notes on how they were read."""

    given: pd.DataFrame
    references: pd.DataFrame | None
    notes: Sequence[str]

    @property
    def truth(self) -> "pd.Series[str] | None":
        return None if self.references is None else self.references.set_index("item")["label"]

    def groups(self) -> Iterator[tuple[str, "Work"]]:
        """Each value of the column `by`, in order, with its part of the work."""
        for value, rows in self.given.groupby("by", observed=True):
            references = self.references
            if references is not None and "by" in references:
                references = references[references["by"] == value]
            yield str(value), Work(rows, references, ())


def open_table(
    table: Table,
    scale: Scale,
    columns: Mapping[str, str] | None,
    keep_rejected: bool,
    by: str | None,
    raters: Names,
    missing: Names,
    not_missing: Names,
) -> CrowdTable:
    """The steps of a scale are labels, whatever they look like."""
    if by is not None and not isinstance(by, str):
        raise InputError("Give one heading to divide the table by. Join several with a +.")
    kept = [*_texts(not_missing), *scale.order]
    reading = Reading(columns or {}, keep_rejected, by, _texts(raters), _texts(missing), kept)
    return CrowdTable.read(_source(table), reading)


def load(
    table: CrowdTable,
    truth: Truth | None,
    read: Callable[[CrowdTable], tuple[pd.DataFrame, list[str]]],
    read_truth: Callable[[CrowdTable, pd.DataFrame], pd.DataFrame],
) -> Work:
    given, notes = read(table)
    if truth is None:
        return Work(given, None, notes)
    return Work(given, read_truth(CrowdTable.read(_source(truth), table.reading), given), notes)


def load_labels(table: CrowdTable, truth: Truth | None) -> Work:
    work = load(table, truth, read_labels, read_references)
    true = work.truth
    if true is None or true.empty or true.isin(work.given["label"].unique()).any():
        return work
    note = "No worker gave any of the references' labels. Are they spelt the same way?"
    return replace(work, notes=[*work.notes, note])


def refuse_unused(what: str, **options: object) -> None:
    """An option that means nothing for this kind of table is a sign of a mistake."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"This is a table of {what}, which take no {name}. Leave that out.")


def _texts(names: Names) -> list[str]:
    return [str(name) for name in as_list(names)]


def _source(table: Truth) -> Source:
    if isinstance(table, pd.Series):
        return pd.DataFrame({"item": table.index, "label": table.to_numpy()})
    if not isinstance(table, str | PathLike | pd.DataFrame):
        raise InputError(f"A table is a file or a DataFrame, not a {type(table).__name__}.")
    return table if isinstance(table, pd.DataFrame) else Path(table)
