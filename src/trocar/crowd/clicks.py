"""Merging several workers' clicks on one key point into one point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from trocar.crowd.votes import Codes, Floats
from trocar.errors import InputError

DEFAULT = "weighted"

_POINT = ["item", "keypoint"]
_TAILS = np.geomspace(0.7, 8, 7)
"""Degrees of freedom, from those of a worker who often strays to those of one who never does."""
_PRIOR_CLICKS = 3
"""Each factor of the variance starts as if this many clicks had shown it to be ordinary."""
_ROUNDS = 30
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, slots=True)
class MergedClicks:
    """`points` has the columns item, keypoint, x, y and spread_px, sorted by the first two.

    `spread_px` is the median distance of a point's clicks from it. `precision_px` is each worker's
    median error, so less is better. It is NaN for one whose clicks nothing can be compared with.
    """

    points: pd.DataFrame
    precision_px: "pd.Series[float]"


@dataclass(frozen=True)
class _Clicks:
    """Arrays with a row for each click. `true_xy` is NaN where the truth is unknown."""

    xy: Floats
    true_xy: Floats
    point: Codes
    keypoint: Codes
    worker: Codes

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.true_xy[:, 0])

    @cached_property
    def comparable(self) -> NDArray[np.bool_]:
        """A click that stands alone says nothing about its worker."""
        return self.known | (np.bincount(self.point)[self.point] > 1)

    def squared_distances(self, centres: Floats) -> Floats:
        return _squared(self.xy - centres.take(self.point, axis=0))

    def squared_errors(self, from_centres: Floats) -> Floats:
        """Measure from the true point where it is known, and otherwise from the estimate."""
        errors = from_centres.copy()
        errors[self.known] = _squared(self.xy[self.known] - self.true_xy[self.known])
        return errors


class _Noise:
    """How clicks scatter: Student's t in two dimensions, with tails of each worker's own.

        variance = overall * f(key point) * f(worker) * f(worker, key point) * f(point)

    The third factor finds a good worker who has misread one key point.
    """

    def __init__(self, clicks: _Clicks, squared_errors: Floats) -> None:
        everyone = np.zeros_like(clicks.point)
        habit, _ = pd.factorize(clicks.worker * len(everyone) + clicks.keypoint)
        self._groupings = [everyone, clicks.keypoint, clicks.worker, habit, clicks.point]
        self._factors = [np.ones(codes.max() + 1) for codes in self._groupings]
        self._worker, self._counted = clicks.worker, clicks.comparable
        self._by_worker = np.argsort(clicks.worker, kind="stable")
        self._firsts = np.unique(clicks.worker[self._by_worker], return_index=True)[1]
        self._counts = [np.bincount(codes, self._counted) for codes in self._groupings]
        overall = np.median(squared_errors[self._counted]) / 2 + _LEAST_VARIANCE
        self.variance = np.full(len(everyone), overall)
        self._tails = np.full(len(everyone), np.median(_TAILS))

    def weights(self, squared_errors: Floats) -> Floats:
        """About 1 / variance for a near click, and 1 / error² for a far one."""
        return (self._tails + 2) / (self._tails * self.variance + squared_errors)

    def learn(self, squared_errors: Floats) -> None:
        """One step of EM for each factor in turn, then each worker's expected tails."""
        counted = squared_errors * self._counted
        above = (self._tails + 2) * counted
        for codes, factor, count in zip(self._groupings, self._factors, self._counts, strict=True):
            misfit = np.bincount(codes, above / (self._tails * self.variance + squared_errors))
            change = (_PRIOR_CLICKS / factor + misfit / 2) / (_PRIOR_CLICKS + count)
            factor *= change
            self.variance *= change.take(codes)
            self.variance.clip(_LEAST_VARIANCE, out=self.variance)
        standard = (counted / self.variance).take(self._by_worker)
        fits = [
            -(n / 2 + 1) * np.add.reduceat(np.log1p(standard / n), self._firsts) for n in _TAILS
        ]
        self._tails = (_TAILS @ scipy.special.softmax(fits, axis=0))[self._worker]


def merge_clicks(
    table: pd.DataFrame, method: str = DEFAULT, truth: pd.DataFrame | None = None
) -> MergedClicks:
    """Merge a table of item, worker, keypoint, x, y by one of `METHODS`.

    If a worker clicked a point twice, the last click counts. `truth` (item, keypoint, x, y) shows
    how precise the workers are. The points returned are still made from the clicks alone.
    """
    if method not in METHODS:
        raise InputError(f"There is no method '{method}' for clicks. Use {' or '.join(METHODS)}.")
    table = _tidy(table, [*_POINT, "worker"], "clicks")
    clicks = _encode(table, None if truth is None else _tidy(truth, _POINT, "true points"))
    centres, squared_errors = METHODS[method](clicks)
    distances_px = np.sqrt(clicks.squared_distances(centres))
    points = table[_POINT].drop_duplicates(ignore_index=True)
    points[["x", "y"]] = centres
    points["spread_px"] = _medians(distances_px, clicks.point)
    errors_px = pd.Series(np.sqrt(squared_errors), name="precision_px").where(clicks.comparable)
    return MergedClicks(points, errors_px.groupby(table["worker"]).median())


def _median(clicks: _Clicks) -> tuple[Floats, Floats]:
    """The median of x and the median of y."""
    centres = _medians(clicks.xy, clicks.point)
    return centres, clicks.squared_errors(clicks.squared_distances(centres))


def _weighted(clicks: _Clicks) -> tuple[Floats, Floats]:
    """A mean in which precise workers count for more, and stray clicks for almost nothing.

    Starting from the median, each round weighs the clicks, moves the points, and learns the noise
    anew. A click's error includes the doubt about its point, as in variational Bayes. Without
    that, a point would slide onto its best worker's click and prove that worker perfect.
    """
    centres, errors = _median(clicks)
    if not clicks.comparable.any():
        return centres, errors
    noise = _Noise(clicks, errors)
    doubt = 2 * noise.variance / np.bincount(clicks.point)[clicks.point]
    distances = clicks.squared_distances(centres) + doubt
    for _ in range(_ROUNDS):
        weights = noise.weights(distances)
        total = np.bincount(clicks.point, weights)
        sums = [np.bincount(clicks.point, weights * axis) for axis in clicks.xy.T]
        centres = np.column_stack(sums) / total[:, None]
        distances = clicks.squared_distances(centres) + (2 / total).take(clicks.point)
        noise.learn(errors := clicks.squared_errors(distances))
    return centres, errors


METHODS: dict[str, Callable[[_Clicks], tuple[Floats, Floats]]] = {
    "weighted": _weighted,
    "median": _median,
}


def _tidy(table: pd.DataFrame, key: list[str], what: str) -> pd.DataFrame:
    """The last row for each key, checked, and sorted so that row order can't matter."""
    columns = [*key, "x", "y"]
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"The {what} have no column '{missing[0]}'. Give {', '.join(columns)}.")
    xy = table[["x", "y"]].apply(pd.to_numeric, errors="coerce").astype(float)
    bad = ~np.isfinite(xy).all(axis=1) | table[key].isna().any(axis=1)
    if bad.any():
        raise InputError(
            f"Row {bad.idxmax()} of the {what} has an empty cell, or an x or y that is not a "
            "number. Leave out the rows of points that are not visible."
        )
    table = table[key].assign(x=xy["x"], y=xy["y"])
    return table.drop_duplicates(key, keep="last").sort_values(key, ignore_index=True)


def _encode(table: pd.DataFrame, truth: pd.DataFrame | None) -> _Clicks:
    xy = table[["x", "y"]].to_numpy()
    true_xy = np.full_like(xy, np.nan)
    if truth is not None:
        wanted = pd.MultiIndex.from_frame(table[_POINT])
        true_xy = truth.set_index(_POINT).reindex(wanted).to_numpy()
    keys = _POINT, ["keypoint"], ["worker"]
    codes = (np.asarray(table.groupby(key).ngroup(), np.intp) for key in keys)
    return _Clicks(xy, true_xy, *codes)


def _medians(values: Floats, codes: Codes) -> Floats:
    medians = pd.DataFrame(values).groupby(codes).median().to_numpy()
    return medians.reshape(-1, *values.shape[1:])


def _squared(offsets: Floats) -> Floats:
    return offsets[:, 0] ** 2 + offsets[:, 1] ** 2
