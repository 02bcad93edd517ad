"""Reading YOLO data sets, as Trocar, Ultralytics, Roboflow and CVAT lay them out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from trocar.dataset import Box, Mark, Record, Size
from trocar.errors import InputError, Remedy
from trocar.formats.dialect import ABSENT, VISIBLE, Dialect, Named, NoMark, check_flags, unnamed
from trocar.formats.documents import read_yaml
from trocar.formats.frame_facts import FrameFacts, facts_file, read_facts
from trocar.formats.image_finder import ImageFinder
from trocar.formats.images import read_image
from trocar.formats.regions import Region, beside, drawn_mark, origin_in
from trocar.formats.text import read_text
from trocar.formats.yolo import mirrored_slots, slots_of
from trocar.formats.yolo_folders import labels_by_image
from trocar.progress import track
from trocar.protocol import Protocol

NAME_LISTS = "classes.txt", "obj.names"
"""Darknet and LabelImg have one of these, with a class on each line, in place of `data.yaml`."""

_Places = str | list[str] | None


class _Data(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    names: dict[int, str] | list[str]
    kpt_shape: tuple[Annotated[int, Field(ge=0, le=1000)], Literal[2, 3]] = (0, 3)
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
    mask_origins: tuple[str, ...] = ()


class _Line(NamedTuple):
    where: str
    number: int
    region: Region
    triples: list[list[float]]
    score: float = 1


def read_yolo(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """Each image, with its labels as the reference. An empty label file says "no instrument"."""
    data, exported = _read_data(path), read_facts(path, _Facts)
    names = {at: _keypoint_names(data, at, dialect.protocol, path) for at in data.classes}
    pairs = labels_by_image(path, data.path or "", data.places, ImageFinder(path, images))
    sizes = {image: read_image(image).size for image in track(pairs, "Reading images")}
    lines = {image: list(_lines(file, data, sizes[image])) for image, file in pairs.items()}
    dialect.require(_classes(data, (line for own in lines.values() for line in own)), path)
    check_flags((t[2] for own in lines.values() for line in own for t in line.triples), path)
    records = []
    for image, file in pairs.items():
        facts = (exported.get(image.name) if file.is_file() else None) or _Facts()
        own = _with_origins(lines[image], facts)
        found = [_read_mark(n, data, names[n.number], sizes[image], dialect) for n in own]
        for name in facts.without_keypoints:
            instrument = dialect.instrument(name, str(facts_file(path)))
            found.append(instrument if isinstance(instrument, NoMark) else Mark(instrument.id))
        found = found or [NoMark.SAYS_NONE] * file.is_file()
        where = str(image) if file.is_file() else f"{image}, for which there is no {file},"
        records.append(facts.record(image, sizes[image], dialect.reference(found, facts, where)))
    return records


def yolo_classes(path: Path, images: Path | None = None) -> list[Named]:
    data = _read_data(path)
    pairs = labels_by_image(path, data.path or "", data.places, ImageFinder(path, images))
    lines = (line for file in pairs.values() for line in _lines(file, data, (1000, 1000)))
    return list(_classes(data, lines))


def _read_data(path: Path) -> _Data:
    if path.name.lower() in NAME_LISTS:
        return _Data(names=read_text(path, max_mb=1).strip().splitlines(), train=".")
    return read_yaml(path, _Data, "the data.yaml of a YOLO data set")


def _classes(data: _Data, lines: Iterable[_Line]) -> Iterator[Named]:
    yield from (Named(name, is_used=False) for name in data.classes.values())
    for line in lines:
        name = data.classes[line.number]
        points = _given_names(data, line.number) or unnamed(len(line.triples))
        pairs = zip(points, line.triples, strict=False)
        placed = tuple(point for point, (*_, flag) in pairs if flag != ABSENT)
        yield Named(name, "keypoints" if placed else line.region.shape, placed)


def _with_origins(lines: list[_Line], facts: _Facts) -> list[_Line]:
    """Add the masks' origins from an export, unless somebody has added or deleted a line."""
    if len(lines) != len(facts.mask_origins):
        return lines
    return [
        line._replace(region=replace(line.region, origin=origin_in(said)))
        for line, said in zip(lines, facts.mask_origins, strict=True)
    ]


def _given_names(data: _Data, number: int) -> list[str] | None:
    return data.kpt_names.get(str(number)) or data.kpt_names.get(data.classes[number])


def _keypoint_names(data: _Data, number: int, protocol: Protocol, path: Path) -> list[str]:
    """A class's key points. Unnamed ones are recognised only if they fit this study's slots."""
    count, slots = data.kpt_shape[0], slots_of(protocol)
    if names := _given_names(data, number):
        if len(names) > count:
            raise InputError(f"{path} has more names in kpt_names than points in kpt_shape.")
        return names + unnamed(count)[len(names) :]
    if count == len(slots) and data.flip_idx in (None, [*range(count)], mirrored_slots(slots)):
        return [name for name, _ in slots]
    return unnamed(count)


def _lines(file: Path, data: _Data, size: Size) -> Iterator[_Line]:
    count, width = data.kpt_shape
    text = read_text(file, max_mb=16) if file.is_file() else ""
    for at, cells in enumerate(map(str.split, text.splitlines()), start=1):
        where = f"{file}, line {at}"
        try:
            if cells:
                yield _line(cells, data, size, where)
        except ValueError:
            rest = f"a box, and {count} key points of {width} numbers each"
            if not count:
                rest = "and a box or outline in fractions of the image. Key points need 'kpt_shape'"
            raise InputError(f"{where}: expected a class from data.yaml, {rest}.") from None


def _line(cells: list[str], data: _Data, size: Size, where: str) -> _Line:
    """Parse a line. An extra last number is CVAT's track id if whole, or else a model's score."""
    (count, width), score = data.kpt_shape, 1.0
    if len(cells) == 6 + count * width if count else len(cells) % 2 == 0 and len(cells) > 5:
        score = 1 if (last := cells.pop()).isdigit() else float(last)
    number, *_ = numbers = np.array(cells, float)
    if number not in data.classes or not np.isfinite(numbers).all() or len(numbers) < 5:
        raise ValueError
    if not count and (np.abs(numbers[1:]) > 2).any():
        raise ValueError
    if not count and len(numbers) > 5:
        corners = (numbers[1:].reshape(-1, 2) * size).round(2).tolist()
        return _Line(where, int(number), Region(polygons=[[(x, y) for x, y in corners]]), [], score)
    points = numbers[5:].reshape(count, width)
    xy = (points[:, :2] * size).round(2)
    is_placed = (xy >= 0).all(axis=1) & xy.any(axis=1)
    flags = points[:, 2] if width == 3 else np.where(is_placed, VISIBLE, ABSENT)
    triples = np.column_stack([xy, flags]).tolist()
    return _Line(where, int(number), Region(_box(numbers[1:5].tolist(), size)), triples, score)


def _box(middle_and_sides: list[float], size: Size) -> Box:
    middle, sides = np.reshape(middle_and_sides, (2, 2)) * size
    left, top, right, bottom = np.round([*middle - sides / 2, *middle + sides / 2], 2).tolist()
    return left, top, right, bottom


def _read_mark(
    line: _Line, data: _Data, names: list[str], size: Size, dialect: Dialect
) -> Mark | NoMark:
    if line.score < 1 and not dialect.proposals:
        raise InputError(
            f"{line.where} ends with a score of {line.score:g}, as a model's prediction does.",
            Remedy("Have workers correct such labels", argument="proposals"),
        )
    if isinstance(instrument := dialect.instrument(data.classes[line.number], line.where), NoMark):
        return instrument
    if instrument.is_drawn:
        for name, (*_, flag) in zip(names, line.triples, strict=True):
            if flag != ABSENT:
                dialect.pass_over(name, instrument, line.where)
        return drawn_mark(instrument, line.region, size, dialect, line.where)
    left, top, right, bottom = line.region.box or (0, 0, 1, 1)
    has_box = left != right and top != bottom
    mark = dialect.flagged_mark(instrument, names, line.triples, has_box, line.where)
    return beside(mark, instrument, line.region, size, dialect, line.where)
