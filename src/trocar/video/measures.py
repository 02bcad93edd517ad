"""Measures of whether a frame is worth annotating. Each takes grey pictures from `View.small`."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from trocar.video.picture import Pixels

BLACK_LEVEL = 24
CHANGED_LEVELS = 12
"""A difference in grey level above this is more than compression or sensor noise."""
TILE_PX = 16
ROUNDING_NOISE = 0.1
"""The fine detail that rounding to whole grey levels adds to a picture that has none."""
LEAST_FLOW_PX = 32


def lit_percent(grey: Pixels) -> float:
    """How much of the picture is not black."""
    return 100 * float(np.mean(grey > BLACK_LEVEL))


def global_motion(before: Pixels, after: Pixels, seconds: float) -> float:
    """How fast the whole field of view moves, in percent of the frame's diagonal a second.

    It is the median length of the dense optical flow, so an instrument that covers less than half
    of the field does not count. Privacy masks and the black surround of a scope are left out.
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
    detailed = coarse > 1
    if (inside := detailed & (_tiles(pixels).min(axis=(1, 3)) > BLACK_LEVEL)).any():
        detailed = inside
    if not detailed.any():
        return 0.0
    detailed &= coarse >= np.median(coarse[detailed])
    return math.sqrt(np.median(np.maximum(fine[detailed] - ROUNDING_NOISE, 0) / coarse[detailed]))


def change_percent(first: Pixels, second: Pixels) -> float:
    """How much of the picture differs between two frames."""
    if first.shape != second.shape:
        return 100.0
    return 100 * np.count_nonzero(cv2.absdiff(first, second) > CHANGED_LEVELS) / first.size


def _tiles(pixels: NDArray[np.floating]) -> NDArray[np.floating]:
    rows, columns = pixels.shape[0] // TILE_PX, pixels.shape[1] // TILE_PX
    return pixels[: rows * TILE_PX, : columns * TILE_PX].reshape(rows, TILE_PX, columns, TILE_PX)
