"""The results: one system's scores, and the paired test between two."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from trocar.errors import InputError
from trocar.scoring.metrics import METRICS, Metric
from trocar.scoring.resampling import Difference, Interval, Resampler
from trocar.scoring.statistics import Statistics

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scores:
    """One system's scores, under keys such as `bleu_4` and `cider_d`, on pycocoevalcap's scale.

    `signature` records the settings behind them. `unavailable` gives the reason for each metric
    that could not run. `unmatched` lists the ids that were left out because they lack a candidate
    or references.
    """

    signature: str
    ids: list[str]
    unmatched: list[str]
    unavailable: dict[str, str]
    _statistics: Mapping[Metric, Statistics]
    _resampler: Resampler

    @cached_property
    def values(self) -> dict[str, float]:
        return self._by_key(lambda metric: self._statistics[metric].of_corpus().tolist())

    @cached_property
    def per_item(self) -> dict[str, dict[str, float]]:
        """Each item's own scores, as in `per_item["7"]["bleu_4"]`."""
        columns = self._by_key(lambda metric: self._statistics[metric].of_items().T.tolist())
        return {
            item: {key: column[row] for key, column in columns.items()}
            for row, item in enumerate(self.ids)
        }

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """95% bootstrap intervals. A single item has none."""
        if len(self.ids) < 2:
            return {}
        return self._by_key(lambda metric: self._resampler.intervals(self._statistics[metric]))

    @property
    def resampled(self) -> str:
        """What the intervals and the paired test draw: "groups" or "items"."""
        return self._resampler.resampled

    def against(self, other: "Scores") -> dict[str, Difference]:
        """The paired test: these scores minus those of another system, on the same references."""
        if (self.ids, self.signature) != (other.ids, other.signature):
            raise InputError(
                "A paired test needs the same items and settings on both sides. "
                "Score the systems together, with `score_systems`."
            )
        ours, theirs = self._statistics, other._statistics
        return self._by_key(lambda m: self._resampler.differences(ours[m], theirs[m]))

    def summary(self) -> dict[str, Any]:
        """Everything but `per_item`, ready for JSON. A metric that could not run has None."""
        missing = [key for m in METRICS if m.name in self.unavailable for key in m.keys]
        return {
            **self.values,
            **dict.fromkeys(missing),
            "intervals": self.intervals,
            "resampled": self.resampled,
            "items": len(self.ids),
            "unmatched": self.unmatched,
            "unavailable": self.unavailable,
            "signature": self.signature,
        }

    def __repr__(self) -> str:
        return f"Scores({', '.join(f'{key}={value:.3f}' for key, value in self.values.items())})"

    def _by_key(self, results: Callable[[Metric], Iterable[T]]) -> dict[str, T]:
        return {
            key: result
            for metric in self._statistics
            for key, result in zip(metric.keys, results(metric), strict=True)
        }
