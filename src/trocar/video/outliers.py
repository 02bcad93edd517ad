"""Scoring how unlike the rest of its video a picture looks.

A face, a theatre or a title card differs from the surgical field in colour and layout, so a few
dozen numbers about those are enough to find it. They are compared with the video's medians. A
search for nearest neighbours would miss a long stretch outside the body, whose frames are like each
other.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIZE_PX = 96, 72
GRID = 4, 3
HUES = 12
LEAST_SPREAD = 0.03
"""Each number runs from 0 to 1. A difference this small is never unusual, even in a still video."""

Appearance = NDArray[np.float32]


def appearance_of(image: Image.Image) -> Appearance:
    """Colour and detail in each cell of a grid, and the share of each hue."""
    pixels = np.asarray(image.resize(SIZE_PX, Image.Resampling.BOX), np.float32) / 255
    hue, saturation, value = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV))
    colourful = saturation * value
    hues = np.histogram(hue, HUES, (0, 360), weights=colourful)[0] / (colourful.sum() + 1)
    detail = np.abs(cv2.Laplacian(value, cv2.CV_32F))
    layers = np.dstack([pixels, colourful, detail])
    cells = [cv2.resize(layers[..., at], GRID, interpolation=cv2.INTER_AREA) for at in range(5)]
    return np.concatenate([np.sqrt(hues), *(cell.ravel() for cell in cells)], dtype=np.float32)


class TypicalAppearance:
    """The median and the spread of the appearances of a video's pictures."""

    def __init__(self, appearances: Sequence[Appearance]) -> None:
        self._median = np.median(appearances, axis=0)
        self._spread = (
            1.5 * np.median(abs(np.stack(appearances) - self._median), axis=0) + LEAST_SPREAD
        )

    def outlier_score(self, appearance: Appearance) -> float:
        """The distance from the median, in units of the spread. An ordinary picture is under 1."""
        return float(np.sqrt(np.mean(((appearance - self._median) / self._spread) ** 2)))
