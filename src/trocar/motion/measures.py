"""The usual measures of economy and smoothness of motion, over some windows of time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks
from scipy.spatial import ConvexHull, QhullError

from trocar.motion.paths import Floats, Path, Run

Windows = Sequence[tuple[float, float]]
Measures = dict[str, float]

HIGHEST_HZ = 10
LEAST_MAGNITUDE = 0.05
PADDING = 16
LEAST_STEPS = 5
"""The fewest steps from which smoothness, or the correlation of two speeds, is computed."""


def measure(path: Path, windows: Windows, idle_speed: float) -> Measures:
    """Measure a path within the windows of time. A measure that can't be computed is NaN.

    The point counts as idle while it is no faster than `idle_speed`.
    """
    runs = _within(path, windows)
    seen = sum(int(np.diff(np.searchsorted(path.seen_s, np.subtract(w, 1e-6)))[0]) for w in windows)
    measured_s = sum(len(run.lengths) * run.step_s for run in runs)
    length = float(sum(run.lengths.sum() for run in runs)) if runs else np.nan
    bursts = [
        (speeds, run.step_s) for run in runs for speeds in _between_rests(run.speeds, idle_speed)
    ]
    weights = [(speeds > idle_speed).sum() for speeds, _ in bursts]
    return {
        "duration_s": seen * path.step_s,
        "path_length": length,
        "mean_speed": length / measured_s if runs else np.nan,
        "idle_s": sum((run.speeds <= idle_speed).sum() * run.step_s for run in runs),
        "movements": sum(_movements(run.speeds, idle_speed) for run in runs),
        "smoothness": float(np.average([spectral_arc_length(*b) for b in bursts], weights=weights))
        if bursts
        else np.nan,
        "working_area": _area(np.vstack([run.places[:, :2] for run in runs])) if runs else np.nan,
        "measured_s": measured_s,
        "gap_s": _overlap_s(path.gaps_s, windows),
        "camera_unknown_s": _overlap_s(path.camera_unknown_s, windows),
    }


def together(one: Path, other: Path, windows: Windows, idle_speed: float) -> Measures:
    """Measure how two instruments move together, over the time in which both are measured."""
    pairs = [np.zeros((0, 3))]
    theirs = _within(other, windows)
    for run in _within(one, windows):
        for partner in theirs:
            if shared := run.within(partner.times_s[0], partner.times_s[-1]):
                speeds = np.interp(shared.times_s[:-1], partner.times_s[:-1], partner.speeds)
                pairs.append(np.column_stack([shared.speeds, speeds, np.diff(shared.times_s)]))
    ours, speeds, steps_s = np.vstack(pairs).T
    rounding = 1e-6 * max(ours.max(initial=0), speeds.max(initial=0))
    varies = len(ours) >= LEAST_STEPS and min(np.ptp(ours), np.ptp(speeds)) > rounding
    return {
        "together_s": steps_s.sum(),
        "both_moving_s": steps_s[np.minimum(ours, speeds) > idle_speed].sum(),
        "speed_correlation": float(np.corrcoef(ours, speeds)[0, 1]) if varies else np.nan,
    }


def spectral_arc_length(speeds: Floats, step_s: float) -> float:
    """SPARC (Balasubramanian et al. 2015): minus the length of the speed's normalised spectrum.

    One smooth reach has about -1.4, and each hesitation in it makes that lower.

    >>> t = np.linspace(0, 1, 100)
    >>> round(spectral_arc_length(t**2 * (1 - t) ** 2, 0.01), 1)
    -1.4
    """
    # A few samples at a robot's high rate need more padding to have any frequency in range.
    samples = max(len(speeds), 1 / (HIGHEST_HZ * step_s))
    size = PADDING * 2 ** int(np.ceil(np.log2(samples)))
    magnitudes = abs(np.fft.rfft(speeds, size))[np.fft.rfftfreq(size, step_s) <= HIGHEST_HZ]
    magnitudes /= magnitudes.max()
    kept = magnitudes[: max(np.flatnonzero(magnitudes >= LEAST_MAGNITUDE)[-1], 1) + 1]
    return -float(np.hypot(1 / (len(kept) - 1), np.diff(kept)).sum())


def _within(path: Path, windows: Windows) -> list[Run]:
    return [own for run in path.runs for window in windows if (own := run.within(*window))]


def _overlap_s(spans_s: Floats, windows: Windows) -> float:
    return float(sum(np.diff(spans_s.clip(*window)).sum() for window in windows))


def _movements(speeds: Floats, idle_speed: float) -> int:
    """Count the speed peaks with a prominence of twice the idle speed and 1/4 of their height."""
    # Break ties, or else each of two equal peaks on one plateau would count as a movement.
    unequal = speeds * (1 + 1e-9 * np.linspace(0, 1, len(speeds)))
    _, peaks = find_peaks(np.r_[0, unequal, 0], height=0, prominence=max(2 * idle_speed, 1e-9))
    return int((peaks["prominences"] >= peaks["peak_heights"] / 4).sum())


def _between_rests(speeds: Floats, idle_speed: float) -> list[Floats]:
    """Split the speeds into single movements, in the middle of each rest.

    Over several movements, the spectral arc length would mostly reflect how many there are.
    """
    rests = np.flatnonzero(np.diff(np.r_[False, speeds <= idle_speed, False])).reshape(-1, 2)
    cuts = [(first + end) // 2 for first, end in rests if first and end < len(speeds)]
    parts = (speeds[first:end] for first, end in pairwise([0, *cuts, len(speeds)]))
    return [part for part in parts if (part > idle_speed).sum() >= LEAST_STEPS]


def _area(places: Floats) -> float:
    try:
        return float(ConvexHull(places).volume)
    except QhullError:  # The points lie on one line.
        return 0
