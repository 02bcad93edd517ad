"""Anyone's table of clicks on key points."""

from pathlib import Path

import pandas as pd

from trocar.errors import InputError
from trocar.formats.crowd_table import (
    Chosen,
    headings,
    offering_other_headings,
    read_columns,
    read_work,
    reference_headings,
    require_unique,
)
from trocar.formats.table import Source, columns_in, name_of, numbers, require_filled, write_table

_CLICK = ["keypoint", "x", "y"]
_NO_VALUE = ["", "NA", "NaN", "nan"]


def holds_clicks(source: Source, chosen: Chosen) -> bool:
    """Whether to read a table as clicks. The columns that a user names come before the others."""
    if "label" in chosen:
        return False
    if chosen.keys() & set(_CLICK):
        return True
    optional = headings(["label", *_CLICK], chosen)
    with offering_other_headings():
        found = columns_in(source, headings(["item", "worker"], chosen), optional)
    return found >= set(_CLICK) or (bool(found) and "label" not in found)


def read_clicks(
    source: Source, chosen: Chosen, *, keep_rejected: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """A table of item, worker, keypoint, x and y, and notes on the rows left out."""
    table, notes = read_work(source, _CLICK, chosen, keep_rejected=keep_rejected)
    clicks = _visible(table, source)
    if clicks.empty:
        raise InputError(f"{name_of(source)} has no clicks: x and y are empty in every row.")
    if hidden := len(table) - len(clicks):
        notes.append(f"Rows with neither x nor y left out, as not visible: {hidden}.")
    if repeats := clicks.duplicated(["item", "worker", "keypoint"]).sum():
        notes.append(
            f"Repeated clicks left out: {repeats}. "
            "Where a worker clicked a key point more than once, the last click counts."
        )
    return clicks, notes


def read_points(source: Source, chosen: Chosen) -> pd.DataFrame:
    """A table of item, keypoint, x and y, with one row a point."""
    table = read_columns(source, reference_headings(["item", *_CLICK], chosen))
    points = _visible(table, source).drop_duplicates()
    require_unique(points, ["item", "keypoint"], source)
    return points


def write_points(path: Path, points: pd.DataFrame) -> None:
    """Write a consensus: item, keypoint, x, y and spread_px."""
    write_table(path, points.round(dict.fromkeys(["x", "y", "spread_px"], 6)))


def _visible(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    xy = table[["x", "y"]]
    table = table[~(xy.isna() | xy.isin(_NO_VALUE)).all(axis=1)]
    require_filled(table, ["item", *_CLICK], source)
    if isinstance(source, Path):
        return table.assign(x=numbers(table["x"], source), y=numbers(table["y"], source))
    return table
