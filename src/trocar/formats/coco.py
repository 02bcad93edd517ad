"""Writing COCO key points, boxes, masks and captions. A class is a category."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trocar import masks
from trocar.dataset import Record, Size
from trocar.formats.dialect import VISIBLE
from trocar.formats.documents import write_json
from trocar.formats.frame_facts import facts_of
from trocar.formats.shapes import Shape, shapes
from trocar.formats.skeletons import bones, describe
from trocar.protocol import Protocol
from trocar.protocol.instruments import IGNORE, Instrument, Structure

COCO_KEYPOINTS = 17
"""COCOeval wants one number of key points in all categories, and has constants for this many."""

_Entry = dict[str, Any]


def write_coco(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Each record's best marks, with all that they have.

    Image paths are written as given, so make them relative.
    """
    numbers = _category_ids(protocol)
    count = max([COCO_KEYPOINTS, *(len(i.keypoints) for i in protocol.classes)])
    count *= protocol.has_keypoints
    entries = [
        [_instance(s, r.size, numbers) | _keypoints(s, count) for s in _objects(r, protocol)]
        for r in records
    ]
    categories = [_category(i, numbers) | _skeleton(i, count) for i in _classes(protocol)]
    _write(path, records, protocol, entries, categories=categories)


def write_coco_polygons(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Masks and outlines alone, for tools that expect every annotation to have one."""
    numbers = _category_ids(protocol)
    entries = [
        [_instance(s, record.size, numbers) for s in _objects(record, protocol) if s.has_pixels]
        for record in records
    ]
    categories = [_category(i, numbers) for i in _classes(protocol) if i.is_outlined]
    _write(path, records, protocol, entries, categories=categories)


def write_coco_captions(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Each record's sentences. `formats.captions` reads them back."""
    entries = [[{"caption": sentence} for sentence in record.sentences] for record in records]
    _write(path, records, protocol, entries)


def _write(
    path: Path,
    records: Sequence[Record],
    protocol: Protocol,
    entries: Sequence[Sequence[_Entry]],
    **more: object,
) -> None:
    """`entries` has the annotations of each record, which get their ids here."""
    placed = [{"image_id": at} | entry for at, own in enumerate(entries, start=1) for entry in own]
    document = {
        "info": {"description": describe(protocol)},
        "licenses": [],
        "images": [_image(at, record) for at, record in enumerate(records, start=1)],
        "annotations": [{"id": at} | entry for at, entry in enumerate(placed, start=1)],
    }
    write_json(path, document | more, indent=None)


def _image(image_id: int, record: Record) -> _Entry:
    width, height = record.size
    entry = {"id": image_id, "file_name": record.image.as_posix(), "width": width, "height": height}
    regions = [m.mask for m in record.marks or () if m.instrument == IGNORE and m.mask]
    ignored = {"ignore": masks.as_coco(masks.union(regions))} if regions else {}
    return entry | facts_of(record) | ignored


def _classes(protocol: Protocol) -> list[Instrument]:
    return [*filter(_is_object, protocol.classes)]


def _is_object(instrument: Instrument) -> bool:
    """False for a region to ignore, which goes in the image's `ignore` as in Endoscapes."""
    return (instrument.id, instrument.shape) != (IGNORE, "mask")


def _objects(record: Record, protocol: Protocol) -> list[Shape]:
    return [shape for shape in shapes(record, protocol) if _is_object(shape.instrument)]


def _category_ids(protocol: Protocol) -> dict[str, int]:
    return {instrument.id: at for at, instrument in enumerate(protocol.classes, start=1)}


def _category(instrument: Instrument, numbers: dict[str, int]) -> _Entry:
    kind = "structure" if isinstance(instrument, Structure) else "instrument"
    return {"id": numbers[instrument.id], "name": instrument.id, "supercategory": kind}


def _skeleton(instrument: Instrument, count: int) -> _Entry:
    names = [keypoint.id for keypoint in instrument.keypoints]
    names += [f"unused_{number}" for number in range(len(names) + 1, count + 1)]
    lines = [[a + 1, b + 1] for a, b in bones(instrument)]
    return {"keypoints": names, "skeleton": lines} if count else {}


def _instance(shape: Shape, size: Size, numbers: dict[str, int]) -> _Entry:
    """A mark with no visible point is somewhere in the frame.

    It is a crowd that covers the frame, which is how COCO says "neither score nor train on this".
    """
    entry = {"category_id": numbers[shape.instrument.id]}
    if not shape.area:
        return entry | {"iscrowd": 1, "bbox": [0, 0, *size], "area": size[0] * size[1]}
    outline = [np.round(polygon, 2).ravel().tolist() for polygon in shape.polygons]
    pixels = masks.as_coco(shape.mark.mask) if shape.mark.mask else outline
    return {
        **entry,
        "iscrowd": 0,
        **({"segmentation": pixels, "mask_origin": shape.origin.value} if pixels else {}),
        "bbox": np.round(shape.box_xywh, 3 if shape.mark.box else 2).tolist(),
        "area": round(shape.area, 2),
    }


def _keypoints(shape: Shape, count: int) -> _Entry:
    if not count:
        return {}
    points = [shape.mark.points[keypoint.id] for keypoint in shape.instrument.keypoints]
    points += [None] * (count - len(points))
    triples = [(round(p[0], 2), round(p[1], 2), VISIBLE) if p else (0, 0, 0) for p in points]
    return {
        "keypoints": [number for triple in triples for number in triple],
        "num_keypoints": sum(point is not None for point in points),
    }
