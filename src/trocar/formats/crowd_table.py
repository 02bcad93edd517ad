"""What tables of labels and of clicks share: their headings, and checks on their rows."""

from collections.abc import Mapping

import pandas as pd

from trocar.errors import InputError
from trocar.formats.table import Columns, Source, name_of, take_columns

HEADINGS = {
    "item": ("item", "item_id", "task", "task_id", "image", "frame", "HITId"),
    "worker": ("worker", "WorkerId", "annotator", "rater", "performer"),
    "label": ("label", "answer", "category", "Answer.*"),
    "keypoint": ("keypoint", "landmark"),
    "x": ("x", "x_px"),
    "y": ("y", "y_px"),
}

Chosen = Mapping[str, str]
"""The headings that a user has chosen for some of the columns in HEADINGS."""


def read_work(
    source: Source, answer: list[str], chosen: Chosen, *, keep_rejected: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The columns item, worker and `answer`, less the assignments that a requester rejected."""
    required = headings(["item", "worker", *answer], chosen)
    table = take_columns(source, required, {"status": ("AssignmentStatus",)})
    notes = []
    if "status" in table and not keep_rejected:
        rejected = table["status"].astype(str).str.casefold() == "rejected"
        if rejected.all():
            raise InputError(f"{name_of(source)} has only rejected assignments. Ask to keep them.")
        if rejected.any():
            notes.append(f"Rows of rejected assignments left out: {rejected.sum()}.")
        table = table[~rejected]
    require_filled(table, ["item", "worker"], source)
    return table[list(required)], notes


def headings(names: list[str], chosen: Chosen) -> Columns:
    """Where to look for each column: under its chosen heading if it has one, else the usual."""
    if unknown := set(chosen) - set(HEADINGS):
        raise InputError(f"There is no column '{min(unknown)}' to name. Use {', '.join(HEADINGS)}.")
    return {name: (chosen[name],) if name in chosen else HEADINGS[name] for name in names}


def reference_headings(names: list[str], chosen: Chosen) -> Columns:
    return {name: (*first, *HEADINGS[name]) for name, first in headings(names, chosen).items()}


def blank(column: "pd.Series[str]") -> "pd.Series[bool]":
    return column.isna() | (column == "")


def require_filled(table: pd.DataFrame, names: list[str], source: Source) -> None:
    for name in names:
        if (empty := blank(table[name])).any():
            raise InputError(
                f"{name_of(source)}, row {empty.idxmax()}: the {name} is empty. "
                "Fill it in, or delete the row."
            )


def require_unique(table: pd.DataFrame, key: list[str], source: Source) -> None:
    if (again := table.duplicated(key)).any():
        what = " ".join(f"{name} '{table[name][again].iloc[0]}'" for name in key)
        raise InputError(
            f"{name_of(source)}, row {again.idxmax()}: {what} already has another reference. "
            "Keep one."
        )
