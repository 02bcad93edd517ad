"""A point's path: cut at every gap, free of the camera's motion, and smoothed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import savgol_filter

Floats = NDArray[np.float64]

GAP = 1.5
"""Rows that are more than this many of the table's usual steps apart have a gap between them."""


class Camera:
    """From a table with a row for each frame: `time_s`, and the `turn` and `shift` that led to it.

    Those are complex, as in `flow.CameraStep`, and NaN where they are not known.
    """

    def __init__(self, steps: pd.DataFrame) -> None:
        turns, shifts = steps["turn"].to_numpy(complex), steps["shift"].to_numpy(complex)
        unknown = np.isnan(turns) | np.isnan(shifts)
        self._times_s, self._unknown = steps["time_s"].to_numpy(float), unknown.cumsum()
        # Start afresh at each unknown step. A scope that is pushed in slowly and pulled out in a
        # blur seems only ever to zoom in, and over a whole video that would exhaust a float.
        starts = np.flatnonzero(unknown)
        zooms = [part.cumprod() for part in np.split(np.where(unknown, 1, turns), starts)]
        self._turns = np.concatenate(zooms)
        scaled = np.where(unknown, 0, shifts) / self._turns
        self._shifts = np.concatenate([part.cumsum() for part in np.split(scaled, starts)])

    def own_steps(self, times_s: Floats, places: Floats) -> Floats:
        """What is left of each step without the camera's part. NaN where that is not known."""
        rows = np.interp(times_s, self._times_s, np.arange(len(self._times_s))).round().astype(int)
        before, after, z = rows[:-1], rows[1:], places @ [1, 1j]
        still = self._turns[after] * (
            z[:-1] / self._turns[before] - self._shifts[before] + self._shifts[after]
        )
        is_known = (self._unknown[before] == self._unknown[after]) & (before < after)
        steps = np.where(is_known, z[1:] - still, complex(np.nan, np.nan))
        return np.column_stack([steps.real, steps.imag])


@dataclass(frozen=True)
class Run:
    """A part of a path with no gap, at even times. `places` is (times, 2 or 3)."""

    times_s: Floats
    places: Floats

    @property
    def lengths(self) -> Floats:
        return np.asarray(np.linalg.norm(np.diff(self.places, axis=0), axis=1))

    @property
    def step_s(self) -> float:
        return float(self.times_s[1] - self.times_s[0])

    @property
    def speeds(self) -> Floats:
        return self.lengths / self.step_s

    def within(self, start_s: float, end_s: float) -> "Run | None":
        """The steps that begin in that time."""
        first, end = np.searchsorted(self.times_s[:-1], [start_s - 1e-6, end_s - 1e-6])
        return (
            Run(self.times_s[first : end + 1], self.places[first : end + 1])
            if first < end
            else None
        )


@dataclass(frozen=True)
class Path:
    """`seen_s` are the times of its rows, each of which stands for `step_s`.

    A row of `gaps_s` or `unsteady_s` is a start and an end: of a time out of view between two
    sightings, and of one in view while the camera's motion is not known.
    """

    seen_s: Floats
    step_s: float
    runs: list[Run]
    gaps_s: Floats
    unsteady_s: Floats


def path_of(
    times_s: Floats, places: Floats, step_s: float, camera: Camera | None, smooth_s: float
) -> Path:
    """`times_s` are in order. The camera's motion is taken out before the path is smoothed."""
    steps = camera.own_steps(times_s, places) if camera else np.diff(places, axis=0)
    is_gap = np.diff(times_s) > GAP * step_s
    is_unsteady = np.isnan(steps[:, 0]) & ~is_gap
    spans = np.column_stack([times_s[:-1], times_s[1:]])
    runs = [
        _smoothed(
            times_s[own],
            np.vstack([places[own][:1], steps[own.start : own.stop - 1]]).cumsum(0),
            smooth_s,
        )
        for own in _unbroken(is_gap | is_unsteady)
    ]
    return Path(times_s, step_s, runs, spans[is_gap] + [step_s, 0], spans[is_unsteady])


def _unbroken(is_break: NDArray[np.bool_]) -> Iterator[slice]:
    edges = [0, *(np.flatnonzero(is_break) + 1), len(is_break) + 1]
    return (slice(first, end) for first, end in pairwise(edges) if end - first > 1)


def _smoothed(times_s: Floats, places: Floats, smooth_s: float) -> Run:
    """By a parabola through the places around each (Savitzky and Golay), which does not lag."""
    even_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    even = np.column_stack([np.interp(even_s, times_s, axis) for axis in places.T])
    window = min(2 * round(smooth_s / (even_s[1] - even_s[0]) / 2) + 1, len(even))
    window -= window % 2 == 0
    return Run(even_s, savgol_filter(even, window, 2, axis=0) if window > 3 else even)
