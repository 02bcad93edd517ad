"""Krippendorff's alpha for interval and ordinal ratings (Krippendorff 2011).

    alpha = 1 - observed / expected

`observed` is the mean squared difference between two ratings of one item, and `expected` that
between any two ratings. Only items with two or more ratings enter. The ordinal distance is the
difference of mid-ranks, so ordinal alpha is interval alpha on ranks. Both come from sums of
squares, with no table of coincidences, so a slider's thousands of values cost nothing extra.
"""

import numpy as np
import scipy

from trocar.crowd.ratings.table import Ratings, deviations


def krippendorff_alpha(ratings: Ratings, *, ordinal: bool) -> float | None:
    """None unless the items with two or more ratings hold two different values."""
    raters = ratings.per_item[ratings.item]
    paired = raters > 1
    values, item, raters = ratings.value[paired], ratings.item[paired], raters[paired]
    if np.all(values == values[:1]):
        return None
    if ordinal:
        values = scipy.stats.rankdata(values)
    observed = np.mean(deviations(values, item) ** 2 * raters / (raters - 1))
    return float(1 - observed / values.var(ddof=1))
