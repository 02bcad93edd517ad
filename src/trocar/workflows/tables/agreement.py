"""How far the workers in any table agree, at the level of measurement that fits their labels."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral

import pandas as pd

from trocar.arguments import as_list
from trocar.crowd.agreement import Agreement, agreement
from trocar.crowd.pairs import PairAgreement, pair_agreement
from trocar.crowd.ratings import RatingAgreement, rating_agreement
from trocar.crowd.resampling import Draws, bootstrap, subsample
from trocar.errors import InputError
from trocar.formats.crowd_table import CrowdTable
from trocar.formats.pairs import holds_pairs, read_pairs
from trocar.formats.scale import Level, Scale, numbers_among
from trocar.workflows.tables.loading import (
    Names,
    Table,
    Truth,
    Work,
    load_labels,
    open_table,
    refuse_unused,
)

_INDEPENDENT = (
    "The intervals take the items as independent. If they are frames of a few procedures, they "
    "hold for these procedures only; add a column 'procedure'."
)


@dataclass(frozen=True, slots=True)
class TableAgreement:
    """The figures, and where asked for their bootstrap and their subsamples by size.

    `level` is that of `figures.krippendorff_alpha`, and `alphas` has alpha at each level measured.
    The other `figures` are nominal. `ratings` has weighted kappa and the ICCs, if the labels were
    taken as ratings. A table of pairs has a `PairAgreement` for figures, and no level.
    """

    figures: Agreement | PairAgreement
    bootstrap: Draws | None = None
    subsamples: Mapping[int, Draws] = field(default_factory=dict)
    level: Level | None = None
    alphas: Mapping[Level, float | None] = field(default_factory=dict)
    ratings: RatingAgreement | None = None


@dataclass(frozen=True)
class _Resampling:
    intervals: bool
    sizes: Sequence[int]
    with_replacement: bool
    seed: int


def measure_agreement(
    table: Table,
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
    intervals: bool = False,
    subsamples: int | Sequence[int] = (),
    with_replacement: bool = False,
    seed: int = 0,
) -> TableAgreement | dict[str, TableAgreement]:
    """Measure labels or ratings, with a row for each or a column for each rater, or pairs.

    `truth` is a table of item and label. With no `level`, numbers of three or more values are
    measured at every level. `order` lists a scale's steps from lowest to highest. With `by`, the
    result is a dictionary, with the figures for each value of that column.

    `columns` gives other headings, as in {"item": "Input.image_url"}, and `raters` those of the
    raters' columns. `missing` and `not_missing` say which of the labels that could mark a missing
    value do. `subsamples` repeats the figures on that many labels an item.
    """
    scale = Scale.of(level, order)
    sizes: list[int] = as_list(subsamples)
    if not all(isinstance(size, Integral) for size in sizes):
        raise InputError(f"The subsamples' sizes must be whole numbers, not {subsamples!r}.")
    opened = open_table(table, scale, columns, keep_rejected, by, raters, missing, not_missing)
    if holds_pairs(opened):
        refuse_unused("pairs", level=scale.level, references=truth)
        refuse_unused("pairs", intervals=intervals or None, subsamples=sizes or None)
        given, notes = read_pairs(opened)
        return _each(
            Work(given, None, notes),
            lambda part: TableAgreement(pair_agreement(part.given, seed=seed)),
        )
    work = load_labels(opened, truth)
    rated = _are_ratings(work.given, scale)
    resampling = _Resampling(intervals, sizes, with_replacement, seed)

    def measure(part: Work) -> TableAgreement:
        ratings = rating_agreement(scale.rate(part.given, opened.source)) if rated else None
        nominal = _measure_labels(part, opened, resampling)
        return _with_ratings(nominal, ratings, scale) if ratings else nominal

    return _each(work, measure)


def _are_ratings(given: pd.DataFrame, scale: Scale) -> bool:
    if scale.level:
        return scale.level != "nominal"
    values, words = numbers_among(given["label"])
    return len(values) > 2 and not words


def _each(
    work: Work, measure: Callable[[Work], TableAgreement]
) -> TableAgreement | dict[str, TableAgreement]:
    if "by" not in work.given:
        return _noted(measure(work), before=work.notes)
    notes = [f"{note.removesuffix('.')} (in the whole table)." for note in work.notes]
    return {value: _noted(measure(part), before=notes) for value, part in work.groups()}


def _measure_labels(work: Work, table: CrowdTable, asked: _Resampling) -> TableAgreement:
    given, truth = work.given, work.truth
    figures, draws = agreement(given, truth), None
    if asked.intervals:
        draws = bootstrap(given, truth, groups=table.procedures_of(given), seed=asked.seed)
    subsamples = {
        n: subsample(given, n, truth, with_replacement=asked.with_replacement, seed=asked.seed)
        for n in asked.sizes
    }
    alphas: dict[Level, float | None] = {"nominal": figures.krippendorff_alpha}
    result = TableAgreement(figures, draws, subsamples, "nominal", alphas)
    return _noted(result, after=[_INDEPENDENT] if draws and draws.resampled == "items" else [])


def _with_ratings(
    nominal: TableAgreement, ratings: RatingAgreement, scale: Scale
) -> TableAgreement:
    alphas = {**nominal.alphas, "ordinal": ratings.ordinal_alpha}
    alphas["interval"] = ratings.interval_alpha
    result = _noted(replace(nominal, ratings=ratings), before=scale.notes, after=ratings.notes)
    if scale.level is None:
        return replace(result, alphas=alphas)
    assert isinstance(result.figures, Agreement)
    return replace(
        result,
        figures=replace(result.figures, krippendorff_alpha=alphas[scale.level]),
        bootstrap=result.bootstrap and _without_alpha(result.bootstrap),
        subsamples={n: _without_alpha(draws) for n, draws in result.subsamples.items()},
        level=scale.level,
        alphas={scale.level: alphas[scale.level]},
    )


def _without_alpha(draws: Draws) -> Draws:
    """Resampling gives the nominal alpha, which must not pass for another level's."""
    return replace(draws, values=draws.values.assign(krippendorff_alpha=math.nan))


def _noted(
    result: TableAgreement, before: Sequence[str] = (), after: Sequence[str] = ()
) -> TableAgreement:
    notes = tuple(dict.fromkeys([*before, *result.figures.notes, *after]))
    return replace(result, figures=replace(result.figures, notes=notes))
