"""Writing marks as CSV, with a row for each key point, box or mask."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from trocar.dataset import (
    NO_INSTRUMENT,
    Marks,
    Record,
    category,
    provenance,
)
from trocar.formats.table import write_rows
from trocar.questions.marks import SHAPE_COLUMNS, shape_cells

Row = dict[str, object]

_FRAME = ["item", "procedure", "phase", "index", "time_s", "split"]
_MARK = ["label", "mark", "instrument", "keypoint", "x", "y"]
STUDY_CELL = "study-[0-9a-f]+"
_PSEUDONYM = re.compile(rf"((?:worker|student|panelist|expert|owner)-\d+)(?: of ({STUDY_CELL}))?")


class Pseudonym(NamedTuple):
    """A worker's pseudonym, and the `study` that gave it, or "" if the table did not say."""

    pseudonym: str
    study: str


def write_marks(path: Path, records: Sequence[Record]) -> None:
    """Each record's best marks, and how sure a consensus is of them."""
    rows = []
    for record in records:
        if record.marks is not None:
            merged = record.consensus if record.reference is None else None
            spreads_px, origin = merged.spreads_px if merged else (), provenance(record)
            rows += [row | origin for row in _rows(record, record.marks, spreads_px)]
    certainty = ["spread_px", "confidence", "tie", "votes", "state"]
    _write(path, rows, [*_FRAME, "source", *_MARK, *certainty])


def write_annotations(path: Path, records: Sequence[Record]) -> None:
    """Each worker's own marks."""
    rows = [
        row
        | {"worker": annotation.worker, "votes": record.votes, "state": record.outcome}
        | {"study": record.study and study_cell(record.study)}
        for record in records
        for annotation in record.annotations
        for row in _rows(record, annotation.marks)
    ]
    _write(path, rows, [*_FRAME, "worker", *_MARK, "votes", "state", "study"])


def study_cell(tag: str) -> str:
    """A bare tag may look like a number, which a spreadsheet would rewrite."""
    return f"study-{tag}"


def pseudonym_in(name: str) -> Pseudonym | None:
    found = _PSEUDONYM.fullmatch(name.casefold())
    return Pseudonym(*found.groups("")) if found else None


def _rows(
    record: Record, marks: Marks, spreads_px: Sequence[Mapping[str, float]] = ()
) -> Iterator[Row]:
    values = (record.image.as_posix(), record.procedure, record.phase, record.index, record.time_s)
    frame: Row = {
        **dict(zip(_FRAME, (*values, record.split), strict=True)),
        "label": category(marks),
    }
    if not marks:
        yield frame | {"instrument": NO_INSTRUMENT}
    for at, mark in enumerate(marks):
        named = frame | {"mark": at + 1, "instrument": mark.instrument}
        if not mark.points or mark.mask:
            yield named | shape_cells(mark)
        for keypoint, point in mark.points.items():
            x, y = point or (None, None)
            spread_px = spreads_px[at].get(keypoint) if spreads_px else None
            yield named | {"keypoint": keypoint, "x": x, "y": y, "spread_px": spread_px}


def _write(path: Path, rows: list[Row], columns: list[str]) -> None:
    columns += [name for name in SHAPE_COLUMNS if any(name in row for row in rows)]
    write_rows(path, ({name: _cell(value) for name, value in row.items()} for row in rows), columns)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 3)
    return str(value) if isinstance(value, int) else value
