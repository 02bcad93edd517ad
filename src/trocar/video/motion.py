"""Global motion by optical flow: how fast the whole field moves, whatever an instrument does."""

import math
from collections.abc import Sequence

import av
import cv2
import numpy as np
from numpy.typing import NDArray

FLOW_WIDTH_PX = 256
BLACK_LEVEL = 24
ALWAYS_STILL = 5.0
NEVER_STILL = 25.0
"""Bounds of the adaptive limit. At 640x480 and 25 fps they are 1.6 and 8 pixels a frame."""

Grey = NDArray[np.uint8]


def shrink(frame: av.VideoFrame) -> Grey:
    """The small grey copy that flow is measured on."""
    height = min(max(32, round(FLOW_WIDTH_PX * frame.height / frame.width)), 4 * FLOW_WIDTH_PX)
    small = frame.reformat(FLOW_WIDTH_PX, height, "gray", interpolation="AREA")
    return np.ascontiguousarray(small.to_ndarray(), dtype=np.uint8)


def global_motion(before: Grey, after: Grey, seconds: float) -> float:
    """The speed of the field, in percent of the frame's diagonal a second.

    It is the median length of the dense flow, so an instrument that covers less than half of the
    field does not count. Nor does the black surround of a scope, which never moves.
    """
    lit = before > BLACK_LEVEL
    if not lit.any():
        return 0.0
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow = estimator.calc(before, after, np.zeros((*before.shape, 2), np.float32))
    shift_px = float(np.median(np.linalg.norm(flow[lit], axis=1)))
    return 100 * shift_px / math.hypot(*before.shape) / seconds


def adaptive_limit(motions: Sequence[float]) -> float:
    """Three times what is usual in this video, since a hand-held scope is never quite still."""
    return float(np.clip(3 * np.median(motions or [0.0]), ALWAYS_STILL, NEVER_STILL))
