"""The one reader and writer of tables: CSV as people and spreadsheets save it, and `.xlsx`."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, cast

import pandas as pd

from trocar.errors import InputError
from trocar.formats.files import write_atomically
from trocar.formats.text import check_file, read_text
from trocar.protocol.fields import plain_name

HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
MAX_UNPACKED_MB = 500
MAX_CELLS = 50_000_000

Source = Path | pd.DataFrame
Columns = Mapping[str, Sequence[str]]
"""Our name for each column, and the headings under which a file may have it, best first.

A heading that ends in `*` stands for any that begins so.
"""


def _with_endings(*words: str) -> tuple[str, ...]:
    endings = ("", " id", " name", " number", " no", " nr", " code")
    return tuple(word + ending for word in words for ending in endings)


OPERATION_HEADINGS = _with_endings("procedure", "operation", "surgery", "case", "op", "patient")
"""Headings of a column that says which operation a row is from, best first."""
PROCEDURE_HEADINGS = (*OPERATION_HEADINGS, *_with_endings("video", "vid", "recording"))
"""The same, for a table in which a video can stand for its operation."""


class MissingColumnError(InputError):
    """No row near the top of a table has all the headings that are needed."""


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> pd.DataFrame:
    """Read the named columns as stripped text, indexed by row number as a spreadsheet shows it.

    The header is the first row that has every required column, whatever its separator, letter
    case or spacing. Rows above it, empty rows and repeats of it are passed over.
    """
    cells = _read_cells(path, required)
    places = _place_columns(list(cells.iloc[0]), {**required, **(optional or {})}, path)
    table = pd.DataFrame({name: _as_typed(cells.iloc[:, at]) for name, at in places.items()})
    table = table[(table != "").any(axis=1) & (table != table.iloc[0]).any(axis=1)]
    if table.empty:
        raise InputError(f"{path} has a header but no rows.")
    return table


def take_columns(
    source: Source, required: Columns, optional: Columns | None = None
) -> pd.DataFrame:
    """`read_table`, or the same columns of a table in memory, whose values keep their types."""
    if isinstance(source, Path):
        return read_table(source, required, optional)
    header = list(map(str, source.columns))
    _find_header([header], required, name_of(source))
    places = _place_columns(header, {**required, **(optional or {})}, name_of(source))
    return source.iloc[:, list(places.values())].set_axis(list(places), axis=1)


def columns_in(source: Source, required: Columns, optional: Columns) -> set[str]:
    """Which of the optional columns a table has, without parsing its rows."""
    header = _read_cells(source, required, rows=1).iloc[0] if isinstance(source, Path) else source
    return set(_find_columns(list(map(str, header)), optional))


def name_of(source: Source) -> str:
    """What to call a table at the start of a message."""
    return str(source) if isinstance(source, Path) else "The table"


def blank(column: "pd.Series[str]") -> "pd.Series[bool]":
    return column.isna() | (column == "")


def require_filled(table: pd.DataFrame, names: Iterable[str], source: Source) -> None:
    for name in names:
        if (empty := blank(table[name])).any():
            raise InputError(
                f"{name_of(source)}, row {empty.idxmax()}: the {name} is empty. "
                "Fill it in, or delete the row."
            )


def numbers(column: "pd.Series[str]", path: Path) -> "pd.Series[float]":
    """A column from `read_table` as finite numbers, with a decimal point or a decimal comma."""
    thousands = column.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    if thousands.any() and not (column.str.contains(",") & ~thousands).any():
        row = column[thousands].index[0]
        raise InputError(
            f"{path}, row {row}: the comma in {column.name} '{column[row]}' could mark decimals "
            "or thousands. Write it with a decimal point and no other mark."
        )
    values = pd.to_numeric(column.str.replace(",", "."), errors="coerce").astype(float)
    if (bad := ~(values.abs() < float("inf"))).any():
        row = column[bad].index[0]
        raise InputError(f"{path}, row {row}: {column.name} is '{column[row]}', not a number.")
    return values


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, as_csv(table).encode())


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""
    return table.map(_as_text).rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and re.match(r"[=@\t\r]|[-+](?![\d.]*$)", cell):
        return "'" + cell
    return cell


def _as_typed(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Without spaces around, and without the apostrophe that `as_csv` adds."""
    return cells.str.strip().str.replace(r"^'([-+=@])", r"\1", regex=True)


def _find_columns(row: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    """For each column that is there, every place in `row` that has its best heading."""
    headings = [plain_name(cell) for cell in row]
    places = {}
    for name, spellings in columns.items():
        for spelling in spellings:
            fits, plain = (
                str.startswith if spelling[-1:] == "*" else str.__eq__,
                plain_name(spelling),
            )
            if found := [at for at, text in enumerate(headings) if fits(text, plain)]:
                places[name] = found
                break
    return places


def _place_columns(header: Sequence[str], columns: Columns, source: Path | str) -> dict[str, int]:
    found = _find_columns(header, columns)
    for name, places in found.items():
        if len(places) > 1:
            headings = " or ".join(f"'{header[at]}'" for at in places)
            raise InputError(
                f"{source} has {len(places)} columns that could be the {name}: {headings}. "
                "Keep one, or name the one that you mean."
            )
    return {name: places[0] for name, places in found.items()}


def _find_header(rows: Sequence[Sequence[str]], required: Columns, source: Path | str) -> int:
    """The place in `rows` of the first that has every required column."""
    found = [_find_columns(row, required) for row in rows] or [{}]
    best = max(range(len(found)), key=lambda at: len(found[at]))
    if missing := [f"'{names[0]}'" for name, names in required.items() if name not in found[best]]:
        wanted = ", ".join(names[0] for names in required.values())
        raise MissingColumnError(
            f"{source} has no column {' or '.join(missing)}. It needs a header row with: {wanted}."
        )
    return best


def _read_cells(path: Path, required: Columns, rows: int | None = None) -> pd.DataFrame:
    """The file's cells from the header down: all of them, or at least `rows` rows."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a kind of spreadsheet that can't be read. Save it as .xlsx.")
    if path.suffix.lower() == ".xlsx":
        return _read_sheet(path, required, rows and rows + HEADER_WITHIN_ROWS)
    return _read_csv(path, required, rows)


def _read_csv(path: Path, required: Columns, rows: int | None) -> pd.DataFrame:
    stream = io.StringIO(read_text(path), newline=None)
    lines = list(islice(stream, HEADER_WITHIN_ROWS))
    tries = [(at, separator) for at in range(len(lines)) for separator in SEPARATORS]
    try:
        splits = [next(csv.reader([lines[at]], delimiter=separator)) for at, separator in tries]
        above, separator = tries[_find_header(splits, required, path)]
        stream.seek(sum(map(len, lines[:above])))
        cells = pd.read_csv(
            stream,
            sep=separator,
            header=None,
            nrows=rows,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from None
    except pd.errors.ParserError as error:
        cause = str(error).strip().rpartition(": ")[2]
        raise InputError(
            f"{path} is not a regular table (counting from its header: {cause}). "
            f"Put quotes around any cell that contains {separator!r}, and end no row with one."
        ) from None
    return cells.set_axis(cells.index + above + 1)


def _read_sheet(path: Path, required: Columns, rows: int | None) -> pd.DataFrame:
    """Only the first sheet is read. A small file can stand for more cells than fit in memory."""
    check_file(path, max_mb=50)
    try:
        _check_unpacked_size(path)
        with pd.ExcelFile(path, engine="openpyxl") as workbook:
            _check_extent(workbook, path)
            cells = pd.read_excel(workbook, header=None, nrows=rows, dtype=str, na_filter=False)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError):
        raise InputError(f"{path} is not an Excel workbook that can be opened.") from None
    above = _find_header(cells.head(HEADER_WITHIN_ROWS).to_numpy().tolist(), required, path)
    return cells.set_axis(cells.index + 1).iloc[above:]


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_MB * 2**20:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_MB} MB.")


def _check_extent(workbook: pd.ExcelFile, path: Path) -> None:
    sheet = cast(Any, workbook.book).worksheets[0]
    if (sheet.max_row or 0) * (sheet.max_column or 0) > MAX_CELLS:
        raise InputError(
            f"{path} spans more than the limit of {MAX_CELLS:,} cells. Is there a stray one far "
            "from the table? Delete it, or save the sheet as CSV."
        )
