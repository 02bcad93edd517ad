"""One answer for each item of any table: a label, a score or a point."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from trocar.crowd import clicks, labels
from trocar.crowd.pairs import score_pairs
from trocar.crowd.ratings import mean_ratings
from trocar.errors import InputError, Remedy
from trocar.formats.clicks import holds_clicks, read_clicks, read_points
from trocar.formats.crowd_table import RATING_HEADINGS, CrowdTable
from trocar.formats.labels import is_wide
from trocar.formats.outputs import Output, check_together
from trocar.formats.pairs import holds_pairs, read_pairs
from trocar.formats.scale import Level, Scale, numbers_among
from trocar.formats.table import name_of, write_table
from trocar.protocol.fields import plain_name
from trocar.workflows.tables.loading import (
    File,
    Names,
    Table,
    Truth,
    Work,
    load,
    load_labels,
    open_table,
    refuse_unused,
)

MEAN = "mean"
BRADLEY_TERRY = "bradley-terry"
_ROUNDED = dict.fromkeys(["confidence", "x", "y", "spread_px", "score", "low", "high"], 6)


@dataclass(frozen=True, slots=True)
class TableConsensus:
    """The merged `table`, and a figure for each of the `workers`.

    | of      | `table` has item, and                      | `workers` has worker, and |
    | labels  | label, confidence, tie                     | reliability               |
    | ratings | score, low, high, ratings                  | bias                      |
    | pairs   | score, low, high, comparisons, group, rank | reliability               |
    | clicks  | keypoint, x, y, spread_px                  | precision_px              |
    """

    method: str
    table: pd.DataFrame
    workers: pd.DataFrame
    notes: tuple[str, ...]


Merge = Callable[[Work], TableConsensus]


def find_consensus(
    table: Table,
    method: str | None = None,
    truth: Truth | None = None,
    *,
    level: Level | None = None,
    order: str | Sequence[object] = (),
    by: str | None = None,
    columns: Mapping[str, str] | None = None,
    raters: Names = (),
    missing: Names = (),
    not_missing: Names = (),
    keep_rejected: bool = False,
    seed: int = 0,
    output: File | None = None,
    workers_output: File | None = None,
) -> TableConsensus:
    """Merge a table of labels, ratings, pairs or clicks, and write the result as CSV where asked.

    `truth` shows which workers to trust. The result is still the crowd's answer for every item.
    With `by`, each value of that column is merged by itself, and the tables start with it.
    The table is read as by `measure_agreement`.
    """
    inputs = [Path(file) for file in (table, truth) if isinstance(file, str | PathLike)]
    outputs = [
        None if file is None else Output(Path(file), named=True, inputs=inputs)
        for file in (output, workers_output)
    ]
    check_together(*filter(None, outputs))
    scale = Scale.of(level, order)
    opened = open_table(table, scale, columns, keep_rejected, by, raters, missing, not_missing)
    work, merge = _plan(opened, truth, method, scale, seed)
    result = merge(work) if by is None else _merge_each(work, merge, opened.heading("by") or by)
    for out, written in zip(outputs, (result.table.round(_ROUNDED), result.workers), strict=True):
        if out:
            with out.replacing() as draft:
                write_table(draft, written)
    return replace(result, notes=(*work.notes, *result.notes))


def _plan(
    table: CrowdTable, truth: Truth | None, method: str | None, scale: Scale, seed: int
) -> tuple[Work, Merge]:
    """Read the table as the kind that it is, and choose how to merge it."""
    if holds_pairs(table):
        refuse_unused("pairs", level=scale.level, references=truth)
        _check_method(method, BRADLEY_TERRY, "pairs")
        given, notes = read_pairs(table)
        return Work(given, None, notes), partial(_merge_pairs, seed=seed)
    if holds_clicks(table):
        refuse_unused("clicks", level=scale.level)
        work = load(table, truth, read_clicks, read_points)
        return work, partial(_merge_clicks, method=method or clicks.DEFAULT)
    work = load_labels(table, truth)
    if not _are_ratings(table, work.given, method, scale):
        return work, partial(_merge_labels, method=method or labels.DEFAULT)
    refuse_unused("ratings", references=truth)
    _check_method(method, MEAN, "ratings")
    rated = Work(scale.rate(work.given, table.source), None, [*work.notes, *scale.notes])
    return rated, partial(_merge_ratings, limits=scale.limits)


def _are_ratings(table: CrowdTable, given: pd.DataFrame, method: str | None, scale: Scale) -> bool:
    """Whole numbers may be a scale's steps or the codes of classes. Their heading says which."""
    if scale.level or method:
        return scale.level != "nominal" if scale.level else method == MEAN
    values, words = numbers_among(given["label"])
    if len(values) < 3 or len(words) >= len(values):
        return False
    if not words and any(value != int(value) for value in values):
        return True
    if not is_wide(table):
        return plain_name(table.heading("label") or "") in RATING_HEADINGS
    classes = Remedy("Or choose one for each item", argument="level", value="nominal")
    raise InputError(
        f"{name_of(table.source)} has numbers that could be ratings, or the codes of classes.",
        Remedy("Take their mean", argument="level", value="interval", otherwise=classes),
    )


def _check_method(method: str | None, only: str, what: str) -> None:
    if method not in (None, only):
        raise InputError(f"There is no method '{method}' for {what}. Use {only}.")


def _merge_each(work: Work, merge: Merge, heading: str) -> TableConsensus:
    parts = {value: merge(part) for value, part in work.groups()}
    first = next(iter(parts.values()))
    name = f"by_{heading}" if heading in {*first.table, *first.workers} else heading

    def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        whole = pd.concat(tables, keys=list(parts), names=[name])
        return whole.reset_index(name).reset_index(drop=True)

    return TableConsensus(
        first.method,
        stacked([part.table for part in parts.values()]),
        stacked([part.workers for part in parts.values()]),
        tuple(f"{value}: {note}" for value, part in parts.items() for note in part.notes),
    )


def _merge_labels(work: Work, method: str) -> TableConsensus:
    references = work.truth
    merged = labels.infer_labels(work.given, method, references)
    notes = list(merged.notes)
    if ties := merged.items["tie"].sum():
        notes.append(f"Items that are tied: {ties}. Each has the label that sorts first.")
    if references is not None:
        notes.append(f"References learnt from: {references.index.isin(merged.items.index).sum()}.")
    workers = merged.reliability.reset_index()
    return TableConsensus(method, merged.items.reset_index(), workers, tuple(notes))


def _merge_ratings(work: Work, limits: tuple[float, float] | None) -> TableConsensus:
    """A worker's bias is how far their ratings lie above the items' means, on average."""
    merged = mean_ratings(work.given, limits=limits)
    last = work.given.drop_duplicates(["item", "worker"], keep="last")
    above = last["label"].to_numpy() - merged.items["score"].reindex(last["item"]).to_numpy()
    bias = last.assign(bias=above).groupby("worker", observed=True)["bias"].mean()
    return TableConsensus(MEAN, merged.items.reset_index(), bias.reset_index(), merged.notes)


def _merge_pairs(work: Work, seed: int) -> TableConsensus:
    scores = score_pairs(work.given, seed=seed)
    workers = scores.reliability.reset_index()
    return TableConsensus(BRADLEY_TERRY, scores.items.reset_index(), workers, scores.notes)


def _merge_clicks(work: Work, method: str) -> TableConsensus:
    merged = clicks.merge_clicks(work.given, method, work.references)
    notes = []
    if work.references is not None:
        known, found = (
            t.set_index(["item", "keypoint"]).index for t in (work.references, merged.points)
        )
        notes.append(f"References learnt from: {known.isin(found).sum()}.")
    return TableConsensus(method, merged.points, merged.precision_px.reset_index(), tuple(notes))
