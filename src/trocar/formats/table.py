"""The one reader and writer of tables: CSV as people and spreadsheets save it, and `.xlsx`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from trocar.errors import InputError
from trocar.formats.cells import HeaderScore, read_cells
from trocar.formats.files import write_atomically
from trocar.protocol.fields import plain_name

SPREADSHEET_ERRORS = ("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NV")
NO_VALUE = "|".join(map(re.escape, ("", ".", "NaN", "<NA>", *SPREADSHEET_ERRORS)))
"""What programs write where they have no value, and nobody would choose as a label."""
MAYBE_NO_VALUE = "n/?a|n[.]a[.]?|null|missing|[-\N{EN DASH}\N{EM DASH}?]+"
"""What marks a missing value among numbers, but among words could be a label."""

Source = Path | pd.DataFrame
Columns = Mapping[str, Sequence[str]]
"""Our name for each column, and the headings under which a file may have it, best first.

A heading that ends in `*` stands for any that begins so.
"""


def with_endings(*words: str) -> tuple[str, ...]:
    """Each word as a heading: alone, and followed by "id", "name" and the like."""
    endings = ("", " id", " name", " number", " no", " nr", " code")
    return tuple(word + ending for word in words for ending in endings)


OPERATION_HEADINGS = with_endings("procedure", "operation", "surgery", "case", "op", "patient")
"""Headings of a column that says which operation a row is from, best first."""
PROCEDURE_HEADINGS = (*OPERATION_HEADINGS, *with_endings("video", "vid", "recording"))
"""The same, for a table in which a video can stand for its operation."""


class MissingColumnError(InputError):
    """No row near the top of a table has all the headings that are needed."""


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> pd.DataFrame:
    """Read the named columns as stripped text, indexed by row number as a spreadsheet shows it.

    The header is the first row that has every required column, whatever its separator, letter
    case or spacing. Rows above it, empty rows and repeats of it are passed over.
    """
    cells = read_cells(path, lambda row: (len(find_columns(row, required)),))
    return _rows_of(pick_columns(cells, required, optional or {}, path), path)


def read_whole_table(source: Source, score: HeaderScore) -> pd.DataFrame:
    """Every column under its own heading. The header is the first row with the best `score`.

    A table in memory keeps its values' types.
    """
    if not isinstance(source, Path):
        return source.rename(columns=str)
    cells = read_cells(source, score)
    return cells if cells.empty else _rows_of(cells, source)


def pick_columns(
    table: pd.DataFrame, required: Columns, optional: Columns, source: Source
) -> pd.DataFrame:
    """The named columns of a table that has its own headings, under our names."""
    header = list(table.columns)
    found = find_columns(header, {**required, **optional})
    if missing := [f"'{names[0]}'" for name, names in required.items() if name not in found]:
        wanted = ", ".join(names[0] for names in required.values())
        raise MissingColumnError(
            f"{name_of(source)} has no column {' or '.join(missing)}. "
            f"It needs a header row with: {wanted}."
        )
    for name, places in found.items():
        if len(places) > 1:
            headings = " or ".join(f"'{header[at]}'" for at in places)
            raise InputError(
                f"{name_of(source)} has {len(places)} columns that could be the {name}: "
                f"{headings}. Keep one, or name the one that you mean."
            )
    return table.iloc[:, [places[0] for places in found.values()]].set_axis(list(found), axis=1)


def name_of(source: Source) -> str:
    """What to call a table at the start of a message."""
    return str(source) if isinstance(source, Path) else "The table"


def blank(column: "pd.Series[str]") -> "pd.Series[bool]":
    return column.isna() | (column == "")


def marks_missing(column: "pd.Series[str]") -> "pd.Series[bool]":
    """Which cells of a column of numbers are empty, or say so as R, SPSS, Excel or people do."""
    marker = f"(?:{NO_VALUE}|{MAYBE_NO_VALUE})"
    distinct = pd.Series(column.dropna().unique())
    return column.isna() | column.isin(
        distinct[distinct.astype(str).str.fullmatch(marker, case=False)]
    )


def require_filled(table: pd.DataFrame, names: Iterable[str], source: Source) -> None:
    for name in names:
        if (empty := blank(table[name])).any():
            raise InputError(
                f"{name_of(source)}, row {empty.idxmax()}: the {name} is empty. "
                "Fill it in, or delete the row."
            )
        if (failed := table[name].isin(SPREADSHEET_ERRORS)).any():
            raise InputError(
                f"{name_of(source)}, row {failed.idxmax()}: the {name} is a spreadsheet's error, "
                f"{table[name][failed].iloc[0]}. Fill it in, or delete the row."
            )


def numbers(column: "pd.Series[str]", source: Source) -> "pd.Series[float]":
    """A column from `read_table` as finite numbers, with a decimal point or a decimal comma."""
    with_comma = column[column.str.contains(",", regex=False, na=False)]
    if len(with_comma) and with_comma.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all():
        raise InputError(
            f"{name_of(source)}, row {with_comma.index[0]}: the comma in {column.name} "
            f"'{with_comma.iloc[0]}' could mark decimals or thousands. "
            "Write it with a decimal point and no other mark."
        )
    written = column.str.replace(",", ".") if len(with_comma) else column
    values = pd.to_numeric(written, errors="coerce").astype(float)
    if (bad := ~(values.abs() < float("inf"))).any():
        raise InputError(
            f"{name_of(source)}, row {bad.idxmax()}: {column.name} is '{column[bad].iloc[0]}', "
            "not a number."
        )
    return values


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Text that is not ASCII gets a byte-order mark, without which Excel misreads UTF-8."""
    text = as_csv(table)
    write_atomically(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))


def write_rows(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> None:
    """Write these columns of each row. A column that a row lacks is an empty cell."""
    cells = [[row.get(name) for name in columns] for row in rows]
    # With any other type, pandas writes 3 as 3.0 in a column that has an empty cell.
    write_table(path, pd.DataFrame(cells, columns=list(columns), dtype=object))


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""
    return table.map(_as_text).rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and re.match(r"[=@\t\r]|[-+](?![\d.]*$)", cell):
        return "'" + cell
    return cell


def _rows_of(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The rows below the first, which is the header, less empty ones and repeats of it."""
    typed = cells.set_axis(range(cells.shape[1]), axis=1).apply(_as_typed)
    rows = typed[(typed != "").any(axis=1) & (typed != typed.iloc[0]).any(axis=1)]
    if rows.empty:
        raise InputError(f"{path} has a header but no rows.")
    return rows.set_axis(cells.columns, axis=1)


def _as_typed(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Without spaces around, and without the apostrophe that `as_csv` adds."""
    codes, distinct = cells.factorize()  # A crowd's table repeats a few values many times.
    typed = pd.Index(distinct).str.strip().str.replace(r"^'([-+=@])", r"\1", regex=True)
    return pd.Series(typed[codes], cells.index)


def find_columns(row: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    """For each column that is there, every place in `row` that has its best heading."""
    headings = [plain_name(cell) for cell in row]
    places = {}
    for name, spellings in columns.items():
        for spelling in spellings:
            fits = str.startswith if spelling.endswith("*") else str.__eq__
            plain = plain_name(spelling)
            if found := [at for at, text in enumerate(headings) if fits(text, plain)]:
                places[name] = found
                break
    return places
