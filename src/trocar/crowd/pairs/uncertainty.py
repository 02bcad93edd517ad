"""The variance of each score about its group's mean, by Laplace's approximation.

It is the diagonal of the inverse of the precision matrix Q. A large Q can't be inverted, so
scores x are drawn from the approximation (Papandreou and Yuille 2010), and only the part that is
due to an item's opponents is taken from the draws (Siden et al. 2018):

    variance[i] = 1 / Q[i, i] + mean((x[i] - (Q x)[i] / Q[i, i])^2)
"""

import numpy as np

from trocar.crowd.pairs.bradley_terry import Fit, information, precision, solve
from trocar.crowd.pairs.table import Comparisons
from trocar.crowd.votes import Codes, Floats

MOST_TO_INVERT = 1500
_DRAWS = 100


def score_variances(pairs: Comparisons, model: Fit, group: Codes, seed: int) -> Floats:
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
        pull, prior = rng.normal(0, root), rng.normal(0, 1 / model.spread, size)
        noise = np.bincount(pairs.first, pull, size) - np.bincount(pairs.second, pull, size)
        noise += prior - (np.bincount(group, prior) / np.bincount(group))[group]
        squares += (solve(matrix, noise) - noise * own) ** 2
    return np.asarray(own + squares / _DRAWS)
