"""Marks as CSV, with a row for each key point."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from trocar.dataset import NO_INSTRUMENT, Marks, Record, category
from trocar.formats.table import write_table

Row = dict[str, object]

_FRAME = ["item", "procedure", "phase", "index", "time_s"]
_MARK = ["label", "mark", "instrument", "keypoint", "x", "y"]


def write_marks(path: Path, records: Sequence[Record]) -> None:
    """Each record's best marks, and how sure a consensus is of them."""
    rows = []
    for record in records:
        if record.reference is not None:
            rows += [row | {"source": "reference"} for row in _rows(record, record.reference)]
        elif found := record.consensus:
            certainty = {"source": "consensus", "confidence": found.confidence, "tie": found.tie}
            rows += [row | certainty for row in _rows(record, found.marks, found.spreads_px)]
    _write(path, rows, [*_FRAME, "source", *_MARK, "spread_px", "confidence", "tie"])


def write_annotations(path: Path, records: Sequence[Record]) -> None:
    """Each worker's own marks."""
    rows = [
        row | {"worker": annotation.worker}
        for record in records
        for annotation in record.annotations
        for row in _rows(record, annotation.marks)
    ]
    _write(path, rows, [*_FRAME, "worker", *_MARK])


def _rows(
    record: Record, marks: Marks, spreads_px: Sequence[Mapping[str, float]] = ()
) -> Iterator[Row]:
    values = (record.image.as_posix(), record.procedure, record.phase, record.index, record.time_s)
    frame: Row = {**dict(zip(_FRAME, values, strict=True)), "label": category(marks)}
    if not marks:
        yield frame | {"instrument": NO_INSTRUMENT}
    for at, mark in enumerate(marks):
        named = frame | {"mark": at + 1, "instrument": mark.instrument}
        if not mark.points:
            yield named
        for keypoint, point in mark.points.items():
            x, y = point or (None, None)
            spread_px = spreads_px[at].get(keypoint) if spreads_px else None
            yield named | {"keypoint": keypoint, "x": x, "y": y, "spread_px": spread_px}


def _write(path: Path, rows: list[Row], columns: list[str]) -> None:
    # Columns of objects keep whole numbers whole where a cell is empty.
    cells = [[_cell(row.get(column)) for column in columns] for row in rows]
    write_table(path, pd.DataFrame(cells, columns=columns, dtype=object))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 3)
    return str(value) if isinstance(value, int) else value
