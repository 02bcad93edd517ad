"""Agreement and consensus for any table of crowd labels or clicks, in a file or a DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias, Union

import pandas as pd

from trocar.crowd import clicks, labels
from trocar.crowd.agreement import Agreement, agreement
from trocar.crowd.resampling import Draws, bootstrap, subsample
from trocar.errors import InputError
from trocar.formats.clicks import holds_clicks, read_clicks, read_points, write_points
from trocar.formats.crowd_table import Chosen, lookalike_notes
from trocar.formats.labels import read_labels, read_references, write_labels
from trocar.formats.table import Source, write_table

__all__ = ["TableAgreement", "TableConsensus", "find_consensus", "measure_agreement"]

File = str | PathLike[str]
Table = File | pd.DataFrame
Truth: TypeAlias = Union[Table, "pd.Series[str]"]


@dataclass(frozen=True, slots=True)
class TableAgreement:
    """The figures, and where asked for their bootstrap and their subsamples by size."""

    figures: Agreement
    bootstrap: Draws | None
    subsamples: Mapping[int, Draws]


@dataclass(frozen=True, slots=True)
class TableConsensus:
    """`table` has item, label, confidence and tie, or item, keypoint, x, y and spread_px.

    `workers` has worker and reliability for labels, or worker and precision_px for clicks.
    """

    method: str
    table: pd.DataFrame
    workers: pd.DataFrame
    notes: tuple[str, ...]


def measure_agreement(
    table: Table,
    truth: Truth | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    keep_rejected: bool = False,
    intervals: bool = False,
    subsamples: Sequence[int] = (),
    with_replacement: bool = False,
    seed: int = 0,
) -> TableAgreement:
    """Measure a table of item, worker and label. `truth` is one of item and label.

    `columns` gives other headings, as in {"item": "Input.image_url"}. `subsamples` repeats the
    figures on that many labels an item.
    """
    given, references, notes = _load_labels(table, truth, columns or {}, keep_rejected)
    figures = agreement(given, references)
    return TableAgreement(
        replace(figures, notes=(*notes, *figures.notes)),
        bootstrap(given, references, seed=seed) if intervals else None,
        {
            n: subsample(given, n, references, with_replacement=with_replacement, seed=seed)
            for n in subsamples
        },
    )


def find_consensus(
    table: Table,
    method: str | None = None,
    truth: Truth | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    keep_rejected: bool = False,
    output: File | None = None,
    workers_output: File | None = None,
) -> TableConsensus:
    """Merge a table of labels, or of clicks, and write the result as CSV where asked.

    `truth` shows which workers to trust. The result is still the crowd's answer for every item.
    """
    _refuse_overwriting([table, truth], [output, workers_output])
    merge = _merge_clicks if holds_clicks(_source(table), columns or {}) else _merge_labels
    result = merge(table, method, truth, columns or {}, keep_rejected)
    if output is not None:
        write = write_points if merge is _merge_clicks else write_labels
        write(Path(output), result.table)
    if workers_output is not None:
        write_table(Path(workers_output), result.workers)
    return result


def _merge_labels(
    table: Table,
    method: str | None,
    truth: Truth | None,
    chosen: Chosen,
    keep_rejected: bool,
) -> TableConsensus:
    method = method or labels.DEFAULT
    given, references, notes = _load_labels(table, truth, chosen, keep_rejected)
    merged = labels.infer_labels(given, method, references)
    notes += merged.notes
    if ties := merged.items["tie"].sum():
        notes.append(f"Items that are tied: {ties}. Each has the label that sorts first.")
    if references is not None:
        notes.append(f"References learnt from: {references.index.isin(merged.items.index).sum()}.")
    workers = merged.reliability.reset_index()
    return TableConsensus(method, merged.items.reset_index(), workers, tuple(notes))


def _merge_clicks(
    table: Table,
    method: str | None,
    truth: Truth | None,
    chosen: Chosen,
    keep_rejected: bool,
) -> TableConsensus:
    method = method or clicks.DEFAULT
    given, notes = read_clicks(_source(table), chosen, keep_rejected=keep_rejected)
    references = None if truth is None else read_points(_source(truth), chosen)
    merged = clicks.merge_clicks(given, method, references)
    if references is not None:
        known, found = (
            t.set_index(["item", "keypoint"]).index for t in (references, merged.points)
        )
        notes.append(f"References learnt from: {known.isin(found).sum()}.")
    return TableConsensus(method, merged.points, merged.precision_px.reset_index(), tuple(notes))


def _load_labels(
    table: Table, truth: Truth | None, chosen: Chosen, keep_rejected: bool
) -> "tuple[pd.DataFrame, pd.Series[str] | None, list[str]]":
    given, notes = read_labels(_source(table), chosen, keep_rejected=keep_rejected)
    references = None if truth is None else read_references(_source(truth), chosen)
    return given, references, notes + _spelling_notes(given["label"], references)


def _spelling_notes(given: "pd.Series[str]", references: "pd.Series[str] | None") -> list[str]:
    used, true = set(given.unique()), set(() if references is None else references.unique())
    notes = lookalike_notes(used | true, "label")
    if true and true.isdisjoint(used):
        notes.append("No worker gave any of the references' labels. Are they spelt the same way?")
    return notes


def _source(table: Truth) -> Source:
    if isinstance(table, pd.Series):
        return pd.DataFrame({"item": table.index, "label": table.to_numpy()})
    return table if isinstance(table, pd.DataFrame) else Path(table)


def _refuse_overwriting(inputs: Sequence[object], outputs: Sequence[File | None]) -> None:
    taken = {Path(file).resolve() for file in inputs if isinstance(file, str | PathLike)}
    for output in filter(None, outputs):
        if Path(output).resolve() in taken:
            raise InputError(f"{output} is also read or written here. Name another file to write.")
        taken.add(Path(output).resolve())
