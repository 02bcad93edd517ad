"""How much the agreement figures would move with fewer workers, or with other frames."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trocar.crowd.agreement import FIGURES, Tally
from trocar.crowd.votes import Codes, Floats, Votes
from trocar.errors import InputError

ENOUGH_GROUPS = 10
"""With fewer groups than this, an interval from resampling them is far too narrow."""


@dataclass(frozen=True, slots=True)
class Draws:
    """`values` has a row a draw and a column a figure. `resampled` says what was drawn.

    A draw in which a figure is undefined holds NaN, and is left out of that figure's summaries.
    """

    values: pd.DataFrame
    resampled: str

    def mean(self, figure: str) -> float | None:
        return _defined(self.values[figure].mean())

    def deviation(self, figure: str) -> float | None:
        return _defined(self.values[figure].std())

    def interval(self, figure: str) -> tuple[float, float] | None:
        """The 95% percentile interval."""
        low, high = self.values[figure].quantile([0.025, 0.975])
        return None if math.isnan(low) else (float(low), float(high))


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
    """
    (values,), resampled = _bootstrap([Votes.from_table(table, truth)], groups, draws, seed)
    return Draws(values, resampled)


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
    (first, second), resampled = _bootstrap(studies, groups, draws, seed)
    return Draws(first - second, resampled)


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _keep(votes: Votes, rows: Codes) -> Votes:
    return replace(votes, item=votes.item[rows], worker=votes.worker[rows], label=votes.label[rows])


def _draw_without_replacement(item: Codes, n: int, rng: np.random.Generator) -> Codes:
    shuffled = np.argsort(item + rng.random(len(item)) / 2)  # within each item
    place = np.arange(len(item)) - np.searchsorted(item, item)
    return shuffled[place < n]


def _draw_with_replacement(item: Codes, n: int, rng: np.random.Generator) -> Codes:
    sizes = np.bincount(item)
    ends = sizes.cumsum().repeat(n)
    return rng.integers(ends - sizes.repeat(n), ends, dtype=np.intp)


def _bootstrap(
    studies: Sequence[Votes], groups: "pd.Series[str] | None", draws: int, seed: int
) -> tuple[list[pd.DataFrame], str]:
    items = studies[0].items.append([votes.items for votes in studies[1:]]).unique().sort_values()
    grouped = groups is not None and all(
        groups.reindex(votes.items).nunique() >= ENOUGH_GROUPS for votes in studies
    )
    unit = _units(items, groups if grouped else None)
    values = []
    for votes in studies:
        tally, own = Tally(votes), unit[items.get_indexer(votes.items)]
        rows = [tally.figures(times[own]) for times in _times_drawn(unit, draws, seed)]
        values.append(pd.DataFrame(rows, columns=FIGURES))
    return values, "groups" if grouped else "items"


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
