"""The table of measures: a row for each procedure, phase, instrument, track and key point."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from trocar.motion.measures import Windows, measure, together
from trocar.motion.paths import Camera, Path, path_of

IDLE_SHARE = 0.02
"""The default idle speed is this share, each second, of the diagonal of all positions."""


class Point(NamedTuple):
    instrument: str
    track: str
    keypoint: str


def paths_of(rows: pd.DataFrame, camera: Camera | None, smooth_s: float) -> dict[Point, Path]:
    """The path of each point in one procedure's rows.

    Rows with no position still count toward the table's usual step in time.
    """
    steps_s = rows.sort_values("time_s").groupby(list(Point._fields))["time_s"].diff()
    step_s = float(steps_s.median()) if steps_s.notna().any() else 0.0
    axes = ["x", "y", "z"] if "z" in rows else ["x", "y"]
    placed = rows.dropna(subset=axes).sort_values("time_s", kind="stable")
    return {
        Point(*map(str, point)): path_of(
            own["time_s"].to_numpy(float), own[axes].to_numpy(float), step_s, camera, smooth_s
        )
        for point, own in placed.groupby(list(Point._fields), sort=False)
    }


def usual_idle_speed(rows: pd.DataFrame) -> float:
    """The default idle speed. It scales with the positions, so it suits any unit of length."""
    places = rows[[axis for axis in "xyz" if axis in rows]]
    return IDLE_SHARE * float(np.linalg.norm((places.max() - places.min()).fillna(0)))


def measure_all(
    paths: Mapping[Point, Path], windows: Windows, idle_speed: float
) -> Iterator[dict[str, object]]:
    """Yield a row of measures for each point that is tracked during the windows.

    A row's `partner` is the other instrument that is in view with it for longest. If some have a
    key point of the same name, the partner is one of those.
    """
    start_s, end_s = min(start for start, _ in windows), max(end for _, end in windows)
    near = {
        p: own
        for p, own in paths.items()
        if own.seen_s[0] < end_s and own.seen_s[-1] >= start_s - 1e-6
    }
    for point, path in near.items():
        if (found := measure(path, windows, idle_speed))["duration_s"] or found["gap_s"]:
            others = [
                (together(path, own, windows, idle_speed), other)
                for other, own in near.items()
                if other[:2] != point[:2]
                and own.seen_s[0] < path.seen_s[-1]
                and path.seen_s[0] < own.seen_s[-1]
            ]
            shared = [(both, other) for both, other in others if both["together_s"]]
            best = max(
                shared,
                key=lambda each: (each[1].keypoint == point.keypoint, each[0]["together_s"]),
                default=None,
            )
            partner = {"partner": " ".join(filter(None, best[1][:2])), **best[0]} if best else {}
            yield {**point._asdict(), **found, **partner}
