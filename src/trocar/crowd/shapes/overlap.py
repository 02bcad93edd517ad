"""How far two marks cover the same pixels."""

import math
from collections.abc import Sequence

import numpy as np

from trocar import masks
from trocar.crowd.votes import Floats
from trocar.dataset import Box, Mark, Mask, Size
from trocar.protocol import Protocol
from trocar.protocol.fields import frame_scale


def extent(mark: Mark) -> Box | None:
    """The bounding box of a mark's box, key points or mask. It is None if nothing is visible."""
    if mark.box:
        return mark.box
    if points := [point for point in mark.points.values() if point]:
        (left, top), (right, bottom) = (
            np.min(points, axis=0).tolist(),
            np.max(points, axis=0).tolist(),
        )
        return left, top, right, bottom
    return masks.bounds(mark.mask) if mark.mask else None


def drawn_mask(mark: Mark) -> Mask | None:
    """A mark's mask, unless the mask only accompanies its key points or its box."""
    return None if mark.points or mark.box else mark.mask


def box_ious(ones: Sequence[Box], others: Sequence[Box]) -> Floats:
    """Intersection over union, with a row for each of `ones`."""
    a, b = np.reshape(ones, (-1, 1, 4)), np.reshape(others, (1, -1, 4))
    shared = _shared_area(a, b)
    return np.asarray(shared / np.maximum(_area(a) + _area(b) - shared, 1e-12))


def iou(one: Mark, other: Mark) -> float:
    """Intersection over union: of the masks if both marks are masks, and otherwise of the boxes."""
    if (a := drawn_mask(one)) and (b := drawn_mask(other)):
        return float(masks.ious([a], [b])[0, 0])
    ours, theirs = extent(one), extent(other)
    return float(box_ious([ours], [theirs])[0, 0]) if ours and theirs else 0


def dice(one: Mark, other: Mark) -> float:
    shared = iou(one, other)
    return 2 * shared / (1 + shared)


def lenient_iou(one: Mark, other: Mark, protocol: Protocol, size: Size) -> float:
    """IoU, where a pixel of one that lies within `rules.edge_tolerance_px` of the other is shared.

    A needle that is drawn two pixels to the side has hardly any plain IoU, and the liver drawn as
    carelessly has 0.99. This is 1 for both.
    """
    slack_px = protocol.rules.edge_tolerance_px * frame_scale(size)
    if (a := drawn_mask(one)) and (b := drawn_mask(other)):
        (ours, theirs), _ = masks.crop([a, b], math.ceil(slack_px))
        stray = ours & ~masks.grown(theirs, slack_px) | theirs & ~masks.grown(ours, slack_px)
        return 1 - float(stray.sum() / (ours | theirs).sum())
    boxes = np.array([extent(one), extent(other)], float)
    near = _shared_area(boxes, boxes[::-1] + np.array([-1, -1, 1, 1]) * slack_px)
    either = _area(boxes).sum() - _shared_area(*boxes)
    return 1 - float((_area(boxes) - near).sum() / either)


def is_close(one: Mark, other: Mark, least_iou: float, protocol: Protocol, size: Size) -> bool:
    """Whether the lenient IoU reaches `least_iou`.

    The plain IoU is tried first, because it is far quicker and never higher.
    """
    return iou(one, other) >= least_iou or lenient_iou(one, other, protocol, size) >= least_iou


def _area(boxes: Floats) -> Floats:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1))


def _shared_area(a: Floats, b: Floats) -> Floats:
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return _area(np.concatenate(corners, axis=-1))
