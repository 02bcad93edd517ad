"""What a mark covers: its pixels and its box, in the stored frame or in the video's picture."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from trocar import masks
from trocar.crowd.outline import outline
from trocar.dataset import (
    Box,
    Mark,
    Marks,
    Mask,
    MaskOrigin,
    Placement,
    Point,
    Polygon,
    Record,
    Size,
)
from trocar.protocol import Protocol
from trocar.protocol.fields import frame_scale
from trocar.protocol.instruments import Instrument


@dataclass(frozen=True, slots=True)
class Shape:
    """A mark, with the outline of its key points if it has no mask.

    Its box is all zeros if it has no place.
    """

    mark: Mark
    instrument: Instrument
    polygons: list[Polygon]
    box_xywh: tuple[float, float, float, float]

    @property
    def area(self) -> float:
        """The mask's or the outline's or, where there is neither, the box's."""
        if self.mark.mask:
            return masks.area(self.mark.mask)
        covered = sum(cv2.contourArea(np.array(polygon, np.float32)) for polygon in self.polygons)
        return float(covered or self.box_xywh[2] * self.box_xywh[3])

    @property
    def has_pixels(self) -> bool:
        return bool(self.mark.mask or self.polygons)

    @property
    def origin(self) -> MaskOrigin:
        """Where its pixels came from. An outline around key points counts as unseen."""
        return (self.mark.mask_origin or MaskOrigin.DRAWN) if self.mark.mask else MaskOrigin.UNSEEN

    def mask(self, size: Size) -> Mask:
        return self.mark.mask or masks.from_polygons(self.polygons, size)


def shapes(record: Record, protocol: Protocol) -> list[Shape]:
    """The shape of each of the record's best marks."""
    margin_px = protocol.rules.tolerance_px * frame_scale(record.size)
    return [
        Shape(
            mark,
            protocol.instrument(mark.instrument),
            polygons,
            _box(mark, polygons, record.size, 0 if polygons or mark.mask else margin_px),
        )
        for mark, polygons in zip(record.marks or (), _outlines(record, protocol), strict=True)
    ]


def with_outlines(record: Record, protocol: Protocol) -> Record:
    """The record with its outlines stored, so that they are computed only once."""
    return replace(record, outlines=_outlines(record, protocol))


def record_in_source(record: Record, placement: Placement, protocol: Protocol) -> Record:
    """The record in its video's pixels.

    Outlines are drawn first and moved after: their widths, and the edge at which they end, belong
    to the frame that workers saw.
    """
    consensus, (a, b, _, d, e, _) = record.consensus, placement.affine
    scale = math.sqrt(abs(a * e - b * d))
    return replace(
        record,
        size=placement.size,
        placement=None,
        annotations=tuple(replace(n, marks=_moved(n.marks, placement)) for n in record.annotations),
        reference=record.reference and _moved(record.reference, placement),
        consensus=consensus
        and replace(
            consensus,
            marks=_moved(consensus.marks, placement),
            spreads_px=tuple({k: scale * px for k, px in s.items()} for s in consensus.spreads_px),
        ),
        outlines=tuple(
            [[_move(corner, placement) for corner in polygon] for polygon in polygons]
            for polygons in _outlines(record, protocol)
        ),
    )


def image_in_source(
    image: Image.Image,
    placement: Placement,
    resampling: Image.Resampling = Image.Resampling.BICUBIC,
) -> Image.Image:
    """The frame, laid where it came from on a black picture of the video's size.

    The video itself is never read, so what a crop or a mask hid stays hidden.
    """
    backward = np.linalg.inv(np.reshape([*placement.affine, 0, 0, 1], (3, 3)))[:2].ravel().tolist()
    return image.transform(placement.size, Image.Transform.AFFINE, backward, resampling)


def _outlines(record: Record, protocol: Protocol) -> tuple[list[Polygon], ...]:
    return record.outlines or tuple(
        [] if mark.mask else outline(mark, protocol.instrument(mark.instrument), record.size)
        for mark in record.marks or ()
    )


def _box(
    mark: Mark, polygons: list[Polygon], size: Size, margin_px: float
) -> tuple[float, float, float, float]:
    """The margin gives a box to key points that lie in a line."""
    points = [*filter(None, mark.points.values()), *(p for polygon in polygons for p in polygon)]
    if box := mark.box or (mark.mask and masks.bounds(mark.mask)):
        points, margin_px = [*points, box[:2], box[2:]], 0
    if not points:
        return 0, 0, 0, 0
    xs, ys = zip(*points, strict=True)
    left, top = (float(max(min(own) - margin_px, 0)) for own in (xs, ys))
    right, bottom = min(max(xs) + margin_px, size[0]), min(max(ys) + margin_px, size[1])
    return left, top, right - left, bottom - top


def _moved(marks: Marks, placement: Placement) -> Marks:
    return tuple(
        replace(
            mark,
            points={k: p and _move(p, placement) for k, p in mark.points.items()},
            box=mark.box and _moved_box(mark.box, placement),
            mask=mark.mask and _moved_mask(mark.mask, placement),
        )
        for mark in marks
    )


def _moved_box(box: Box, placement: Placement) -> Box:
    (x0, y0), (x1, y1) = _move(box[:2], placement), _move(box[2:], placement)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _moved_mask(mask: Mask, placement: Placement) -> Mask:
    image = Image.fromarray(masks.decode(mask).astype(np.uint8))
    return masks.encode(np.asarray(image_in_source(image, placement, Image.Resampling.NEAREST)))


def _move(point: Point, placement: Placement) -> Point:
    (x, y), (a, b, c, d, e, f), (width, height) = point, placement.affine, placement.size
    return min(max(a * x + b * y + c, 0), width), min(max(d * x + e * y + f, 0), height)
