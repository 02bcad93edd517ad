"""The cells of a CSV file or a workbook as text, from the header down."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from trocar.errors import InputError
from trocar.formats.text import check_file, read_text

HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
MAX_UNPACKED_MB = 500
MAX_CELLS = 50_000_000

BARE_NA = "bare_na"
"""A key in a table's `attrs`: the file quotes its text but no NA, as R writes a missing value."""

HeaderScore = Callable[[Sequence[str]], tuple[int, ...]]
"""How much a row looks like the header."""

_ALL_QUOTED = re.compile(r'"[^"]*"(?:([,;\t| ])"[^"]*")+')


def read_cells(path: Path, score: HeaderScore) -> pd.DataFrame:
    """The first row with the best `score` and all below it, indexed by their numbers in the file.

    That row also names the columns.
    """
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a kind of spreadsheet that can't be read. Save it as .xlsx.")
    if path.suffix.lower() in (".sav", ".dta", ".rds", ".rdata"):
        raise InputError(f"{path} is a statistics program's own kind of file. Save it as CSV.")
    cells = (_read_sheet if path.suffix.lower() == ".xlsx" else _read_csv)(path, score)
    return cells if cells.empty else cells.set_axis(cells.iloc[0].str.strip().tolist(), axis=1)


def _read_csv(path: Path, score: HeaderScore) -> pd.DataFrame:
    text = read_text(path)
    if not text.strip():
        return pd.DataFrame()
    stream = io.StringIO(text, newline=None)
    lines = list(islice(stream, HEADER_WITHIN_ROWS))
    try:
        for separator in _separators(lines[0]):
            if _has_row_names(lines, separator):
                lines[0] = f'""{separator}{lines[0]}'
        above, separator = _find_header(lines, score)
        cells = pd.read_csv(
            io.StringIO("".join(lines[above:]) + stream.read()),
            sep=separator,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from None
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
    except pd.errors.ParserError as error:
        if not any(score(_split(lines[above], separator))):
            return pd.DataFrame()
        cause = str(error).strip().rpartition(": ")[2]
        raise InputError(
            f"{path} is not a regular table (counting from its header: {cause}). "
            f"Put quotes around any cell that contains {separator!r}, and end no row with one."
        ) from None
    cells.attrs[BARE_NA] = bool(_ALL_QUOTED.fullmatch(lines[above].strip())) and '"NA"' not in text
    return cells.set_axis(cells.index + above + 1)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator))


def _separators(line: str) -> str:
    """The separators that a line may have. A space counts only between quotes, as in R's files."""
    quoted = _ALL_QUOTED.fullmatch(line.strip())
    return quoted[1] if quoted else SEPARATORS


def _find_header(lines: Sequence[str], score: HeaderScore) -> tuple[int, str]:
    """The header's line number, from 0, and its separator."""
    tries = [(at, separator) for at, line in enumerate(lines) for separator in _separators(line)]
    return max(tries, key=lambda one: score(_split(lines[one[0]], one[1])))


def _has_row_names(lines: Sequence[str], separator: str) -> bool:
    """R's `write.table` starts each row with its name, for which the header has no cell."""
    header, *rows = [_split(line, separator) for line in lines if line.strip()] or [[]]
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return False
    names = [row[0] for row in rows]
    as_r_writes = _ALL_QUOTED.fullmatch(lines[0].strip()) or separator == "\t"
    return bool(as_r_writes) and len(set(names)) == len(names) and any(row[-1] for row in rows)


def _read_sheet(path: Path, score: HeaderScore) -> pd.DataFrame:
    """Only the first sheet is read."""
    import openpyxl

    check_file(path, max_mb=50)
    try:
        _check_unpacked_size(path)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            sheet: Any = workbook.worksheets[0]
            sheet.reset_dimensions()  # The size that a sheet states may be absent, or wrong.
            rows = _filled_cells(sheet.iter_rows(values_only=True), path)
    except InputError:
        raise
    except (zipfile.BadZipFile, LookupError, SyntaxError, ValueError):
        raise InputError(f"{path} is not an Excel workbook that can be opened.") from None
    if not rows:
        return pd.DataFrame()
    cells = pd.DataFrame(list(rows.values()), list(rows), dtype=str).sort_index(axis=1).fillna("")
    top = cells.head(HEADER_WITHIN_ROWS).to_numpy().tolist()
    return cells.iloc[top.index(max(top, key=score)) :]


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_MB * 2**20:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_MB} MB.")


def _filled_cells(rows: Iterable[Sequence[object]], path: Path) -> dict[int, dict[int, str]]:
    """Cells by row and column. A small file can span more empty ones than fit in memory."""
    filled, width = {}, 1
    for number, row in enumerate(rows, start=1):
        width = max(width, len(row))
        if number * width > MAX_CELLS:
            raise InputError(
                f"{path} spans more than the limit of {MAX_CELLS:,} cells: it reaches row "
                f"{number:,} and column {width:,}. Is there a stray cell far from the table? "
                "Delete its row and its column, or copy the table to a new workbook."
            )
        if cells := {at: _as_shown(value) for at, value in enumerate(row) if value is not None}:
            filled[number] = cells
    return filled


def _as_shown(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
