"""What every metric returns: numbers for each item that add up to the corpus's score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Words = Sequence[str]


@dataclass(frozen=True, slots=True)
class Statistics:
    """A row of numbers for each item, and the formula that turns any sum of rows into scores.

    With these, the text is read only once, however often the items are resampled. `formula` takes
    an array of shape (sums, columns), and returns one of shape (sums, scores).
    """

    rows: Floats
    formula: Callable[[Floats], Floats]

    def of_corpus(self) -> Floats:
        return self.formula(self.rows.sum(axis=0, keepdims=True)).ravel()

    def of_items(self) -> Floats:
        return self.formula(self.rows)


Measure = Callable[[Sequence[Words], Sequence[Sequence[Words]]], Statistics]
"""A metric: it takes a candidate for each item, then the references of each."""


def averaged(values: ArrayLike) -> Statistics:
    """The statistics of a metric whose corpus score is the mean of its items' scores."""
    column = np.asarray(values, dtype=np.float64)
    return Statistics(np.column_stack([column, np.ones_like(column)]), _mean)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and 0 where `bottom` is 0."""
    quotient: Floats = np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)
    return quotient


def _mean(sums: Floats) -> Floats:
    return sums[:, :1] / sums[:, 1:]
