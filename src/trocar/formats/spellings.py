"""One spelling for each name in a table that people have typed."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from typing import Any

import pandas as pd

from trocar.errors import InputError
from trocar.formats.table import Source, name_of

Key = Callable[[object], Hashable]
"""What all the spellings of a name have in common."""

_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?")


def id_key(name: object) -> str:
    """An id is text, so `007` is not `7`. But a program that has stored 7 as a float writes `7.0`.

    >>> id_key("Frame  7."), id_key("007"), id_key(7.0)
    ('frame 7', '007', '7')
    """
    return re.sub(r"^(\d+)\.0$", r"\1", _without_stop(_folded(name)))


def label_key(label: object) -> Decimal | str:
    """A label's number if it is one, else its text without case or a closing full stop.

    >>> label_key("1,0") == label_key(1), label_key("Hook.")
    (True, 'hook')
    """
    text = _folded(label).replace("\N{MINUS SIGN}", "-")
    if _NUMBER.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return _without_stop(text)


def unify(column: "pd.Series[Any]", key: Key, what: str) -> "tuple[pd.Series[Any], list[str]]":
    """The column with each name in its shortest spelling, or else its commonest, and a note."""
    counts = column.value_counts()
    spellings: dict[Hashable, list[Any]] = {}
    for name in counts.index[counts > 0].tolist():
        spellings.setdefault(key(name), []).append(name)
    kept: dict[Any, Any] = {}
    for names in (names for names in spellings.values() if len(names) > 1):
        best, *rest = sorted(names, key=lambda name: (len(str(name)), -counts[name], str(name)))
        kept |= dict.fromkeys(rest, best)
    if not kept:
        return column, []
    first = min(kept, key=str)
    more = f" Other spellings joined likewise: {len(kept) - 1}." if len(kept) > 1 else ""
    note = f"The {what} '{first}' is read as '{kept[first]}'.{more}"
    return column.map(lambda name: kept.get(name, name)), [note]


def unify_ids(
    table: pd.DataFrame, key: list[str], source: Source
) -> tuple[pd.DataFrame, list[str]]:
    """`unify` the columns that say whose answer a row is, and to what.

    Where that would make two answers into one, the spellings may be meant to differ.
    """
    notes = []
    for name in key:
        column, joined = unify(table[name], id_key, "value" if name == "by" else name)
        if joined:
            unified = table.assign(**{name: column})
            if (lost := unified.duplicated(key) & ~table.duplicated(key)).any():
                alike = table[name][column == column[lost].iloc[0]].unique()
                raise InputError(
                    f"{name_of(source)}, row {lost.idxmax()}: '{alike[0]}' and '{alike[1]}' could "
                    "be one name or two. Spell them the same, or make them differ more."
                )
            table = unified
        notes += joined
    return table, notes


def spelt_as(column: "pd.Series[Any]", known: Iterable[object], key: Key) -> "pd.Series[Any]":
    """The column, with each name that is among the `known` ones spelt as it is there."""
    spelling = {key(name): name for name in known}
    return column.map({name: spelling.setdefault(key(name), name) for name in column.unique()})


def _without_stop(text: str) -> str:
    return text.rstrip(".") or text


def _folded(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
