"""A point's path, split at every gap, with the camera's motion removed, and smoothed."""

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
    """The camera's motion through a video.

    `steps` has a row for each frame, with its `time_s` and the `turn` and `shift` from the frame
    before. Those are complex numbers, as in `flow.CameraStep`, and NaN where they are not known.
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
        """A point's steps with the camera's motion removed. They are NaN where that is unknown."""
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
    """A part of a path with no gap, at evenly spaced times. `places` has shape (times, 2 or 3)."""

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
        """The part whose steps begin between these times, or None if there is none."""
        first, end = np.searchsorted(self.times_s[:-1], [start_s - 1e-6, end_s - 1e-6])
        return (
            Run(self.times_s[first : end + 1], self.places[first : end + 1])
            if first < end
            else None
        )


@dataclass(frozen=True)
class Path:
    """One point's runs, and the times that they leave out.

    `seen_s` are the times at which the point is in view, and each stands for `step_s` seconds. Each
    row of `gaps_s` is the start and end of a time out of view between two sightings. Each row of
    `camera_unknown_s` is likewise a time in view during which the camera's motion is not known.
    """

    seen_s: Floats
    step_s: float
    runs: list[Run]
    gaps_s: Floats
    camera_unknown_s: Floats


def path_of(
    times_s: Floats, places: Floats, step_s: float, camera: Camera | None, smooth_s: float
) -> Path:
    """Make a path from positions in order of time. Camera motion is removed before smoothing."""
    steps = camera.own_steps(times_s, places) if camera else np.diff(places, axis=0)
    is_gap = np.diff(times_s) > GAP * step_s
    is_unknown = np.isnan(steps[:, 0]) & ~is_gap
    spans = np.column_stack([times_s[:-1], times_s[1:]])
    runs = [
        _smoothed(
            times_s[own],
            np.vstack([places[own][:1], steps[own.start : own.stop - 1]]).cumsum(0),
            smooth_s,
        )
        for own in _unbroken(is_gap | is_unknown)
    ]
    return Path(times_s, step_s, runs, spans[is_gap] + [step_s, 0], spans[is_unknown])


def _unbroken(is_break: NDArray[np.bool_]) -> Iterator[slice]:
    edges = [0, *(np.flatnonzero(is_break) + 1), len(is_break) + 1]
    return (slice(first, end) for first, end in pairwise(edges) if end - first > 1)


def _smoothed(times_s: Floats, places: Floats, smooth_s: float) -> Run:
    """Resample evenly, and smooth with a quadratic Savitzky-Golay filter, which does not lag."""
    even_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    even = np.column_stack([np.interp(even_s, times_s, axis) for axis in places.T])
    window = min(2 * round(smooth_s / (even_s[1] - even_s[0]) / 2) + 1, len(even))
    window -= window % 2 == 0
    return Run(even_s, savgol_filter(even, window, 2, axis=0) if window > 3 else even)
