"""Whether rows that seem to answer the same thing twice are about different things."""

import re
from typing import Any

import pandas as pd

from trocar.formats.spellings import id_key
from trocar.formats.table import PROCEDURE_HEADINGS, with_endings
from trocar.protocol.fields import plain_name

QUESTION_HEADINGS = with_endings("criterion", "criteria", "question", "domain", "dimension")
ROW_NAMES = re.compile(r"|X|\.\.\.1|Unnamed: 0|row\.?names|index|id|no\.?|nr\.?|#", re.I)
"""Headings under which R, pandas and people number or name the rows."""

_DIVIDERS = set(map(plain_name, (*PROCEDURE_HEADINGS, *QUESTION_HEADINGS)))
_FEW_ROWS = 6
_BOOKKEEPING = re.compile(
    r"^hit|assignment|approv|reject|time|date|created|updated|submitted|second|duration"
    r"|comment|note|confidence"
)


def find_divider(
    about: pd.DataFrame, rows: pd.DataFrame, answers: pd.DataFrame, rest: pd.DataFrame
) -> "pd.Series[Any] | None":
    """The first of the `rest` of a table's columns that sets different things apart, if any does.

    `about` has the columns that say what a row is about, and `rows` those that a repeat shares.
    """
    if rest.columns.empty:
        return None
    subject, repeat = _codes(about), _codes(rows)
    again = repeat.duplicated(keep=False)
    differ = _varies(_codes(answers[again]), repeat[again]).any()
    for heading, column in rest.items():
        if plain_name(str(heading)) in _DIVIDERS:
            spelt = column.map({value: id_key(value) for value in column.unique()})
            if _varies(spelt.where(spelt != ""), subject).any():
                return column
        elif differ and _tells_apart(column, repeat, again):
            return column
    return None


def _codes(columns: pd.DataFrame) -> "pd.Series[int]":
    return columns.groupby(list(columns), sort=False, dropna=False, observed=True).ngroup()


def _varies(column: "pd.Series[Any]", groups: "pd.Series[int]") -> "pd.Series[bool]":
    return column.groupby(groups.to_numpy()).nunique() > 1


def _tells_apart(
    column: "pd.Series[Any]", repeat: "pd.Series[int]", again: "pd.Series[bool]"
) -> bool:
    """Whether a column shows that repeated rows are about different things.

    True repeats also differ, in their time or their row's id. But they are few, and such a column
    has a new value in nearly every row, or a heading that gives it away.
    """
    heading = str(column.name)
    if _varies(column[again], repeat[again]).mean() < 1 / 2:
        return False
    mostly_repeats = again.mean() > 1 / 2
    recurs = column.nunique() <= len(column) * 2 / 3
    if ROW_NAMES.fullmatch(heading) or _BOOKKEEPING.search(plain_name(heading)):
        return recurs and mostly_repeats
    return recurs or (mostly_repeats and again.sum() > _FEW_ROWS)
