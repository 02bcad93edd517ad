"""Ultralytics YOLO, for pose and for segmentation: `data.yaml`, and a text file for each image.

YOLO has one list of key points and one `flip_idx` for all classes, while each instrument has its
own points. So the list has a slot for every key point of the protocol. Instruments share a slot
where the point and its twin have the same ids, and leave the slots of others empty.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from scipy.spatial.distance import cdist

from trocar.crowd.twins import left_first
from trocar.dataset import Mark, Polygon, Record, Size
from trocar.errors import InputError
from trocar.formats.documents import read_yaml, write_yaml
from trocar.formats.files import write_atomically
from trocar.formats.images import images_under, read_image
from trocar.formats.shapes import Shape, shapes
from trocar.formats.skeletons import describe, instrument_called
from trocar.formats.text import read_text
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument

VISIBLE = 2

_Slot = tuple[str, str | None]
"""The id of a key point, and of its twin."""


class _Data(BaseModel):
    names: dict[int, str] | list[str]
    kpt_shape: tuple[int, int]
    kpt_names: dict[int, list[str]] = {}


def image_folder(record: Record) -> Path:
    """Where YOLO wants a record's image. Its labels are in the same place under `labels`."""
    return Path("images", record.split or "train")


def read_yolo_pose(path: Path, protocol: Protocol) -> list[Record]:
    """Each image under `images` beside `path`, with its labels as the reference."""
    data, slots = read_yaml(path, _Data, "the data.yaml of a YOLO pose data set"), _slots(protocol)
    ours = [name for name, _ in slots]
    if data.kpt_shape != (len(slots), 3) or any(n != ours for n in data.kpt_names.values()):
        raise InputError(
            f"{path} has other key points than this study, whose kpt_shape is [{len(slots)}, 3] "
            f"for: {', '.join(ours)}."
        )
    names = data.names if isinstance(data.names, dict) else dict(enumerate(data.names))
    classes = {at: instrument_called(name, protocol, str(path)) for at, name in names.items()}
    if missing := [name for name in ("images", "labels") if not (path.parent / name).is_dir()]:
        raise InputError(f"{path} has no folder '{missing[0]}' beside it. Put it there.")
    records = []
    for image in images_under(path.parent / "images"):
        labels, size = (
            path.parent / _labels_of(image.relative_to(path.parent)),
            read_image(image).size,
        )
        lines = read_text(labels, max_mb=1).splitlines() if labels.exists() else []
        marks = [
            _read_mark(line, classes, slots, size, f"{labels}, line {number}")
            for number, line in enumerate(lines, start=1)
            if line.strip()
        ]
        records.append(Record(image, size, reference=tuple(marks)))
    return records


def write_yolo_pose(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Boxes and key points. Each image's path must be relative, and in its `image_folder`."""
    slots = _slots(protocol)
    _write(
        path,
        records,
        protocol,
        protocol.taught,
        lambda shape, size: _pose(shape, size, slots),
        kpt_shape=[len(slots), 3],
        flip_idx=[slots.index((twin, name) if twin else (name, None)) for name, twin in slots],
        kpt_names={at: [name for name, _ in slots] for at in range(len(protocol.taught))},
    )


def write_yolo_segments(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Outlines, one to a line."""
    classes = [instrument for instrument in protocol.instruments if instrument.outline]
    _write(path, records, protocol, classes, _segment)


def forget_caches(path: Path) -> None:
    """Ultralytics trusts its cache while the label files keep their sizes, as new ones may."""
    for cache in path.parent.glob("labels/*.cache"):
        cache.unlink()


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


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*.txt")}


def _slots(protocol: Protocol) -> list[_Slot]:
    return list(dict.fromkeys((k.id, k.twin) for i in protocol.instruments for k in i.keypoints))


def _labels_of(image: Path) -> Path:
    return Path("labels", *image.parts[1:]).with_suffix(".txt")


def _read_mark(
    line: str, classes: dict[int, Instrument], slots: list[_Slot], size: Size, where: str
) -> Mark:
    try:
        number, *cells = line.split()
        instrument = classes[int(number)]
        triples = np.array(cells[4:], float).reshape(len(slots), 3) * (*size, 1)
    except (KeyError, ValueError):
        raise InputError(
            f"{where}: expected a class from data.yaml, a box, and {len(slots)} key points of "
            "three numbers each."
        ) from None
    points = {
        slot: (x, y) if flag == VISIBLE else None
        for slot, (x, y, flag) in zip(slots, triples.round(2).tolist(), strict=True)
    }
    return Mark(instrument.id, {k.id: points[k.id, k.twin] for k in instrument.keypoints})


def _write(
    path: Path,
    records: Sequence[Record],
    protocol: Protocol,
    classes: Sequence[Instrument],
    numbers: Callable[[Shape, Size], Iterable[float]],
    **settings: object,
) -> None:
    for record in records:
        rows = [
            [classes.index(shape.instrument), *numbers(shape, record.size)]
            for shape in shapes(record, protocol)
            if shape.instrument in classes
        ]
        text = "".join(" ".join(f"{round(n, 6):g}" for n in row) + "\n" for row in rows)
        write_atomically(path.parent / _labels_of(record.image), text.encode())
    folders = {folder.name: folder.as_posix() for folder in map(image_folder, records)}
    # YOLO insists on both keys. With no `path`, folders are relative to this file, so it can move.
    required = dict.fromkeys(["train", "val"])
    names = {at: instrument.id for at, instrument in enumerate(classes)}
    write_yaml(
        path, {"description": describe(protocol), **required, **folders, "names": names, **settings}
    )


def _pose(shape: Shape, size: Size, slots: list[_Slot]) -> list[float]:
    """Twins go left first, since `flip_idx` is right only for an order that a mirror reverses."""
    (left, top, width, height), points = shape.box_xywh, shape.mark.points
    sources = left_first(points, shape.instrument)
    box = np.divide([left + width / 2, top + height / 2, width, height], size * 2)
    own = {(k.id, k.twin): points[sources[k.id]] for k in shape.instrument.keypoints}
    triples = [(*np.divide(p, size), VISIBLE) if (p := own.get(s)) else (0, 0, 0) for s in slots]
    return [*box, *(number for triple in triples for number in triple)]


def _segment(shape: Shape, size: Size) -> list[float]:
    return [float(number) for number in np.divide(_joined(shape.polygons), size).ravel()]


def _joined(polygons: list[Polygon]) -> Polygon:
    """One ring for all parts, such as two arms, bridged by a line where they are nearest."""
    ring, *others = polygons
    for other in others:
        here, there = divmod(int(cdist(ring, other).argmin()), len(other))
        ring = [*ring[: here + 1], *other[there:], *other[: there + 1], *ring[here:]]
    return ring
