"""The variance of each score about its group's mean, by Laplace's approximation.

It is the diagonal of the inverse of the precision matrix Q. A large Q can't be inverted, so
scores x are drawn from the approximation (Papandreou and Yuille 2010), and only the part that is
due to an item's opponents is taken from the draws (Siden et al. 2018):

    variance[i] = 1 / Q[i, i] + mean((x[i] - (Q x)[i] / Q[i, i])^2)
"""

from dataclasses import replace

import numpy as np

from trocar.crowd.pairs.bradley_terry import (
    SPREAD_DOUBT,
    Fit,
    information,
    precision,
    settle,
    solve,
    spread_gradient,
)
from trocar.crowd.pairs.table import Comparisons
from trocar.crowd.ratings.table import deviations
from trocar.crowd.votes import Codes, Floats

MOST_TO_INVERT = 1500
_DRAWS = 100
_NUDGE = 0.2


def score_variances(pairs: Comparisons, model: Fit, group: Codes, seed: int) -> Floats:
    """The variance of each score, allowing for the uncertainty of the prior's spread.

    With few comparisons for each item, the fitted spread tends to be too small. So the variances
    are those of a larger spread, plus the square of how far that spread moves each score.
    """
    wider = _with_more_spread(pairs, model)
    return laplace_variances(pairs, wider, group, seed) + (wider.score - model.score) ** 2


def laplace_variances(pairs: Comparisons, model: Fit, group: Codes, seed: int) -> Floats:
    """Exact for groups of up to MOST_TO_INVERT items, and from draws for larger ones."""
    sizes, matrix = np.bincount(group), precision(pairs, model)
    drawn = sizes.max() > MOST_TO_INVERT
    variance = drawn_variances(pairs, model, group, seed) if drawn else np.empty(len(group))
    for members in np.split(np.argsort(group), sizes.cumsum()[:-1]):
        if len(members) <= MOST_TO_INVERT:
            covariance = np.linalg.inv(matrix[members][:, members].toarray())
            variance[members] = covariance.diagonal() - model.spread**2 / len(members)
    return variance


def drawn_variances(pairs: Comparisons, model: Fit, group: Codes, seed: int) -> Floats:
    """For groups so large that one item hardly moves their mean."""
    rng, size = np.random.default_rng(seed), len(pairs.items)
    matrix, root = precision(pairs, model), np.sqrt(information(pairs, model))
    own = 1 / matrix.diagonal()
    squares = np.zeros(size)
    for _ in range(_DRAWS):
        prior = deviations(rng.normal(0, 1 / model.spread, size), group)
        noise = prior + pairs.net_by_item(rng.normal(0, root))
        squares += (solve(matrix, noise) - noise * own) ** 2
    return np.asarray(own + squares / _DRAWS)


def _with_more_spread(pairs: Comparisons, model: Fit) -> Fit:
    """Fit again with a spread that is one standard error larger.

    The standard error comes from the log-posterior's curvature, which is estimated by a finite
    difference.
    """

    def widened(step: float) -> Fit:
        return settle(pairs, replace(model, spread=model.spread * np.exp(step)), learn_spread=False)

    curvature = (spread_gradient(model) - spread_gradient(widened(_NUDGE))) / _NUDGE
    return widened(max(curvature, SPREAD_DOUBT**-2) ** -0.5)
