"""A path from a few noisy sightings and the steps between them. It uses what comes after as much as
what came before, so it does not lag."""

import numpy as np
from scipy.linalg import solveh_banded

from trocar.motion.flow import Places

FLOW_WEIGHT = 8.0
"""A step by optical flow is trusted this many times as much as a sighting."""
GUESS_WEIGHT = 0.1
"""Where the flow is lost, the point is only taken not to jump."""


def fuse(seen: Places, steps: Places) -> Places:
    """The least-squares path. `steps[i]` leads from frame i to i + 1. Either may have NaN."""
    if len(seen) < 2:
        return seen
    weights = np.where(np.isnan(steps), GUESS_WEIGHT, FLOW_WEIGHT)
    bands = np.array([np.r_[0, -weights], ~np.isnan(seen) + np.r_[0, weights] + np.r_[weights, 0]])
    pulls = weights * np.nan_to_num(steps)
    wanted = np.nan_to_num(seen) + np.r_[0, pulls] - np.r_[pulls, 0]
    x, y = solveh_banded(bands, np.column_stack([wanted.real, wanted.imag])).T
    return np.asarray(x + 1j * y)
