"""Fitting a path to a few noisy detections and the optical flow between them.

The fit uses later frames as much as earlier ones, so it does not lag.
"""

import numpy as np
from scipy.linalg import solveh_banded

from trocar.motion.flow import Places

FLOW_WEIGHT = 8.0
"""A step from optical flow has this many times the weight of a detection."""
GUESS_WEIGHT = 0.1
"""Where the flow is lost, a step of zero is assumed, with this small weight."""


def fuse(seen: Places, steps: Places) -> Places:
    """The least-squares path through the positions `seen` and the `steps` between frames.

    `steps[i]` leads from frame i to frame i + 1. Either array has NaN where nothing is known.
    """
    if len(seen) < 2:
        return seen
    weights = np.where(np.isnan(steps), GUESS_WEIGHT, FLOW_WEIGHT)
    bands = np.array([np.r_[0, -weights], ~np.isnan(seen) + np.r_[0, weights] + np.r_[weights, 0]])
    pulls = weights * np.nan_to_num(steps)
    right_side = np.nan_to_num(seen) + np.r_[0, pulls] - np.r_[pulls, 0]
    x, y = solveh_banded(bands, np.column_stack([right_side.real, right_side.imag])).T
    return np.asarray(x + 1j * y)
