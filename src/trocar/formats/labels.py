"""Anyone's table of crowd labels, Mechanical Turk's batch files among them."""

from pathlib import Path

import pandas as pd

from trocar.errors import InputError
from trocar.formats.crowd_table import (
    Chosen,
    read_columns,
    read_work,
    reference_headings,
    require_unique,
)
from trocar.formats.table import Source, blank, name_of, require_filled, write_table

_TRUTH_HEADINGS = ("truth", "true_label", "reference", "gold")


def read_labels(
    source: Source, chosen: Chosen, *, keep_rejected: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """A table of item, worker and label, and notes on the rows left out."""
    table, notes = read_work(source, ["label"], chosen, keep_rejected=keep_rejected)
    empty = blank(table["label"])
    if empty.all():
        raise InputError(f"{name_of(source)} has no labels: that column is empty in every row.")
    if empty.any():
        notes.append(f"Rows with an empty label left out: {empty.sum()}.")
    return table[~empty], notes


def read_references(source: Source, chosen: Chosen) -> "pd.Series[str]":
    """Each item's true label. The file may use the usual headings, or those chosen for labels."""
    columns = reference_headings(["item", "label"], chosen)
    table = read_columns(source, {**columns, "label": (*_TRUTH_HEADINGS, *columns["label"])})
    table = table[~blank(table["label"])].drop_duplicates()
    require_filled(table, ["item"], source)
    require_unique(table, ["item"], source)
    return table.set_index("item")["label"]


def write_labels(path: Path, items: pd.DataFrame) -> None:
    """Write a consensus: item, label, confidence and tie."""
    write_table(path, items.round({"confidence": 6}))
