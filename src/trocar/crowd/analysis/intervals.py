"""From a figure's resampled values to the three columns that tables give its interval."""

import math

from trocar.crowd.resampling import Draws


def interval_cells(draws: Draws, figure: str) -> tuple[float | None, float | None, str]:
    """The 95% interval, and whether procedures or frames were resampled.

    Five right answers out of five resample to 100% every time. That is no certainty, so an
    interval with no width is left out.
    """
    resampled = "procedures" if draws.resampled == "groups" else "frames"
    ends = draws.interval(figure)
    if ends is None or math.isclose(*ends, abs_tol=1e-9):
        return None, None, resampled
    return *ends, resampled
