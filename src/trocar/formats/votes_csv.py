"""Where each frame's label came from, as a table beside an export that has no place to say so."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from trocar.dataset import Record, provenance
from trocar.formats.table import write_table

_COLUMNS = ["item", "source", "votes", "state", "confidence", "tie"]


def votes_file(export: Path) -> Path:
    return export.with_suffix(".votes.csv")


def write_votes(path: Path, records: Sequence[Record]) -> None:
    rows = [{"item": record.image.as_posix()} | provenance(record) for record in records]
    cells = [[row.get(name) for name in _COLUMNS] for row in rows]
    write_table(path, pd.DataFrame(cells, columns=_COLUMNS, dtype=object))
