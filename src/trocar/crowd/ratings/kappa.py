"""Quadratic weighted kappa (Cohen 1968), averaged over pairs of raters (Light 1971).

For two raters' values x and y of the items that they share,

    kappa = 1 - mean((x - y)^2) / (mean(x^2) + mean(y^2) - 2 mean(x) mean(y))

The weights come from the values themselves, so a step that nobody used keeps its distance.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from trocar.crowd.ratings.table import Ratings
from trocar.crowd.votes import Floats

ENOUGH_SHARED = 10
"""Over fewer items, kappa is biased towards 0. Over one item it is 0, however close the ratings."""

_WORKERS_AT_ONCE = 200


def weighted_kappa(ratings: Ratings) -> tuple[float | None, list[str]]:
    """The mean kappa, and notes on the pairs left out. The ratings must not all be equal.

    A pair counts if it shares ENOUGH_SHARED items or, in a small table, half of the items.
    """
    needed = max(2, min(ENOUGH_SHARED, math.ceil(len(ratings.items) / 2)))
    total, counted, alike, brief = 0.0, 0, 0, 0
    for shared, observed, expected in _disagreements(ratings):
        enough = shared >= needed
        usable = enough & (expected > 1e-13)
        total += float(np.sum(1 - observed[usable] / expected[usable]))
        counted += int(usable.sum())
        alike += int(np.sum(enough & ~usable))
        brief += int(np.sum(~enough))
    if not counted + alike:
        return None, [f"Weighted kappa is undefined: no two workers share {needed} items."]
    left_out = {f"share fewer than {needed} items": brief, "both gave one rating throughout": alike}
    notes = [
        f"Pairs of workers left out of weighted kappa because they {reason}: "
        f"{pairs} of {counted + alike + brief}."
        for reason, pairs in left_out.items()
        if pairs
    ]
    return total / counted if counted else None, notes


def _disagreements(ratings: Ratings) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For pairs of workers, yield the items shared and the observed and expected disagreement."""
    # No value is zero, so all the products below store the same cells in the same order.
    values = 1 + (ratings.value - ratings.value.min()) / np.ptp(ratings.value)
    powers = [sparse.csr_array((values**n, (ratings.worker, ratings.item))) for n in range(3)]
    ones, y, y_squared = (power.T.tocsr() for power in powers)
    for start in range(0, len(ratings.workers), _WORKERS_AT_ONCE):
        rated, x, x_squared = (power[start : start + _WORKERS_AT_ONCE] for power in powers)
        met = (rated @ ones).tocoo()
        once = met.row + start < met.col
        shared = met.data[once]
        mean_x, mean_y, mean_xx, mean_yy, mean_xy = (
            sums.data[once] / shared
            for sums in (x @ ones, rated @ y, x_squared @ ones, rated @ y_squared, x @ y)
        )
        yield shared, mean_xx + mean_yy - 2 * mean_xy, mean_xx + mean_yy - 2 * mean_x * mean_y
