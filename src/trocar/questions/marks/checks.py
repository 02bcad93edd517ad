"""What makes marks well formed, whether a worker, an expert or a file gives them."""

from trocar import masks
from trocar.dataset import Box, Mark, Marks, Mask, MaskOrigin, Size
from trocar.errors import InputError
from trocar.protocol import Protocol


def check_marks(marks: Marks, protocol: Protocol, size: Size) -> Marks:
    """The marks with their key points in the protocol's order, or the reason to refuse them."""
    if len(marks) > 1 and len(marks) > (most := protocol.most_marks):
        rule = " That is rules.max_marks in study.toml." * protocol.has_shapes
        raise InputError(
            f"There are {len(marks)} marks, but a frame may have at most {most}.{rule}"
        )
    return tuple(_check_mark(mark, protocol, size) for mark in marks)


def _check_mark(mark: Mark, protocol: Protocol, size: Size) -> Mark:
    try:
        instrument = protocol.instrument(mark.instrument)
    except KeyError:
        raise InputError(f"This study has no instrument {mark.instrument!r}.") from None
    names = [keypoint.id for keypoint in instrument.keypoints]
    if set(mark.points) != set(names):
        raise InputError(
            f"A mark of '{mark.instrument}' needs the key points {names}, each placed or "
            f"not visible, but has {list(mark.points)}."
        )
    for name, point in mark.points.items():
        if point is not None and not (0 <= point[0] <= size[0] and 0 <= point[1] <= size[1]):
            raise InputError(
                f"'{name}' of '{mark.instrument}' is at x={point[0]:g}, y={point[1]:g}, outside "
                f"the {size[0]}x{size[1]} frame."
            )
    if (mark.box is None) == (instrument.shape == "box") or (
        instrument.shape == "mask" and mark.mask is None
    ):
        shape = f"a {instrument.shape}" if instrument.is_drawn else "key points"
        raise InputError(f"'{mark.instrument}' is marked by {shape} in this study.")
    return Mark(
        mark.instrument,
        {name: mark.points[name] for name in names},
        mark.box and _check_box(mark.box, mark.instrument, size),
        mark.mask and check_mask(mark.mask, mark.instrument, size),
        mark.mask_origin if mark.mask and mark.mask_origin is not MaskOrigin.DRAWN else None,
    )


def check_mask(mask: Mask, name: str, size: Size) -> Mask:
    if mask.size != size:
        raise InputError(
            f"The mask of '{name}' is {mask.width}x{mask.height}, not {size[0]}x{size[1]}."
        )
    if not masks.area(checked := masks.checked(mask)):
        raise InputError(f"The mask of '{name}' is empty. Draw it, or remove the mark.")
    return checked


def _check_box(box: Box, name: str, size: Size) -> Box:
    left, top, right, bottom = box
    if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
        raise InputError(
            f"The box of '{name}' runs from ({left:g}, {top:g}) to ({right:g}, {bottom:g}), which "
            f"is empty or not inside the {size[0]}x{size[1]} frame."
        )
    return box
