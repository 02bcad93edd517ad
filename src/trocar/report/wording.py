"""Numbers as a reader sees them. One that is undefined, None or NaN, is a dash."""

from collections.abc import Iterable, Sequence

import pandas as pd

UNDEFINED = "\N{EN DASH}"


def number(value: float | None, form: str = ".2f") -> str:
    return UNDEFINED if pd.isna(value) else format(value, form).replace("-", "\N{MINUS SIGN}")


def span(low: float | None, high: float | None, form: str = ".2f") -> str:
    return UNDEFINED if pd.isna(low) else f"{number(low, form)} to {number(high, form)}"


def with_interval(value: float | None, low: float | None, high: float | None, form: str) -> str:
    """
    >>> with_interval(0.5, 0.25, 0.75, ".0%")
    '50% (25% to 75%)'
    """
    if pd.isna(value) or pd.isna(low):
        return number(value, form)
    return f"{number(value, form)} ({span(low, high, form)})"


def what_intervals_cover(resampled: Iterable[str]) -> str:
    """`resampled` has, for each interval, "procedures" or "frames"."""
    drawn = set(resampled)
    if "frames" not in drawn:
        return "Whole procedures are resampled, so with few procedures the intervals are wide."
    if "procedures" not in drawn:
        return (
            "Frames are resampled, for lack of enough known procedures. So the intervals hold for "
            "these procedures only, and others may differ by more."
        )
    return (
        "Whole procedures are resampled. Where a figure comes from a single procedure, its frames "
        "are resampled instead, and the interval holds for that procedure only. The table's CSV "
        "file says which figures those are."
    )


def with_deviation(mean: float | None, deviation: float | None, form: str = ".2f") -> str:
    if pd.isna(mean) or pd.isna(deviation):
        return number(mean, form)
    return f"{number(mean, form)} ± {number(deviation, form)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(phrases: Sequence[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
