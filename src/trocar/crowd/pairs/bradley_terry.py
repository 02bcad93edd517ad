"""Bradley and Terry's model (1952), with a reliability for each worker.

    P(worker w prefers i to j) = logistic(reliability[w] (score[i] - score[j]))

A reliability of 1 is the average answer's, 0 is guessing, and a negative one is answering the
wrong way round. It plays the part of discrimination in item response theory (Birnbaum 1968).
A tie is half a win for each side.

Scores have a normal prior about 0, which keeps an unbeaten item finite, and reliabilities one
about 1, which keeps a worker with few answers near the average. The spread of the scores' prior
is learnt. The fit is variational: each score is a normal distribution, and each chance is averaged
over those (MacKay 1992), for a gap between two scores that has the variance v:

    mean of logistic(gap) = logistic(gap / sqrt(1 + pi v / 8))

With point estimates in their place, the spread comes out far too small when items have few
comparisons, and the intervals miss.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy import sparse

from trocar.crowd.pairs.table import Comparisons
from trocar.crowd.votes import Floats

WORKER_SPREAD = 0.6
"""The standard deviation of the reliabilities' prior."""

USUAL_SPREAD, SPREAD_DOUBT = 1.5, 0.5
"""The median of the spread's log-normal prior, and the standard deviation of its logarithm."""

MOST_SPREAD = 5.0
"""Answers that never contradict each other would drive the spread up without end."""

_MOST_ROUNDS = 200
_TOLERANCE = 1e-3


@dataclass(frozen=True, slots=True)
class Fit:
    """Each item's score and variance, each worker's reliability, and the prior's spread.

    `variance` takes no account of how the errors of scores go together. `uncertainty` does.
    """

    score: Floats
    variance: Floats
    reliability: Floats
    spread: float


def fit(pairs: Comparisons) -> Fit:
    """Fit everything. There must be at least one comparison."""
    items, workers = len(pairs.items), len(pairs.workers)
    start = Fit(np.zeros(items), np.ones(items), np.ones(workers), USUAL_SPREAD)
    return settle(pairs, start, learn_spread=True)


def settle(pairs: Comparisons, model: Fit, *, learn_spread: bool) -> Fit:
    """Improve each part in turn, until the scores stop moving."""
    for _ in range(_MOST_ROUNDS):
        before = model.score
        model = improve_scores(pairs, model)
        if np.abs(model.score - before).max() < _TOLERANCE:
            break
        model = replace(model, variance=1 / _own_precision(pairs, model, information(pairs, model)))
        model = replace(model, reliability=_reliabilities(pairs, model))
        if learn_spread:
            model = replace(model, spread=_spread(model))
    return model


def improve_scores(pairs: Comparisons, model: Fit) -> Fit:
    """One Newton step with all else fixed, halved for as long as it overshoots."""
    chance, _ = _predict(pairs, model)
    gradient = pairs.net_by_item(model.reliability[pairs.worker] * (pairs.outcome - chance))
    step = solve(precision(pairs, model), gradient - model.score / model.spread**2)
    before = _log_posterior(pairs, model) - 1e-9
    while _log_posterior(pairs, moved := replace(model, score=model.score + step)) < before:
        step = step / 2
    return moved


def spread_gradient(model: Fit) -> float:
    """The log-posterior's slope in log(spread): positive if the scores vary more than expected."""
    prior = np.log(model.spread / USUAL_SPREAD) / SPREAD_DOUBT**2
    return float(model.score @ model.score / model.spread**2 - _known_items(model) - prior)


def information(pairs: Comparisons, model: Fit) -> Floats:
    """What each comparison says about the gap between its two scores (Fisher's information)."""
    _, slope = _predict(pairs, model)
    return model.reliability[pairs.worker] ** 2 * slope


def precision(pairs: Comparisons, model: Fit) -> sparse.csr_array:
    """The inverse of the scores' covariance: the prior's, plus the graph's weighted Laplacian."""
    weight, each = information(pairs, model), np.arange(len(pairs.items))
    values = np.concatenate([-weight, -weight, _own_precision(pairs, model, weight)])
    rows = np.concatenate([pairs.first, pairs.second, each])
    columns = np.concatenate([pairs.second, pairs.first, each])
    return sparse.csr_array((values, (rows, columns)))


def solve(matrix: sparse.csr_array, vector: Floats) -> Floats:
    """Conjugate gradients, since factorising a random graph's matrix would make it dense."""
    solution, _ = scipy.sparse.linalg.cg(
        matrix, vector, rtol=1e-2, M=sparse.diags_array(1 / matrix.diagonal())
    )
    return np.asarray(solution, float)


def _own_precision(pairs: Comparisons, model: Fit, weight: Floats) -> Floats:
    return pairs.by_item(weight) + model.spread**-2


def _gaps(pairs: Comparisons, model: Fit) -> tuple[Floats, Floats]:
    """For each comparison, the first score minus the second, and the variance of that gap."""
    first, second = pairs.first, pairs.second
    return model.score[first] - model.score[second], model.variance[first] + model.variance[second]


def _log_odds(pairs: Comparisons, model: Fit) -> tuple[Floats, Floats]:
    """The log-odds that the first item wins, and the factor by which uncertainty shrinks them."""
    (gap, doubt), reliability = _gaps(pairs, model), model.reliability[pairs.worker]
    damping = 1 / np.sqrt(1 + np.pi / 8 * reliability**2 * doubt)
    return damping * reliability * gap, damping


def _predict(pairs: Comparisons, model: Fit) -> tuple[Floats, Floats]:
    """The chance that the first item wins, and how fast it grows with reliability times gap."""
    odds, damping = _log_odds(pairs, model)
    chance = scipy.special.expit(odds)
    return chance, damping * chance * (1 - chance)


def _log_posterior(pairs: Comparisons, model: Fit) -> float:
    odds, damping = _log_odds(pairs, model)
    likelihood = np.sum((scipy.special.log_expit(odds) - (1 - pairs.outcome) * odds) / damping)
    return float(likelihood - model.score @ model.score / (2 * model.spread**2))


def _reliabilities(pairs: Comparisons, model: Fit) -> Floats:
    """Take one Newton step for the workers' reliabilities.

    It allows for the scores' uncertainty, so that workers can't earn trust just by agreeing with
    scores that they set themselves.
    """
    (gap, doubt), (chance, slope) = _gaps(pairs, model), _predict(pairs, model)
    gradient = (
        pairs.by_worker((pairs.outcome - chance) * gap)
        - model.reliability * pairs.by_worker(slope * doubt)
        - (model.reliability - 1) / WORKER_SPREAD**2
    )
    curvature = pairs.by_worker(slope * (gap**2 + doubt)) + WORKER_SPREAD**-2
    reliability = model.reliability + np.clip(gradient / curvature, -0.5, 0.5)
    return np.asarray(reliability / np.abs(reliability[pairs.worker]).mean())


def _spread(model: Fit) -> float:
    step = spread_gradient(model) / (2 * _known_items(model) + SPREAD_DOUBT**-2)
    return min(model.spread * float(np.exp(np.clip(step, -0.5, 0.5))), MOST_SPREAD)


def _known_items(model: Fit) -> float:
    """How many scores the comparisons determine, as opposed to the prior."""
    return float(np.sum(1 - model.variance / model.spread**2))
