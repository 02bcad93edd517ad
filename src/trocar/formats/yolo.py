"""Writing Ultralytics YOLO, for pose, boxes or segments: `data.yaml`, and a file for each image.

YOLO has one list of key points and one `flip_idx` for all classes, while each instrument has its
own points. So the list has a slot for every key point of the protocol. Instruments share a slot
where the point and its twin have the same ids, and leave the slots of others empty.
"""

from collections.abc import Callable, Iterable, Sequence
from operator import truediv
from pathlib import Path

import numpy as np
import scipy

from trocar import masks
from trocar.crowd.twins import left_first
from trocar.dataset import Polygon, Record, Size
from trocar.errors import InputError
from trocar.formats.dialect import VISIBLE
from trocar.formats.documents import write_json, write_yaml
from trocar.formats.frame_facts import facts_file, facts_of
from trocar.formats.shapes import Shape, shapes
from trocar.formats.skeletons import describe
from trocar.formats.yolo_folders import label_folder
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument

_Slot = tuple[str, str | None]
"""The id of a key point, and of its twin."""


def image_folder(record: Record) -> Path:
    """Where YOLO wants a record's image. Its labels are in the same place under `labels`."""
    return Path("images", record.split or "train")


def write_yolo_pose(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Boxes and key points. Each image's path must be relative, and in its `image_folder`."""
    slots = slots_of(protocol)
    _write(
        path,
        records,
        protocol,
        protocol.placed,
        lambda shape, size: _pose(shape, size, slots),
        kpt_shape=[len(slots), 3],
        flip_idx=mirrored_slots(slots),
        kpt_names={at: [name for name, _ in slots] for at in range(len(protocol.placed))},
    )


def write_yolo_boxes(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    _write(path, records, protocol, protocol.placed, _box)


def write_yolo_segments(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Masks and outlines, one to a line."""
    classes = [instrument for instrument in protocol.placed if instrument.is_outlined]
    _write(path, records, protocol, classes, _segment)


def refuse_stale_caches(draft: Path, file: Path) -> None:
    """Refuse to replace `file` by `draft` if Ultralytics would go on using the old labels.

    It trusts its cache of a split while the label files keep their names and their total size.
    """
    for cache in sorted(file.parent.glob("labels/*.cache")):
        old, new = (_contents(each.parent / "labels" / cache.stem) for each in (file, draft))
        sizes = {sum(map(len, files.values())) for files in (old, new)}
        if old != new and old.keys() == new.keys() and len(sizes) == 1:
            raise InputError(
                f"Ultralytics would go on reading the earlier labels from {cache}. Delete that "
                "file, which it makes again, or export to another folder."
            )


def slots_of(protocol: Protocol) -> list[_Slot]:
    return list(dict.fromkeys((k.id, k.twin) for i in protocol.classes for k in i.keypoints))


def mirrored_slots(slots: list[_Slot]) -> list[int]:
    return [slots.index((twin, name) if twin else (name, None)) for name, twin in slots]


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*.txt")}


def _facts(record: Record, protocol: Protocol, classes: Sequence[Instrument]) -> dict[str, object]:
    """`mask_origins` has one for each line of the label file."""
    own = shapes(record, protocol)
    others = [shape.instrument.id for shape in own if not shape.instrument.is_placed]
    origins = [s.origin.value for s in own if s.instrument in classes and s.has_pixels]
    more = {"without_keypoints": others, "mask_origins": origins}
    return facts_of(record) | {name: value for name, value in more.items() if value}


def _write(
    path: Path,
    records: Sequence[Record],
    protocol: Protocol,
    classes: Sequence[Instrument],
    numbers: Callable[[Shape, Size], Iterable[float]],
    **settings: object,
) -> None:
    names = [instrument.id for instrument in classes]
    label_folders = {
        own: path.parent / label_folder(own) for own in {r.image.parent for r in records}
    }
    for folder in label_folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    for record in records:
        rows = [
            [names.index(shape.instrument.id), *numbers(shape, record.size)]
            for shape in shapes(record, protocol)
            if shape.instrument.id in names
        ]
        text = "".join(" ".join(f"{round(n, 6):g}" for n in row) + "\n" for row in rows)
        (label_folders[record.image.parent] / f"{record.image.stem}.txt").write_bytes(text.encode())
    write_json(
        facts_file(path),
        {
            r.image.name: _facts(r, protocol, classes if numbers is _segment else ())
            for r in records
        },
        indent=None,
    )
    folders = {folder.name: folder.as_posix() for folder in map(image_folder, records)}
    # YOLO insists on both keys. With no `path`, folders are relative to this file, so it can move.
    required = dict.fromkeys(["train", "val"])
    write_yaml(
        path,
        {
            "description": describe(protocol),
            **required,
            **folders,
            "names": dict(enumerate(names)),
            **settings,
        },
    )


def _pose(shape: Shape, size: Size, slots: list[_Slot]) -> list[float]:
    """Twins go left first, since `flip_idx` is right only for an order that a mirror reverses."""
    points = shape.mark.points
    sources = left_first(points, shape.instrument)
    own = {(k.id, k.twin): points[sources[k.id]] for k in shape.instrument.keypoints}
    triples = [
        (p[0] / size[0], p[1] / size[1], VISIBLE) if (p := own.get(s)) else (0, 0, 0) for s in slots
    ]
    return [*_box(shape, size), *(number for triple in triples for number in triple)]


def _box(shape: Shape, size: Size) -> list[float]:
    left, top, width, height = shape.box_xywh
    return [*map(truediv, [left + width / 2, top + height / 2, width, height], size * 2)]


def _segment(shape: Shape, size: Size) -> list[float]:
    polygons = masks.to_polygons(shape.mark.mask) if shape.mark.mask else shape.polygons
    return [float(number) for number in np.divide(_joined(polygons), size).ravel()]


def _joined(polygons: list[Polygon]) -> Polygon:
    """One ring for all parts and holes, bridged by a line where they are nearest."""
    ring, *others = polygons
    for other in others:
        here, there = _nearest(ring, other)
        ring = [*ring[: here + 1], *other[there:], *other[: there + 1], *ring[here:]]
    return ring


def _nearest(ring: Polygon, other: Polygon) -> tuple[int, int]:
    distances, places = map(np.asarray, scipy.spatial.KDTree(other).query(np.array(ring)))
    return (here := int(distances.argmin())), int(places[here])
