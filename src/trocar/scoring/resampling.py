"""Bootstrap intervals, and the paired test between two systems.

Frames of one procedure are alike, so resampling them one by one gives intervals that are too
narrow. Whole groups are resampled where there are enough of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr, stdtrit

from trocar.scoring.ngrams import Integers
from trocar.scoring.statistics import Floats, Statistics

ENOUGH_GROUPS = 10
RESAMPLES = 1000
SCOPES = {
    "groups": "They resample whole procedures, so they allow for new ones.",
    "items": "They resample single items, so they hold for these procedures only.",
}
"""What the intervals mean, by what was resampled."""

Interval = tuple[float, float]
"""A 95% interval, from percentiles of the resampled values."""


@dataclass(frozen=True, slots=True)
class Difference:
    """One system's score minus another's.

    `p_value` is how often a gap this wide, in either direction, arises when the two systems'
    candidates are swapped at random. If it is under 0.05, chance is an unlikely cause.
    """

    value: float
    interval: Interval
    p_value: float


@dataclass(frozen=True, slots=True)
class Resampler:
    """Makes the same draws for every metric and system, so that their results can be paired."""

    resampled: Literal["groups", "items"]
    units: tuple[int, ...]
    """For each item, the number of the unit that is resampled: its group, or the item itself."""
    seed: int

    @classmethod
    def of(cls, ids: Sequence[str], groups: Mapping[str, object], seed: int) -> Self:
        """An item that has no group is a group of its own."""
        if len({groups.get(item) for item in ids} - {None}) < ENOUGH_GROUPS:
            return cls("items", tuple(range(len(ids))), seed)
        numbers: dict[object, int] = {}
        labels = (object() if groups.get(item) is None else groups[item] for item in ids)
        return cls("groups", tuple(numbers.setdefault(x, len(numbers)) for x in labels), seed)

    def intervals(self, statistics: Statistics) -> list[Interval]:
        return self._percentile_intervals(self._bootstrap(statistics))

    def differences(self, ours: Statistics, theirs: Statistics) -> list[Difference]:
        gaps = ours.of_corpus() - theirs.of_corpus()
        intervals = self._percentile_intervals(self._bootstrap(ours) - self._bootstrap(theirs))
        as_wide = np.abs(self._swapped_gaps(ours, theirs)) >= np.abs(gaps) - 1e-12
        p_values = (as_wide.sum(axis=0) + 1) / (RESAMPLES + 1)
        return list(map(Difference, gaps.tolist(), intervals, p_values.tolist()))

    def _bootstrap(self, statistics: Statistics) -> Floats:
        rows = self._by_unit(statistics)
        counts = (np.bincount(draw, minlength=len(rows)) for draw in self._draws(len(rows)))
        return statistics.formula(np.array([count @ rows for count in counts]))

    def _swapped_gaps(self, ours: Statistics, theirs: Statistics) -> Floats:
        first, second = self._by_unit(ours), self._by_unit(theirs)
        change = second - first
        moved = np.array([swap @ change for swap in self._draws(below=2)])
        return ours.formula(first.sum(axis=0) + moved) - ours.formula(second.sum(axis=0) - moved)

    def _draws(self, below: int) -> Iterator[Integers]:
        """For each resample, a random number for each unit."""
        generator, size = np.random.default_rng(self.seed), max(self.units) + 1
        return (generator.integers(below, size=size) for _ in range(RESAMPLES))

    def _by_unit(self, statistics: Statistics) -> Floats:
        sums = np.zeros((max(self.units) + 1, statistics.rows.shape[1]))
        np.add.at(sums, np.array(self.units), statistics.rows)
        return sums

    def _percentile_intervals(self, samples: Floats) -> list[Interval]:
        """A 95% interval for each column. For groups it is widened by Student's t.

        Plain percentiles are too narrow when there are only a few groups.
        """
        tail, groups = 0.025, max(self.units) + 1
        if self.resampled == "groups":
            tail = float(ndtr(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, tail)))
        return [
            (low, high) for low, high in np.quantile(samples, [tail, 1 - tail], axis=0).T.tolist()
        ]
