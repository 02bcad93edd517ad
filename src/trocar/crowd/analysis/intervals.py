"""Turning a figure's resampled values into the three table columns that describe its interval."""

import math

from trocar.crowd.resampling import Draws


def interval_cells(draws: Draws, figure: str) -> tuple[float | None, float | None, str]:
    """The 95% interval, and whether procedures or frames were resampled.

    Five right answers out of five resample to 100% every time. That does not make the figure
    certain, so an interval with no width is left out.
    """
    resampled = "procedures" if draws.resampled == "groups" else "frames"
    ends = draws.interval(figure)
    if ends is None or math.isclose(*ends, abs_tol=1e-9):
        return None, None, resampled
    return *ends, resampled
