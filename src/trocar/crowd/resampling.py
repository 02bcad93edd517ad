"""How much the agreement figures would move with fewer workers, or with other frames."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy

from trocar.crowd.agreement import FIGURES, Tally
from trocar.crowd.votes import Codes, Floats, Votes
from trocar.errors import InputError

ENOUGH_GROUPS = 2
"""One group can't tell how far groups differ."""

_SHARE = 0.0, 1.0
_RANGES = {
    "percent_agreement": _SHARE,
    "accuracy": _SHARE,
    "fleiss_kappa": (-1.0, 1.0),
    "krippendorff_alpha": (-1.0, 1.0),
}


@dataclass(frozen=True, slots=True)
class Draws:
    """`values` has a row for each draw and a column for each figure.

    `resampled` says what was drawn.

    A draw in which a figure is undefined holds NaN, and is left out of that figure's summaries.

    Of a bootstrap, `units` has the `effective_units` that each figure rests on, and `ranges` the
    values that it can take. Where groups were drawn, `by_item` has the draws of single items too.
    """

    values: pd.DataFrame
    resampled: str
    units: Mapping[str, float] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    by_item: "Draws | None" = None

    def mean(self, figure: str) -> float | None:
        return _defined(self.values[figure].mean())

    def deviation(self, figure: str) -> float | None:
        return _defined(self.values[figure].std())

    def interval(self, figure: str) -> tuple[float, float] | None:
        """The 95% interval: the percentile one, or where that is narrower, Student's.

        The draws from a few units vary too little, by sqrt((n - 1) / n), and their spread is itself
        uncertain, which t with n - 1 degrees of freedom allows for. A share near 1 has more room to
        fall than to rise, so its interval is taken on the log odds too. A few groups may be alike
        by luck, so the interval is never narrower than that of their items.
        """
        values = self.values[figure]
        if math.isnan(middle := values.mean()):
            return None
        ends = [*values.quantile([0.025, 0.975])]
        least, most = self.ranges.get(figure, (-math.inf, math.inf))
        if figure in self.units and values.count() > 1:
            n = max(self.units[figure], 2)
            reach = scipy.special.stdtrit(n - 1, 0.975) * math.sqrt(n / (n - 1)) * values.std()
            ends += [middle - reach, middle + reach]
            if (least, most) == _SHARE and 0 < middle < 1:
                odds = reach / (middle * (1 - middle))
                ends += [
                    scipy.special.expit(scipy.special.logit(middle) - odds),
                    scipy.special.expit(scipy.special.logit(middle) + odds),
                ]
        if self.by_item:
            ends += self.by_item.interval(figure) or ()
        return float(max(min(ends), least)), float(min(max(ends), most))


def effective_units(sizes: Floats) -> float:
    """Kish's number of equal units that would tell as much as units of these sizes.

    >>> effective_units(np.array([5, 5, 5, 0])), round(effective_units(np.array([18, 1, 1])), 1)
    (3.0, 1.2)
    """
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if sizes.any() else 0.0


def subsample(
    table: pd.DataFrame,
    n: int,
    truth: "pd.Series[str] | None" = None,
    *,
    with_replacement: bool = False,
    draws: int = 100,
    seed: int = 0,
) -> Draws:
    """The figures on `n` of each item's labels, as in the paper's Tables 1 to 3.

    The paper draws with replacement, which lets a worker agree with their own copy and so lifts
    kappa. Without replacement, an item with fewer than `n` labels keeps those it has.
    """
    if n < 1:
        raise InputError(f"Can't draw {n} labels an item. Ask for 1 or more.")
    votes = Votes.from_table(table, truth)
    rng = np.random.default_rng(seed)
    draw = _draw_with_replacement if with_replacement else _draw_without_replacement
    weights = np.ones(len(votes.items))
    rows = [Tally(_keep(votes, draw(votes.item, n, rng))).figures(weights) for _ in range(draws)]
    how = "with" if with_replacement else "without"
    return Draws(pd.DataFrame(rows, columns=FIGURES), f"labels, {how} replacement")


def bootstrap(
    table: pd.DataFrame,
    truth: "pd.Series[str] | None" = None,
    *,
    groups: "pd.Series[str] | None" = None,
    draws: int = 1000,
    seed: int = 0,
) -> Draws:
    """The figures on resampled items. `resampled` is "groups" or "items".

    `groups` maps items to procedures, say. Frames of one procedure are alike, so whole groups are
    resampled where there are ENOUGH_GROUPS. An item that has no group is a group of its own.
    Intervals from resampling items hold for the groups at hand only.
    """
    return _bootstrap([Votes.from_table(table, truth)], groups, draws, seed)


def bootstrap_difference(
    table: pd.DataFrame,
    other: pd.DataFrame,
    truth: "pd.Series[str] | None" = None,
    other_truth: "pd.Series[str] | None" = None,
    *,
    groups: "pd.Series[str] | None" = None,
    draws: int = 1000,
    seed: int = 0,
) -> Draws:
    """The figures of `table` minus those of `other`, resampled as in `bootstrap`.

    An item or group that is in both tables is drawn for both at once, so a replication on the
    same frames gets the narrower interval of a paired comparison.
    """
    studies = [Votes.from_table(table, truth), Votes.from_table(other, other_truth)]
    return _bootstrap(studies, groups, draws, seed)


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _keep(votes: Votes, rows: Codes) -> Votes:
    return replace(votes, item=votes.item[rows], worker=votes.worker[rows], label=votes.label[rows])


def _draw_without_replacement(item: Codes, n: int, rng: np.random.Generator) -> Codes:
    lots, sizes = item + rng.random(len(item)) / 2, np.bincount(item)
    last_drawn = np.sort(lots)[sizes.cumsum() - sizes + np.minimum(sizes, n) - 1]
    return np.flatnonzero(lots <= last_drawn[item])


def _draw_with_replacement(item: Codes, n: int, rng: np.random.Generator) -> Codes:
    sizes = np.bincount(item)
    ends = sizes.cumsum().repeat(n)
    return rng.integers(ends - sizes.repeat(n), ends, dtype=np.intp)


def _bootstrap(
    studies: Sequence[Votes], groups: "pd.Series[str] | None", draws: int, seed: int
) -> Draws:
    """Resample one study's figures or, given two studies, the first's minus the second's."""
    by_item = _resample(studies, None, draws, seed)
    if groups is None or any(groups.reindex(v.items).nunique() < ENOUGH_GROUPS for v in studies):
        return by_item
    return replace(_resample(studies, groups, draws, seed), by_item=by_item)


def _resample(
    studies: Sequence[Votes], groups: "pd.Series[str] | None", draws: int, seed: int
) -> Draws:
    items = studies[0].items.append([votes.items for votes in studies[1:]]).unique().sort_values()
    unit, values, units = _units(items, groups), [], dict.fromkeys(FIGURES, math.inf)
    for votes in studies:
        tally, own = Tally(votes), unit[items.get_indexer(votes.items)]
        rows = [tally.figures(times[own]) for times in _times_drawn(unit, draws, seed)]
        values.append(pd.DataFrame(rows, columns=FIGURES))
        for figure in FIGURES:
            rests_on = own[tally.referenced if figure == "accuracy" else tally.paired]
            units[figure] = min(units[figure], effective_units(np.bincount(rests_on).astype(float)))
    resampled = "items" if groups is None else "groups"
    if len(values) == 1:
        return Draws(values[0], resampled, units, _RANGES)
    gaps = {figure: (least - most, most - least) for figure, (least, most) in _RANGES.items()}
    return Draws(values[0] - values[1], resampled, units, gaps)


def _units(items: pd.Index, groups: "pd.Series[str] | None") -> Codes:
    """For each item, the code of the unit in which it is resampled."""
    if groups is None:
        return np.arange(len(items))
    unit, names = pd.factorize(groups.reindex(items), sort=True)
    return np.where(unit < 0, len(names) + np.cumsum(unit < 0) - 1, unit)


def _times_drawn(unit: Codes, draws: int, seed: int) -> Iterator[Floats]:
    rng = np.random.default_rng(seed)
    size = unit.max(initial=-1) + 1
    for _ in range(draws):
        yield np.bincount(rng.integers(size, size=size), minlength=size).astype(float)
