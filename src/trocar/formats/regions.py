"""The boxes and outlines in other tools' files, and the marks that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trocar import masks
from trocar.dataset import Box, Mark, Mask, MaskOrigin, Polygon, Size
from trocar.errors import InputError, Remedy
from trocar.formats.dialect import Dialect, NoMark
from trocar.protocol.instruments import Instrument, Shape

DECIMALS = 3
"""The decimals kept in a box's corners. More would keep only rounding errors."""


@dataclass(frozen=True)
class Region:
    """What a file draws for one object. Its box is turned clockwise about its middle."""

    box: Box | None = None
    turned_degrees: float = 0
    polygons: Sequence[Polygon] = ()
    masks: Sequence[Mask] = ()
    origin: MaskOrigin | None = None

    @property
    def shape(self) -> Shape | None:
        """The shape that a person drew. A model's mask beside a box does not count."""
        if (self.polygons or self.masks) and not (self.box and self.origin):
            return "mask"
        return "box" if self.box else None

    @property
    def is_turned(self) -> bool:
        return bool(self.box and self.turned_degrees % 180)

    @property
    def upright_box(self) -> Box | None:
        if not (self.box and self.is_turned):
            return self.box
        left, top, right, bottom = self.box
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        x, y = zip(*turned(corners, self.turned_degrees), strict=True)
        return min(x), min(y), max(x), max(y)

    def mask(self, size: Size, where: str) -> Mask | None:
        """All of its pixels, if it has any."""
        if other := next((mask for mask in self.masks if mask.size != size), None):
            raise InputError(
                f"{where}: its mask is {other.width}x{other.height}, and its image "
                f"{size[0]}x{size[1]}. Was one of them resized?"
            )
        rings = [polygon for polygon in self.polygons if len(polygon) >= 3]
        try:
            parts = [*self.masks, *([masks.from_polygons(rings, size)] if rings else [])]
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        return whole if parts and masks.area(whole := masks.union(parts)) else None

    def __or__(self, other: "Region") -> "Region":
        """Both, as parts of one object."""
        return replace(
            self if self.box else other,
            polygons=[*self.polygons, *other.polygons],
            masks=[*self.masks, *other.masks],
            origin=self.origin or other.origin,
        )


def mark_from(
    instrument: Instrument, region: Region, size: Size, dialect: Dialect, where: str
) -> Mark | NoMark:
    """The mark for a label that has no key points, whatever shape its class takes."""
    if instrument.is_drawn:
        return drawn_mark(instrument, region, size, dialect, where)
    mark = NoMark.BOX_ONLY if instrument.keypoints else Mark(instrument.id)
    return beside(mark, instrument, region, size, dialect, where)


def drawn_mark(
    instrument: Instrument, region: Region, size: Size, dialect: Dialect, where: str
) -> Mark | NoMark:
    """The mark for a class that takes a box or a mask. A box keeps a mask that comes with it."""
    if instrument.shape == "mask" and not (region.polygons or region.masks):
        raise InputError(
            f"{where}: '{instrument.id}' has {'only a box' if region.box else 'no outline'}, and "
            'this study marks it by a mask. For boxes, give it shape = "box" in study.toml.'
        )
    if region.shape is None:
        raise InputError(f"{where}: '{instrument.id}' has no box, which this study marks it by.")
    if instrument.shape == "mask" and region.origin is MaskOrigin.UNSEEN and not dialect.proposals:
        raise InputError(
            f"{where}: a model made this mask and nobody has seen it, so it is no reference.",
            Remedy("Have workers correct such labels", argument="proposals"),
        )
    mark = _with_mask(Mark(instrument.id), region, size, dialect, where)
    if instrument.shape == "box":
        if region.is_turned:
            dialect.changed["Boxes that were turned, and are now the upright box around them"] += 1
        box = region.upright_box or (masks.bounds(mark.mask) if mark.mask else None)
        mark = replace(mark, box=box and _clipped(box, size, dialect, where))
    if mark.box or (instrument.shape == "mask" and mark.mask):
        return mark
    dialect.left_out["Boxes and outlines that cover no pixel"] += 1
    return NoMark.IGNORED


def beside(
    mark: Mark | NoMark,
    instrument: Instrument,
    region: Region,
    size: Size,
    dialect: Dialect,
    where: str,
) -> Mark | NoMark:
    """Add the region to a mark whose class takes key points, or is only named.

    A mask is kept. A box is kept only if the dialect `keeps_boxes`.
    """
    if mark is NoMark.BOX_ONLY and dialect.keeps_boxes:
        mark = Mark(instrument.id, dict.fromkeys(point.id for point in instrument.keypoints))
    if isinstance(mark, NoMark):
        return mark
    if dialect.keeps_boxes and (box := region.upright_box):
        mark = replace(mark, box=_clipped(box, size, dialect, where))
    elif region.shape == "box" and not instrument.keypoints:
        dialect.left_out[f"Boxes of '{instrument.id}', which this study only names"] += 1
    return _with_mask(mark, region, size, dialect, where)


def _with_mask(mark: Mark, region: Region, size: Size, dialect: Dialect, where: str) -> Mark:
    if flat := sum(len(polygon) < 3 for polygon in region.polygons):
        dialect.left_out["Parts of outlines that have fewer than three corners"] += flat
    mask = region.mask(size, where)
    return replace(mark, mask=mask, mask_origin=region.origin) if mask else mark


def origin_in(said: object) -> MaskOrigin | None:
    """The origin that a file gives for a mask. None means that a person drew it."""
    return next((o for o in (MaskOrigin.ACCEPTED, MaskOrigin.UNSEEN) if o == said), None)


def turned(corners: Polygon, degrees: float) -> Polygon:
    """The corners, turned clockwise on the screen about their mean."""
    points = np.array(corners) @ [1, 1j]
    points = (points - points.mean()) * np.exp(1j * np.radians(degrees)) + points.mean()
    return [(point.real, point.imag) for point in points.tolist()]


def _clipped(box: Box, size: Size, dialect: Dialect, where: str) -> Box | None:
    given = np.round(box, DECIMALS) + 0.0
    if (given[:2] == given[2:]).any():
        return None
    left, top, right, bottom = inside = given.clip(0, size * 2).tolist()
    if not (left < right and top < bottom):
        raise InputError(
            f"{where}: its box from ({box[0]:g}, {box[1]:g}) to ({box[2]:g}, {box[3]:g}) is inside "
            f"out, or lies outside the {size[0]}x{size[1]} image."
        )
    if inside != given.tolist():
        dialect.changed["Boxes that overhung their image, and are clipped to it"] += 1
    return left, top, right, bottom
