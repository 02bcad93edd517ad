"""The label files of CholecT50 (Nwoye et al.): each frame's phase, instruments and their boxes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from trocar.dataset import Mark, Record, Size, procedure_key
from trocar.errors import InputError, Remedy
from trocar.formats.dialect import Dialect, Named, NoMark
from trocar.formats.documents import read_json
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.images import images_under, read_image
from trocar.formats.regions import Region, mark_from
from trocar.progress import track

ABSENT = -1
_MOST_FRACTION = 1.5
"""A box may overhang the picture a little."""


class _Row(NamedTuple):
    """One action. A box is in fractions of the picture."""

    triplet: int
    instrument: int
    score: float
    left: float
    top: float
    width: float
    height: float
    verb: int
    target: int
    target_score: float
    target_left: float
    target_top: float
    target_width: float
    target_height: float
    phase: int


class _Names(BaseModel):
    instrument: dict[int, str]
    phase: dict[int, str]


class _File(BaseModel, allow_inf_nan=False):
    fps: Annotated[float, Field(gt=0)]
    categories: _Names
    annotations: dict[int, list[_Row]]


def is_cholect50(folder: Path) -> bool:
    return (folder / "labels").is_dir() and (folder / "videos").is_dir()


def read_cholect50(folder: Path) -> list[Record]:
    """The data set as it is published: `labels/VID01.json`, and `videos/VID01/000000.png`."""
    frames = [
        Record(image, procedure=image.parent.name, index=int(image.stem))
        for image in images_under(folder / "videos")
        if image.stem.isdecimal()
    ]
    return with_labels(frames, folder / "labels")


def cholect50_labels(path: Path) -> list[Path]:
    """The label files at `path`, which is the data set's folder, its `labels`, or one file."""
    if path.is_file():
        with path.open("rb") as file:
            return [path] * bool(re.search(rb'"triplet"\s*:\s*{', file.read(2**16)))
    folder = path / "labels" if is_cholect50(path) else path
    return [file for file in sorted(folder.glob("*.json")) if cholect50_labels(file)]


def cholect50_classes(path: Path) -> list[Named]:
    found = []
    for file in map(_read, cholect50_labels(path)):
        names = file.categories.instrument
        rows = (row for own in file.annotations.values() for row in own if row.instrument in names)
        found += [Named(name, is_used=False) for name in names.values()]
        found += [Named(names[row.instrument], "box" if row.width > 0 else None) for row in rows]
    return found


def import_cholect50(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """Each labelled frame, with one mark for each instrument, even if that has two actions."""
    dialect.require(cholect50_classes(path), path)
    records = []
    for labels in cholect50_labels(path):
        file, folder = _read(labels), images or labels.parent.parent / "videos"
        own = folder / labels.stem if (folder / labels.stem).is_dir() else folder
        found = {
            int(i.stem): i for i in images_under(own) if i.stem.isdecimal() and i.parent == own
        }
        for index in track(sorted(file.annotations), f"Reading {labels.name}"):
            where = f"{labels}, frame {index}"
            if index not in found:
                raise InputError(
                    f"{where} has no image in {own}.",
                    Remedy("Name the folder of images", argument="images"),
                )
            record = _labelled(
                Record(found[index], procedure=labels.stem, index=index), file, where
            )
            marks = [_as_box(mark, record.size, dialect, where) for mark in _distinct(record)]
            reference = dialect.reference(marks or [NoMark.SAYS_NONE], FrameFacts(), where)
            dialect.left_out["Verbs and targets of actions"] += len(record.reference or ())
            records.append(replace(record, reference=reference))
    return records


def with_labels(records: Sequence[Record], labels: Path) -> list[Record]:
    """Add a phase, a time and a reference to each record that the folder `labels` knows.

    A file is found by the record's procedure, and a frame by its index. A mark's points are two
    corners of its box.
    """
    if not labels.is_dir():
        raise InputError(f"{labels} is not a folder. Name the one with CholecT50's label files.")
    procedures = {procedure_key(record.procedure) for record in records if record.procedure}
    files = {
        procedure_key(path.stem): _read(path)
        for path in labels.glob("*.json")
        if procedure_key(path.stem) in procedures
    }
    labelled = []
    for record in track(records, "Reading labels"):
        file = files.get(procedure_key(record.procedure or ""))
        where = f"{labels / f'{record.procedure}.json'}, frame {record.index}"
        labelled.append(_labelled(record, file, where) if file else record)
    if labelled == list(records):
        raise InputError(
            f"{labels} has labels for none of the images. Each needs a `procedure` that names a "
            "file there, such as VID01, and a `frame` that the file lists."
        )
    return labelled


def _read(path: Path) -> _File:
    return read_json(path, _File, "a CholecT50 label file")


def _distinct(record: Record) -> list[Mark]:
    return list({repr(mark): mark for mark in record.reference or ()}.values())


def _as_box(mark: Mark, size: Size, dialect: Dialect, where: str) -> Mark | NoMark:
    if isinstance(instrument := dialect.instrument(mark.instrument, where), NoMark):
        return instrument
    first, last = mark.points.get("top_left"), mark.points.get("bottom_right")
    return mark_from(instrument, Region(first and last and (*first, *last)), size, dialect, where)


def _labelled(record: Record, file: _File, where: str) -> Record:
    if record.index is None or (rows := file.annotations.get(record.index)) is None:
        return record
    if any(max(row.left, row.top, row.width, row.height) > _MOST_FRACTION for row in rows):
        raise InputError(f"{where}: a box must be in fractions of the picture, not in pixels.")
    for row in rows:
        names = file.categories
        for number, known in ((row.instrument, names.instrument), (row.phase, names.phase)):
            if number not in (ABSENT, *known):
                raise InputError(f"{where}: its categories have no instrument or phase {number}.")
    width, height = size = read_image(record.image).size

    def mark(row: _Row) -> Mark:
        corners = {
            "top_left": (row.left * width, row.top * height),
            "bottom_right": ((row.left + row.width) * width, (row.top + row.height) * height),
        }
        return Mark(file.categories.instrument[row.instrument], corners if row.width > 0 else {})

    phases = [file.categories.phase[row.phase] for row in rows if row.phase != ABSENT]
    return replace(
        record,
        size=size,
        time_s=record.index / file.fps,
        phase=phases[0] if phases else record.phase,
        reference=tuple(mark(row) for row in rows if row.instrument != ABSENT),
    )
