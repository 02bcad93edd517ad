"""Which labels in a table stand for no label at all."""

import re
from collections.abc import Collection, Hashable, Sequence
from decimal import Decimal
from typing import Any

import pandas as pd

from trocar.errors import InputError, Remedy
from trocar.formats.spellings import label_key
from trocar.formats.table import MAYBE_NO_VALUE, NO_VALUE, Source, name_of

_CODE = re.compile(r"-1|-?(?:9+|9+[78]|77+|88+)")
"""The numbers that users of SPSS and its like set aside for a missing value."""


def find_missing(
    column: "pd.Series[Any]", missing: Sequence[str], not_missing: Sequence[str], source: Source
) -> "pd.Series[bool]":
    """Which cells have no value. One that could also be a label is refused until the user says."""
    gone, kept = ({label_key(value) for value in said} for said in (missing, not_missing))
    if both := gone & kept:
        raise InputError(f"'{both.pop()}' can't be both a missing value and a label.")
    keys = {value: label_key(value) for value in column.dropna().unique()}
    unsaid = set(keys.values()) - gone - kept
    gone |= _matching(NO_VALUE, unsaid)
    doubtful = _matching(MAYBE_NO_VALUE, unsaid)
    rest = set(keys.values()) - gone - doubtful
    if rest and all(isinstance(key, Decimal) for key in rest):
        gone, doubtful = gone | doubtful, set()
    doubtful |= _stray_codes(rest) - kept
    for value, key in keys.items():
        if key in doubtful:
            raise could_be_missing(value, (column == value).idxmax(), source)
    return column.isna() | column.isin([value for value, key in keys.items() if key in gone])


def could_be_missing(value: object, row: object, source: Source) -> InputError:
    count = Remedy("Or count it", argument="not_missing", value=str(value))
    return InputError(
        f"{name_of(source)}, row {row}: '{value}' could be an answer, or mark a missing one.",
        Remedy("Leave it out", argument="missing", value=str(value), otherwise=count),
    )


def missing_notes(left_out: "pd.Series[Any]") -> list[str]:
    """Count the cells that `find_missing` found, by what they hold."""
    counts = left_out.astype(object).fillna("").astype(str).value_counts().sort_index()
    return [
        f"Labels marked as missing by '{marker}' left out: {count}."
        if marker
        else f"Empty labels left out: {count}."
        for marker, count in counts.items()
    ]


def _matching(pattern: str, keys: Collection[Hashable]) -> set[Decimal | str]:
    return {key for key in keys if isinstance(key, str) and re.fullmatch(pattern, key, re.I)}


def _stray_codes(keys: Collection[Hashable]) -> set[Decimal]:
    """Codes that stand apart from the other labels: -99 beside 1 to 5, but not on -100 to 100."""
    values = {key for key in keys if isinstance(key, Decimal)}
    codes = {value for value in values if _CODE.fullmatch(f"{value.normalize():f}")}
    if not (others := values - codes):
        return codes if len(values) < len(keys) else set()
    low, high = min(others), max(others)
    negative = {code for code in codes if code < 0 <= low and (code != -1 or high > 2)}
    far = {code for code in codes if max(code - high, low - code) >= max(high - low, Decimal(4))}
    return negative | far
