"""What makes a frame worth annotating, each as one number. All take `View.small` pictures."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from trocar.video.picture import Pixels

BLACK_LEVEL = 24
CHANGED_LEVELS = 12
"""A difference in grey that is more than compression or a sensor's noise makes."""
TILE_PX = 16
ROUNDING_NOISE = 0.1
"""The fine detail that whole grey levels give to a picture that has none."""
LEAST_FLOW_PX = 32


def lit_percent(grey: Pixels) -> float:
    """How much of the picture is not black."""
    return 100 * float(np.mean(grey > BLACK_LEVEL))


def global_motion(before: Pixels, after: Pixels, seconds: float) -> float:
    """The speed of the field, in percent of the frame's diagonal a second.

    It is the median length of the dense optical flow, so an instrument that covers less than half
    of the field does not count. Nor do masks and the black surround of a scope, which never move.
    """
    lit = before > BLACK_LEVEL
    if before.shape != after.shape or min(before.shape) < LEAST_FLOW_PX or not lit.any():
        return 0.0
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow = estimator.calc(before, after, np.zeros((*before.shape, 2), np.float32))
    shift_px = float(np.median(np.hypot(flow[..., 0], flow[..., 1])[lit]))
    return 100 * shift_px / math.hypot(*before.shape) / seconds


def sharpness(grey: Pixels) -> float:
    """Fine detail as a ratio to coarse detail: about 0.5 in focus, and 0.2 out of it.

    A ratio does not depend on light or contrast. It is the median over the more detailed half of
    the tiles, so neither flat areas nor a line of burned-in text decide it. Tiles that touch black
    are left out, since a mask's edge and a scope's rim are always sharp. No detail at all gives 0.
    """
    pixels = grey.astype(np.float32)
    near, middle, far = (cv2.GaussianBlur(pixels, (0, 0), sigma) for sigma in (0.7, 1.5, 3))
    fine, coarse = (_tiles(band**2).mean(axis=(1, 3)) for band in (pixels - near, middle - far))
    telling = coarse > 1
    if (inside := telling & (_tiles(pixels).min(axis=(1, 3)) > BLACK_LEVEL)).any():
        telling = inside
    if not telling.any():
        return 0.0
    telling &= coarse >= np.median(coarse[telling])
    return math.sqrt(np.median(np.maximum(fine[telling] - ROUNDING_NOISE, 0) / coarse[telling]))


def change_percent(first: Pixels, second: Pixels) -> float:
    """How much of the picture differs between two frames."""
    if first.shape != second.shape:
        return 100.0
    return 100 * np.count_nonzero(cv2.absdiff(first, second) > CHANGED_LEVELS) / first.size


def _tiles(pixels: NDArray[np.floating]) -> NDArray[np.floating]:
    rows, columns = pixels.shape[0] // TILE_PX, pixels.shape[1] // TILE_PX
    return pixels[: rows * TILE_PX, : columns * TILE_PX].reshape(rows, TILE_PX, columns, TILE_PX)
