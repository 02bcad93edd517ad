"""Whether rows that seem to answer the same thing twice are about different things."""

import re
from typing import Any

import pandas as pd

from trocar.errors import InputError, Remedy
from trocar.formats.spellings import id_key
from trocar.formats.table import PROCEDURE_HEADINGS, Source, name_of, with_endings
from trocar.protocol.fields import plain_name

QUESTION_HEADINGS = with_endings("criterion", "criteria", "question", "domain", "dimension")

_PROCEDURES = set(map(plain_name, PROCEDURE_HEADINGS))
_QUESTIONS = set(map(plain_name, QUESTION_HEADINGS))
_BOOKKEEPING = re.compile(
    r"^hit|assignment|approv|reject|time|date|created|updated|submitted|second|duration"
    r"|comment|note|confidence"
)


def refuse_hidden_groups(
    about: pd.DataFrame,
    rows: pd.DataFrame,
    answers: pd.DataFrame,
    rest: pd.DataFrame,
    source: Source,
) -> None:
    """Refuse a table in which one of the `rest` of its columns sets different things apart.

    `about` has the columns that say what a row is about, and `rows` those that a repeat shares.
    """
    subject, repeat = _codes(about), _codes(rows)
    again = repeat.duplicated(keep=False)
    differ = _varies(_codes(answers[again]), repeat[again]).any()
    for heading, column in rest.items():
        name = plain_name(str(heading))
        if name in _PROCEDURES | _QUESTIONS:
            spelt = column.map({value: id_key(value) for value in column.unique()})
            apart = _varies(spelt.where(spelt != ""), subject).any()
        else:
            apart = differ and _tells_apart(name, column, repeat, again)
        if apart:
            raise _refusal(str(heading), column, source)


def _codes(columns: pd.DataFrame) -> "pd.Series[int]":
    return columns.groupby(list(columns), sort=False, dropna=False, observed=True).ngroup()


def _varies(column: "pd.Series[Any]", groups: "pd.Series[int]") -> "pd.Series[bool]":
    return column.groupby(groups.to_numpy()).nunique() > 1


def _tells_apart(
    name: str, column: "pd.Series[Any]", repeat: "pd.Series[int]", again: "pd.Series[bool]"
) -> bool:
    """A row's own number or time differs between true repeats too, but its values don't recur.

    A day or a comment may recur, so it counts only where much of the table is repeated.
    """
    if _BOOKKEEPING.search(name) and again.mean() <= 1 / 2:
        return False
    recurs = column.nunique() <= len(column) * 2 / 3
    return recurs and _varies(column[again], repeat[again]).mean() >= 1 / 2


def _refusal(heading: str, column: "pd.Series[Any]", source: Source) -> InputError:
    values = [f"'{value}'" for value in column.unique()[:4]]
    listed = ", ".join(values[:3]) + (" and more" if values[3:] else "")
    return InputError(
        f"{name_of(source)} has rows about one item that the column '{heading}' tells apart "
        f"({listed}). If it is part of the item's name, join the two headings with a + as the "
        "item's column. If it means nothing, delete it.",
        Remedy("Or take each of its values by itself", argument="by", value=heading),
    )
