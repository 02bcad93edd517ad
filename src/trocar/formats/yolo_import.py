"""Reading YOLO pose data sets, as Trocar, Ultralytics, Roboflow and CVAT lay them out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from trocar.dataset import Mark, Record, Size
from trocar.errors import InputError
from trocar.formats.dialect import ABSENT, VISIBLE, Dialect, NoMark, check_flags, unnamed
from trocar.formats.documents import read_json, read_yaml
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.image_finder import ImageFinder
from trocar.formats.images import read_image
from trocar.formats.text import read_text
from trocar.formats.yolo import facts_file, mirrored_slots, slots_of
from trocar.formats.yolo_folders import labels_by_image
from trocar.progress import track
from trocar.protocol import Protocol

_Places = str | list[str] | None


class _Data(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    names: dict[int, str] | list[str]
    kpt_shape: tuple[Annotated[int, Field(ge=0, le=1000)], Literal[2, 3]]
    kpt_names: dict[str, list[str]] = {}
    flip_idx: list[int] | None = None
    path: str | None = None
    train: _Places = None
    val: _Places = None
    valid: _Places = None
    validation: _Places = None
    test: _Places = None

    @property
    def classes(self) -> dict[int, str]:
        return self.names if isinstance(self.names, dict) else dict(enumerate(self.names))

    @property
    def places(self) -> list[str]:
        """The folders of images, and the files that list images."""
        given = self.train, self.val, self.valid, self.validation, self.test
        return [p for each in given if each for p in ([each] if isinstance(each, str) else each)]


class _Facts(FrameFacts):
    without_keypoints: tuple[str, ...] = ()


class _Line(NamedTuple):
    where: str
    number: int
    has_box: bool
    triples: list[list[float]]


def read_yolo_pose(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """Each image, with its labels as the reference. An empty label file says "no instrument"."""
    data = read_yaml(path, _Data, "the data.yaml of a YOLO pose data set")
    names = {at: _keypoint_names(data, at, dialect.protocol, path) for at in data.classes}
    exported = _exported_facts(path)
    pairs = labels_by_image(path, data.path or "", data.places, ImageFinder(path, images))
    sizes = {image: read_image(image).size for image in track(pairs, "Reading images")}
    lines = {image: list(_lines(file, data, sizes[image])) for image, file in pairs.items()}
    check_flags((t[2] for own in lines.values() for line in own for t in line.triples), path)
    records = []
    for image, file in pairs.items():
        found = [_read_mark(n, data, names[n.number], dialect) for n in lines[image]]
        facts = exported.get(image.name) if file.is_file() else None
        for name in facts.without_keypoints if facts else ():
            instrument = dialect.instrument(name, str(facts_file(path)))
            found.append(instrument if isinstance(instrument, NoMark) else Mark(instrument.id))
        found = found or [NoMark.SAYS_NONE] * file.is_file()
        facts = facts or _Facts()
        where = str(image) if file.is_file() else f"{image}, for which there is no {file},"
        records.append(facts.record(image, sizes[image], dialect.reference(found, facts, where)))
    return records


def _exported_facts(path: Path) -> dict[str, _Facts]:
    """By the name of the image, which may have been moved to another split."""
    if not facts_file(path).is_file():
        return {}
    return read_json(facts_file(path), dict[str, _Facts], "a list of exported frames")


def _keypoint_names(data: _Data, number: int, protocol: Protocol, path: Path) -> list[str]:
    """With no names, only this study's own list of slots is known: by its length and its twins."""
    count, slots = data.kpt_shape[0], slots_of(protocol)
    if names := data.kpt_names.get(str(number)) or data.kpt_names.get(data.classes[number]):
        if len(names) > count:
            raise InputError(f"{path} has more names in kpt_names than points in kpt_shape.")
        return names + unnamed(count)[len(names) :]
    if count == len(slots) and data.flip_idx in (None, [*range(count)], mirrored_slots(slots)):
        return [name for name, _ in slots]
    return unnamed(count)


def _lines(file: Path, data: _Data, size: Size) -> Iterator[_Line]:
    """A last number beyond the key points is CVAT's id of a track."""
    count, width = data.kpt_shape
    text = read_text(file, max_mb=1) if file.is_file() else ""
    for at, cells in enumerate(map(str.split, text.splitlines()), start=1):
        if not cells:
            continue
        if len(cells) == 6 + count * width and cells[-1].isdigit():
            cells.pop()
        try:
            numbers = np.array(cells, float)
            points = numbers[5:].reshape(count, width)
            if numbers[0] not in data.classes or not np.isfinite(numbers).all():
                raise ValueError
        except ValueError:
            raise InputError(
                f"{file}, line {at}: expected a class from data.yaml, a box, and {count} key "
                f"points of {width} numbers each."
            ) from None
        xy = (points[:, :2] * size).round(2)
        is_placed = (xy >= 0).all(axis=1) & xy.any(axis=1)
        flags = points[:, 2] if width == 3 else np.where(is_placed, VISIBLE, ABSENT)
        triples = np.column_stack([xy, flags]).tolist()
        yield _Line(f"{file}, line {at}", int(numbers[0]), bool(numbers[3:5].prod()), triples)


def _read_mark(line: _Line, data: _Data, names: list[str], dialect: Dialect) -> Mark | NoMark:
    instrument = dialect.instrument(data.classes[line.number], line.where)
    if isinstance(instrument, NoMark):
        return instrument
    return dialect.flagged_mark(instrument, names, line.triples, line.has_box, line.where)
