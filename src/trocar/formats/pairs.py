"""Reading a table of paired comparisons: worker, left, right, and the item that won."""

import numpy as np
import pandas as pd

from trocar.crowd.pairs import TIE
from trocar.errors import InputError, Remedy
from trocar.formats.crowd_table import CrowdTable
from trocar.formats.missing import missing_notes
from trocar.formats.spellings import id_key, spelt_as, unify
from trocar.formats.table import name_of

_TIES = [TIE, "tie", "draw", "equal", "same"]


def holds_pairs(table: CrowdTable) -> bool:
    """Whether to read a table as comparisons.

    If it also has a column of items, `left` and `right` could mean anything. Most labels must then
    name one of the two sides.
    """
    if table.reading.columns.keys() & {"left", "right"}:
        return True
    if table.reading.raters or not table.has("left", "right"):
        return False
    if not table.has("item", "label"):
        return not table.has("item")
    rows = table.pick(table.reading.headings("left", "right", "label")).astype(str)
    return rows["label"].isin([*rows["left"], *rows["right"], "left", "right"]).mean() > 1 / 2


def read_pairs(table: CrowdTable) -> tuple[pd.DataFrame, list[str]]:
    """A table of worker, left, right and label, which is the item that won or TIE, and notes.

    A file may name the winner by its side, and a tie by other words.
    """
    given, notes = table.read_work(["left", "right"], ["label"])
    sides, joined = unify(pd.concat([given["left"], given["right"]]), id_key, "item")
    left, right = sides.to_numpy(object).reshape(2, -1)
    named = spelt_as(given["label"], sides.unique(), id_key).to_numpy(object)
    word = given["label"].map(id_key)
    label = np.select(
        [(named == left) | (named == right), word == "left", word == "right", word.isin(_TIES)],
        [named, left, right, np.array(TIE, object)],
        np.array(None),
    )
    unread = given[pd.isna(label)]
    _refuse_strangers(unread[~table.missing_in(unread["label"])], table)
    if len(unread) == len(given):
        raise InputError(f"{name_of(table.source)} has no labels: every one is empty or missing.")
    pairs = given.assign(left=left, right=right, label=label).drop(index=unread.index)
    return pairs, [*notes, *joined, *missing_notes(unread["label"])]


def _refuse_strangers(rows: pd.DataFrame, table: CrowdTable) -> None:
    if not rows.empty:
        left, right, label = rows.iloc[0][["left", "right", "label"]]
        raise InputError(
            f"{name_of(table.source)}, row {rows.index[0]}: '{left}' is compared with '{right}', "
            f"but the label is '{label}'. Write the item that won, 'left', 'right' or '{TIE}'.",
            Remedy("If it means no answer, say so", argument="missing", value=str(label)),
        )
