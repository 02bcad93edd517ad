"""Where each frame's label came from, as a table beside an export that has no place to say so."""

from collections.abc import Sequence
from pathlib import Path

from trocar.dataset import Record, provenance
from trocar.formats.table import write_rows

_COLUMNS = ["item", "source", "votes", "state", "confidence", "tie"]


def votes_file(export: Path) -> Path:
    return export.with_suffix(".votes.csv")


def write_votes(path: Path, records: Sequence[Record]) -> None:
    rows = [{"item": record.image.as_posix()} | provenance(record) for record in records]
    write_rows(path, rows, _COLUMNS)
