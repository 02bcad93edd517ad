"""Analysis of variance of ratings, with any of them missing (Henderson 1953, method III).

    rating = mean + item's effect + worker's effect + error

A factor's sum of squares is what it explains once the other factor is fitted, so an item gains
nothing from having had lenient workers. For a complete table this is the textbook analysis.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse

from trocar.crowd.ratings.table import Ratings, deviations
from trocar.crowd.votes import Codes, Floats

_ROUNDING = 1e-18
"""A mean square below this, of standardised ratings, is rounding error."""


@dataclass(frozen=True, slots=True)
class MeanSquare:
    """Its expectation is the error's variance plus `replicates` times its factor's variance.

    In a complete table, `replicates` is the number of ratings of an item, or by a worker.
    """

    value: float
    df: float
    replicates: float = 0.0


@dataclass(frozen=True, slots=True)
class Anova:
    """`workers` is None where their effects count as error, or are to be ignored."""

    items: MeanSquare
    error: MeanSquare
    workers: MeanSquare | None = None


def one_way(ratings: Ratings) -> Anova:
    """The one-way analysis, by item. It needs two items, one of which is rated twice."""
    values, count = _standardised(ratings), ratings.per_item
    residuals = deviations(values, ratings.item)
    error = _mean_square(residuals, len(values) - len(ratings.items))
    items = _factor(values - residuals, len(count) - 1, count - count**2 / count.sum(), error)
    return Anova(items, error)


def two_way(ratings: Ratings) -> Anova | None:
    """The two-way analysis, by item and worker.

    It is None where the workers share too few items to tell their effects from the items' and from
    the error.
    """
    values, item, worker = _standardised(ratings), ratings.item, ratings.worker
    design = sparse.hstack([_indicators(item), _indicators(worker)], format="csr")
    islands, _ = scipy.sparse.csgraph.connected_components(design.T @ design, directed=False)
    item_df, worker_df = len(ratings.items) - islands, len(ratings.workers) - islands
    error_df = len(values) - item_df - worker_df - islands
    if not error_df:
        return None
    residuals = (
        values - design @ scipy.sparse.linalg.lsqr(design, values, atol=1e-14, btol=1e-14)[0]
    )
    error = _mean_square(residuals, error_df)
    return Anova(
        items=_factor(
            deviations(values, worker) - residuals, item_df, _weights(item, worker), error
        ),
        workers=_factor(
            deviations(values, item) - residuals, worker_df, _weights(worker, item), error
        ),
        error=error,
    )


def _standardised(ratings: Ratings) -> Floats:
    return np.asarray((ratings.value - ratings.value.mean()) / ratings.value.std())


def _indicators(level: Codes) -> sparse.csr_array:
    """A matrix with a row for each rating and a column for each level.

    Its columns have length 1, which makes least squares converge fast.
    """
    return sparse.csr_array((np.bincount(level)[level] ** -0.5, (np.arange(len(level)), level)))


def _mean_square(parts: Floats, df: int) -> MeanSquare:
    value = float(parts @ parts / df)
    return MeanSquare(value if value > _ROUNDING else 0.0, df)


def _weights(level: Codes, other: Codes) -> Floats:
    """Each level's number of ratings, less the share of them that fitting `other` uses up."""
    return np.bincount(level, 1 - 1 / np.bincount(other)[other]).astype(float)


def _factor(explained: Floats, df: int, weight: Floats, error: MeanSquare) -> MeanSquare:
    """The mean square of a factor whose levels have `weight` ratings each.

    Where a few levels have most of the ratings, as busy workers do, it varies more than its
    degrees of freedom say. They are cut to match (Satterthwaite 1946).
    """
    value = _mean_square(explained, df).value
    replicates = float(weight.sum() / df)
    weight = weight[weight > 0]
    share = error.value + max(value - error.value, 0) * weight / weight.mean()
    evenness = float(share.mean() ** 2 / np.mean(share**2)) if share.any() else 1.0
    return MeanSquare(value, max(df * evenness, 1), replicates)
