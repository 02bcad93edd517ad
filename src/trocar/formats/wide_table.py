"""Recognising the columns of a table with a row for each item and a column for each rater."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pandas as pd

from trocar.errors import InputError, Remedy
from trocar.formats.repeats import QUESTION_HEADINGS, ROW_NAMES
from trocar.formats.spellings import label_key
from trocar.formats.table import (
    PROCEDURE_HEADINGS,
    Source,
    marks_missing,
    name_of,
    with_endings,
)
from trocar.protocol.fields import plain_name

_RATER = re.compile(
    r"(?:rater|judge|coder|observer|reader|reviewer|annotator|worker|expert|surgeon|grader)"
    r"(?:\d+|[a-z])|[rjw]\d+"
)
_DESCRIPTIONS = {
    plain_name(heading)
    for heading in (
        *PROCEDURE_HEADINGS,
        *QUESTION_HEADINGS,
        *with_endings("item", "image", "frame", "clip", "file", "phase", "round", "session"),
        *("id", "index", "split", "group", "date", "time", "time_s", "duration", "year", "age"),
        *("note", "notes", "comment", "comments", "remarks", "label", "truth"),
        *("true label", "ground truth", "remark", "description", "url"),
        *("reference", "gold", "consensus", "majority", "final", "agreement", "mode", "mean"),
        *("median", "average", "avg", "total", "sum", "sd", "min", "max", "difference"),
    )
}
_SUMMARIES = {"mean", "median", "average", "total", "sum", "sd"}
_NAME_THEM = Remedy("Name each rater's column", argument="raters")


def names_raters(names: Sequence[object]) -> bool:
    """Whether two or more are called `rater1`, `Judge B` or the like."""
    return sum(map(_is_rater, names)) > 1


def first_names_items(table: pd.DataFrame) -> bool:
    """Whether the first column, whose heading is none that we know, holds the items' names."""
    heading, first = table.columns[0], table.iloc[:, 0]
    if ROW_NAMES.fullmatch(heading):
        return True
    if _is_rater(heading) or not first.is_unique:
        return False
    counting = [label_key(name) for name in first] == list(range(1, len(first) + 1))
    return counting or not _alike(_values(first), _pooled(table.iloc[:, 1:]))


def find_raters(table: pd.DataFrame, items: "pd.Series[Any]", source: Source) -> list[str]:
    """The headings of the raters, in a table that is without its items' column.

    There are none if it is no table of raters. A column that may or may not be one is refused.
    """
    headings = [
        heading
        for heading, column in table.items()
        if isinstance(heading, str)
        and not ROW_NAMES.fullmatch(heading)
        and plain_name(heading) not in _DESCRIPTIONS
        and _values(column)
    ]
    if names_raters(headings):
        raters = list(filter(_is_rater, headings))
        pooled = _pooled(table[raters])
        doubtful = [h for h in headings if h not in raters and _alike(_pooled(table[[h]]), pooled)]
    else:
        raters = _alike_columns(table, headings)
        # Where items repeat, the odd column is likelier to be what tells their rows apart.
        doubtful = [h for h in headings if h not in raters] if raters and items.is_unique else []
    if doubtful:
        raise InputError(
            f"{name_of(source)} seems to have a column for each rater, but '{doubtful[0]}' may or "
            "may not be one.",
            _NAME_THEM,
        )
    _refuse_several_questions(raters, source)
    return raters


def check_shape(table: pd.DataFrame, items: "pd.Series[Any]", source: Source) -> None:
    """Refuse what only looks like a column for each rater and a row for each item."""
    names = items.unique().tolist()
    if all(map(_is_rater, names)) and not names_raters(list(table.columns)):
        raise InputError(
            f"{name_of(source)} seems to have a row for each rater, such as '{names[0]}'. "
            "Transpose it, so that each has a column."
        )
    if (summary := items.astype(str).str.casefold().isin(_SUMMARIES)).any():
        raise InputError(
            f"{name_of(source)}, row {summary.idxmax()}: '{items[summary].iloc[0]}' seems to sum "
            "up the other rows. Delete it, or give the item another name."
        )
    if (again := table.columns.duplicated() & (table.columns != "")).any():
        raise InputError(
            f"{name_of(source)} has two columns headed '{table.columns[again][0]}'. "
            "It needs one header row, with a name for each rater."
        )


def lacks_header(ratings: pd.DataFrame) -> bool:
    """Whether what was taken for the raters' names is a row of their labels."""
    return {label_key(heading) for heading in ratings} <= _pooled(ratings)


def _is_rater(name: object) -> bool:
    return bool(_RATER.fullmatch(plain_name(str(name))))


def _values(column: "pd.Series[Any]") -> set[Decimal | str]:
    distinct = column.drop_duplicates()
    return set(map(label_key, distinct[~marks_missing(distinct)]))


def _pooled(table: pd.DataFrame) -> set[Decimal | str]:
    return {value for _, column in table.items() for value in _values(column)}


def _alike(own: set[Decimal | str], others: set[Decimal | str]) -> bool:
    """Whether two sets of labels could be on one scale: they share one, or their ranges meet."""
    ours, theirs = ([key for key in keys if isinstance(key, Decimal)] for keys in (own, others))
    meet = bool(ours and theirs) and min(ours) <= max(theirs) and min(theirs) <= max(ours)
    return meet or not own.isdisjoint(others)


def _alike_columns(table: pd.DataFrame, headings: list[str]) -> list[str]:
    values = {heading: _pooled(table[[heading]]) for heading in headings}
    return [
        heading
        for heading, own in values.items()
        if any(_alike(own, others) for other, others in values.items() if other != heading)
    ]


def _refuse_several_questions(raters: list[str], source: Source) -> None:
    """`ann_depth, ann_speed, bo_depth, bo_speed` are two raters, and not four."""
    parts = [re.split(r"[\W_]+", heading.strip()) for heading in raters]
    for at in (0, -1):
        ends = {words[at] for words in parts}
        rests = {(*words[1:],) if at == 0 else (*words[:-1],) for words in parts}
        if min(len(ends), len(rests)) > 1 and len(ends) * len(rests) == len(raters):
            raise InputError(
                f"{name_of(source)} seems to have several columns for each rater, one for each "
                "question. They are measured one question at a time.",
                _NAME_THEM,
            )
