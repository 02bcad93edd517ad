"""Masks as run lengths, as arrays and as polygons."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as rle

from trocar.dataset import Box, Mask, Polygon, Size
from trocar.errors import InputError

Bitmap = NDArray[np.bool_]
"""An array of the shape (height, width)."""

_MOST_DIGITS = 6
"""The most characters in one run length, at five bits each. It allows 500 million pixels."""


def encode(bitmap: NDArray[Any]) -> Mask:
    return _from_coco(rle.encode(np.asfortranarray(bitmap, np.uint8)))


def decode(mask: Mask) -> Bitmap:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return np.asarray(rle.decode(as_coco(mask))).view(np.bool_)


def as_coco(mask: Mask) -> Any:
    return {"size": [mask.height, mask.width], "counts": mask.counts}


def checked(mask: Mask) -> Mask:
    """Validate a mask and return its canonical form. pycocotools checks nothing itself."""
    return from_runs(_runs(mask.counts), mask.size)


def from_runs(runs: Sequence[int] | NDArray[np.int64], size: Size) -> Mask:
    """`runs` go down each column in turn, and alternate between outside and inside the mask."""
    (width, height), lengths = size, np.array(runs, dtype=np.float64)
    if min(size) < 1 or (lengths < 0).any() or lengths.sum() != width * height:
        raise InputError(f"The mask's run lengths don't make up a {width}x{height} frame.")
    ends, repeats = np.unique(lengths.astype(np.int64).cumsum(), return_counts=True)
    turns = ends[(repeats % 2 == 1) & (ends < width * height)]
    counts = np.diff([0, *turns, width * height]).tolist()
    return _from_coco(rle.frPyObjects({"size": [height, width], "counts": counts}, height, width))


def from_polygons(polygons: Iterable[Polygon], size: Size) -> Mask:
    """The pixels that pycocotools finds inside any polygon. Each needs three corners."""
    rings = [np.array(polygon, float) for polygon in polygons]
    if not all((np.abs(ring) <= 4 * max(size)).all() for ring in rings):
        raise InputError(f"A corner of the outline lies far outside the {size[0]}x{size[1]} frame.")
    parts = rle.frPyObjects([ring.ravel().tolist() for ring in rings], size[1], size[0])
    return _from_coco(rle.merge(parts))


def to_polygons(mask: Mask) -> list[Polygon]:
    """Rings along the edges of its pixels, holes too. A pixel is inside an odd number of them."""
    left, top, right, bottom = map(int, bounds(mask))
    doubled = decode(mask)[top:bottom, left:right].repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 1) // 2 + (left, top) for contour in contours]
    distinct = (ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings)
    return [[(x, y) for x, y in ring.tolist()] for ring in distinct]


def svg_path(mask: Mask) -> str:
    """The mask as an SVG path, to be filled by the even-odd rule."""
    return "".join(f"M{' '.join(f'{x},{y}' for x, y in ring)}z" for ring in to_polygons(mask))


def union(parts: Iterable[Mask]) -> Mask:
    return _from_coco(rle.merge([as_coco(mask) for mask in parts]))


def area(mask: Mask) -> int:
    return int(rle.area(as_coco(mask)))


def bounds(mask: Mask) -> Box:
    left, top, width, height = rle.toBbox(as_coco(mask)).tolist()
    return left, top, left + width, top + height


def ious(ones: Sequence[Mask], others: Sequence[Mask]) -> NDArray[np.float64]:
    """Intersection over union, with a row for each of `ones`."""
    found = rle.iou([*map(as_coco, ones)], [*map(as_coco, others)], [False] * len(others))
    return np.reshape(found, (len(ones), len(others)))


def crop(
    parts: Sequence[Mask], margin_px: int = 0
) -> tuple[NDArray[np.bool_], tuple[slice, slice]]:
    """The masks, cropped to their common box and stacked, and that box's rows and columns."""
    left, top, right, bottom = map(int, bounds(union(parts)))
    window = np.s_[
        max(top - margin_px, 0) : bottom + margin_px, max(left - margin_px, 0) : right + margin_px
    ]
    return np.stack([decode(mask)[window] for mask in parts]), window


def paste(bitmap: Bitmap, window: tuple[slice, slice], size: Size) -> Mask:
    whole = np.zeros(size[::-1], np.uint8, order="F")
    whole[window] = bitmap
    return encode(whole)


def grown(bitmap: Bitmap, by_px: float) -> Bitmap:
    distances = cv2.distanceTransform(
        (~bitmap).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    )
    return np.asarray(distances <= by_px)


def _from_coco(coco: Any) -> Mask:
    height, width = coco["size"]
    return Mask(int(width), int(height), coco["counts"].decode())


def _runs(counts: str) -> NDArray[np.int64]:
    """Decode COCO's compressed run lengths.

    A character holds five bits. From the fourth run on, each is stored as its difference from the
    run two places before.
    """
    digits = np.frombuffer(counts.encode(errors="replace"), np.uint8).astype(np.int64) - ord("0")
    ends = np.flatnonzero(digits & 0x20 == 0) + 1
    lengths = np.diff(ends, prepend=0)
    is_sound = digits.size and ((digits >= 0) & (digits < 64)).all() and not digits[-1] & 0x20
    if not is_sound or lengths.max() > _MOST_DIGITS:
        raise InputError("The mask's counts are not COCO's compressed run lengths.")
    places = np.arange(digits.size) - np.repeat(ends - lengths, lengths)
    runs = np.add.reduceat((digits & 0x1F) << 5 * places, ends - lengths)
    runs -= (digits[ends - 1] >> 4 & 1) << 5 * lengths
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
