"""How points, and the camera, move from one frame to the next."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Places = NDArray[np.complex128]
"""Positions in a frame as complex numbers x + iy, in pixels. NaN means unknown."""

ROUND_TRIP_PX = 1.0
"""A point that is followed forward and then back must end this close to where it started."""
GRID = 12, 9
DARK = 25
"""Darker pixels are left out, as the black border of a scope does not move with the scene."""
LEAST_POINTS = 12
LEAST_SHARE = 0.35
"""This share of the picture must move together for that to count as the camera's motion."""


@dataclass(frozen=True)
class CameraStep:
    """The camera's motion between two frames: a still point at z moves to `turn` * z + `shift`.

    The angle of `turn` is the rotation, and its magnitude is the zoom.
    """

    turn: complex
    shift: complex


def follow(before: Grey, after: Grey, places: Places, steps: Places | None = None) -> Places:
    """Find each point in the next frame by pyramidal Lucas-Kanade flow. A lost point is NaN.

    If the expected `steps` are given, it searches only near where they lead. A wider search around
    a small instrument would mostly see the tissue behind it.
    """
    if not len(places):
        return places
    start, step = (
        np.column_stack([z.real, z.imag]).astype(np.float32)
        for z in (places, 0 * places if steps is None else steps)
    )
    settings: dict[str, Any] = {
        "winSize": (17, 17),
        "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
        "maxLevel": 3 if steps is None else 1,
    }
    there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, start, start + step, **settings)
    back, found_back, _ = cv2.calcOpticalFlowPyrLK(after, before, there, there - step, **settings)
    is_sure = np.logical_and(found, found_back).ravel() & (
        np.hypot(*(back - start).T) < ROUND_TRIP_PX
    )
    return np.where(is_sure, there[:, 0] + 1j * there[:, 1], np.nan).astype(np.complex128)


def camera_step(before: Grey, after: Grey, scale: float = 1) -> CameraStep | None:
    """The shift, rotation and zoom that most of the picture shares. `scale` multiplies the shift.

    It is None at a cut, in smoke or blur, and where the tissue moves in several directions.
    """
    sides = zip(before.shape[::-1], GRID, strict=True)
    x, y = np.meshgrid(*((np.arange(count) + 0.5) * side / count for side, count in sides))
    is_lit = cv2.erode(before, np.ones((9, 9), np.uint8))[y.astype(int), x.astype(int)] > DARK
    moved = follow(before, after, places := (x + 1j * y)[is_lit])
    if (known := ~np.isnan(moved)).sum() < LEAST_POINTS:
        return None
    one, other = (np.column_stack([own[known].real, own[known].imag]) for own in (places, moved))
    matrix, fits = cv2.estimateAffinePartial2D(one, other, ransacReprojThreshold=1)
    if matrix is None or fits.sum() < max(LEAST_POINTS, LEAST_SHARE * len(places)):
        return None
    return CameraStep(complex(*matrix[:, 0]), scale * complex(*matrix[:, 2]))
