"""Each item's mean rating, with a moderated t interval (Smyth 2004).

Three equal ratings have no variance, and one rating has none to measure, yet neither is certain.
So an item's own variance, from n ratings, is pooled with the whole table's:

    variance = (d table's + (n - 1) own) / (d + n - 1)

and the interval is mean +- t sqrt(variance / n), with d + n - 1 degrees of freedom.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from trocar.crowd.ratings.estimate import UPPER
from trocar.crowd.ratings.table import Order, Ratings, deviations, group_means
from trocar.crowd.votes import Floats
from trocar.errors import InputError

BORROWED_DF = 4
"""d: the table's variance counts for as much as this many more ratings of the item."""


@dataclass(frozen=True, slots=True)
class MeanRatings:
    """`items` has each item's score, the `low` and `high` of its 95% interval, and `ratings`."""

    items: pd.DataFrame
    notes: tuple[str, ...] = ()


def mean_ratings(
    table: pd.DataFrame, order: Order | None = None, *, limits: tuple[float, float] | None = None
) -> MeanRatings:
    """Merge a table with columns item, worker and label. Labels are numbers, or in `order`.

    Intervals stay within the scale's ends, where `limits` or `order` gives them. If no two ratings
    in the table differ, nothing shows how far they might: the interval is the whole scale, or NaN.
    """
    ratings = Ratings.from_table(table, order)
    if order is not None:
        limits = 1, len(order)
    lowest, highest = limits or (-np.inf, np.inf)
    if (outside := ratings.value[(ratings.value < lowest) | (ratings.value > highest)]).size:
        raise InputError(f"The rating {outside[0]:g} is off the scale, {lowest:g} to {highest:g}.")

    score = group_means(ratings.value, ratings.item)
    margin = np.inf if ratings.all_equal else _margins(ratings)
    ends = np.clip([score - margin, score + margin], lowest, highest)
    low, high = np.where(np.isfinite(ends), ends, np.nan)
    items = {"score": score, "low": low, "high": high, "ratings": ratings.per_item}
    return MeanRatings(pd.DataFrame(items, ratings.items), (*ratings.notes, *_notes(ratings)))


def _margins(ratings: Ratings) -> Floats:
    count = ratings.per_item
    squares = np.bincount(ratings.item, deviations(ratings.value, ratings.item) ** 2)
    # The variance of all ratings counts once, so a table with no disagreement still has one.
    pooled = (squares.sum() + ratings.value.var(ddof=1)) / (np.sum(count - 1) + 1)
    borrowed = np.minimum(BORROWED_DF, count.sum() - count)
    df = borrowed + count - 1
    variance = (borrowed * pooled + squares) / df
    return np.asarray(scipy.stats.t.ppf(UPPER, df) * np.sqrt(variance / count))


def _notes(ratings: Ratings) -> list[str]:
    if not ratings.value.size:
        return []
    if ratings.all_equal:
        return ["No two ratings differ, so nothing shows how far a mean could be off."]
    if ratings.per_item.max() < 2:
        return ["No item has two ratings, so the intervals are as wide as the ratings' spread."]
    return []
