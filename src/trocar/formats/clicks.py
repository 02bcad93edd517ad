"""Reading a table of clicks on key points, from any source."""

from pathlib import Path

import pandas as pd

from trocar.errors import InputError
from trocar.formats.crowd_table import CrowdTable, require_unique
from trocar.formats.missing import could_be_missing
from trocar.formats.spellings import id_key, label_key, spelt_as
from trocar.formats.table import marks_missing, name_of, numbers, require_filled

_CLICK = ["keypoint", "x", "y"]
_CODES = [-1, -9, -99, -999, -9999]


def holds_clicks(table: CrowdTable) -> bool:
    """Whether to read a table as clicks. Columns that the user has named decide it first."""
    chosen = table.reading.columns.keys()
    if "label" in chosen or table.reading.raters:
        return False
    if chosen & set(_CLICK) or table.has(*_CLICK):
        return True
    return not table.has("label") and (table.has("keypoint") or table.has("x", "y"))


def read_clicks(table: CrowdTable) -> tuple[pd.DataFrame, list[str]]:
    """A table of item, worker, keypoint, x and y, and notes on the rows left out."""
    given, notes = table.read_work(["item", "keypoint"], ["x", "y"])
    clicks = _visible(given, table)
    if clicks.empty:
        raise InputError(f"{name_of(table.source)} has no clicks: x and y are empty in every row.")
    if hidden := len(given) - len(clicks):
        notes.append(f"Rows with neither x nor y left out, as not visible: {hidden}.")
    if repeats := clicks.duplicated([*table.reading.groups, "item", "worker", "keypoint"]).sum():
        notes.append(
            f"Repeated clicks left out: {repeats}. "
            "Where a worker clicked a key point more than once, the last click counts."
        )
    return clicks, notes


def read_points(truth: CrowdTable, given: pd.DataFrame) -> pd.DataFrame:
    """A table of item, keypoint, x and y with one row a point, spelt as the workers' table is."""
    table = truth.read_references(truth.reading.reference_headings("item", *_CLICK), given)
    points = _visible(table, truth)
    for name in points.columns.drop(["x", "y"]):
        points[name] = spelt_as(points[name], given[name].unique(), id_key)
    points = points.drop_duplicates()
    require_unique(points, ["item", "keypoint"], truth.source)
    return points


def _visible(rows: pd.DataFrame, table: CrowdTable) -> pd.DataFrame:
    xy = rows[["x", "y"]]
    rows = rows[~xy.apply(marks_missing).all(axis=1)]
    rows = rows[~_coded_as_missing(rows, table)]
    require_filled(rows, ["item", *_CLICK], table.source)
    if isinstance(table.source, Path):
        return rows.assign(x=numbers(rows["x"], table.source), y=numbers(rows["y"], table.source))
    return rows


def _coded_as_missing(rows: pd.DataFrame, table: CrowdTable) -> "pd.Series[bool]":
    """The rows whose point is a code for a missing value, such as (-99, -99).

    A usual code is refused until the user has said whether it is one.
    """
    reading = table.reading
    gone, kept = ({*map(label_key, said)} for said in (reading.missing, reading.not_missing))
    same = rows["x"] == rows["y"]
    codes = {value: label_key(value) for value in rows["x"][same].unique()}
    for value, key in codes.items():
        if key in _CODES and key not in gone | kept:
            raise could_be_missing(value, (same & (rows["x"] == value)).idxmax(), table.source)
    return same & rows["x"].isin([value for value, key in codes.items() if key in gone])
