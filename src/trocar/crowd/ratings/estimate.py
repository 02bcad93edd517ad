"""A figure with its interval."""

from dataclasses import dataclass

UPPER = 0.975
"""The quantile at the upper end of a 95% interval."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """`low` and `high` end the 95% interval. Both are None where the data give no interval."""

    value: float
    low: float | None = None
    high: float | None = None
