"""Bradley and Terry's model (1952), with a reliability for each worker.

    P(worker w prefers i to j) = logistic(reliability[w] (score[i] - score[j]))

A reliability of 1 is the average answer's, 0 is guessing, and a negative one is answering the
wrong way round. It plays the part of discrimination in item response theory (Birnbaum 1968).
A tie is half a win for each side.

Scores have a normal prior about 0, which keeps an unbeaten item finite, and reliabilities one
about 1, which keeps a worker with few answers near the average. The fit takes turns: a Newton
step for the scores, one for the reliabilities, and a new spread for the scores (MacKay 1992).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import expit, log_expit

from trocar.crowd.pairs.table import Comparisons
from trocar.crowd.votes import Floats

WORKER_SPREAD = 0.6
"""The standard deviation of the reliabilities' prior."""

USUAL_SPREAD, USUAL_SPREAD_ITEMS = 1.5, 4
"""The scores' spread starts here, and is drawn here as if by this many well-known items."""

_MOST_ROUNDS = 200
_TOLERANCE = 1e-4


@dataclass(frozen=True, slots=True)
class Fit:
    """A score an item, a reliability a worker, and the standard deviation of the scores' prior."""

    score: Floats
    reliability: Floats
    spread: float


def fit(pairs: Comparisons) -> Fit:
    """Fit everything. There must be at least one comparison."""
    model = Fit(np.zeros(len(pairs.items)), np.ones(len(pairs.workers)), USUAL_SPREAD)
    for _ in range(_MOST_ROUNDS):
        before = model.score
        model = improve_scores(pairs, model)
        if np.abs(model.score - before).max() < _TOLERANCE:
            break
        variance = rough_variances(pairs, model)
        model = Fit(model.score, _reliabilities(pairs, model, variance), _spread(model, variance))
    return model


def improve_scores(pairs: Comparisons, model: Fit) -> Fit:
    """One Newton step with all else fixed, halved for as long as it overshoots."""
    size = len(pairs.items)
    pull = model.reliability[pairs.worker] * (pairs.outcome - expit(_log_odds(pairs, model)))
    gradient = np.bincount(pairs.first, pull, size) - np.bincount(pairs.second, pull, size)
    step = solve(precision(pairs, model), gradient - model.score / model.spread**2)
    before = _log_posterior(pairs, model) - 1e-9
    while _log_posterior(pairs, moved := replace(model, score=model.score + step)) < before:
        step = step / 2
    return moved


def information(pairs: Comparisons, model: Fit) -> Floats:
    """What each comparison says about the difference of its two scores (Fisher's information)."""
    chance = expit(_log_odds(pairs, model))
    return model.reliability[pairs.worker] ** 2 * chance * (1 - chance)


def precision(pairs: Comparisons, model: Fit) -> sparse.csr_array:
    """The inverse of the scores' covariance: the prior's, plus the graph's weighted Laplacian."""
    weight, each = information(pairs, model), np.arange(len(pairs.items))
    values = np.concatenate([-weight, -weight, pairs.by_item(weight) + model.spread**-2])
    rows = np.concatenate([pairs.first, pairs.second, each])
    columns = np.concatenate([pairs.second, pairs.first, each])
    return sparse.csr_array((values, (rows, columns)))


def solve(matrix: sparse.csr_array, vector: Floats) -> Floats:
    """Conjugate gradients, since factorising a random graph's matrix would make it dense."""
    solution, _ = cg(matrix, vector, rtol=1e-3, M=sparse.diags_array(1 / matrix.diagonal()))
    return np.asarray(solution, float)


def rough_variances(pairs: Comparisons, model: Fit) -> Floats:
    """Each score's variance if its opponents' scores were known."""
    return 1 / (pairs.by_item(information(pairs, model)) + model.spread**-2)


def _log_odds(pairs: Comparisons, model: Fit) -> Floats:
    return model.reliability[pairs.worker] * (model.score[pairs.first] - model.score[pairs.second])


def _log_posterior(pairs: Comparisons, model: Fit) -> float:
    odds = _log_odds(pairs, model)
    likelihood = np.sum(log_expit(odds) - (1 - pairs.outcome) * odds)
    return float(likelihood - model.score @ model.score / (2 * model.spread**2))


def _reliabilities(pairs: Comparisons, model: Fit, variance: Floats) -> Floats:
    """Allows for the scores' uncertainty, lest a worker be trusted for agreeing with themselves."""
    gap = model.score[pairs.first] - model.score[pairs.second]
    doubt = variance[pairs.first] + variance[pairs.second]
    chance = expit(_log_odds(pairs, model))
    weight = chance * (1 - chance)
    gradient = (
        pairs.by_worker((pairs.outcome - chance) * gap)
        - model.reliability * pairs.by_worker(weight * doubt)
        - (model.reliability - 1) / WORKER_SPREAD**2
    )
    curvature = pairs.by_worker(weight * (gap**2 + doubt)) + WORKER_SPREAD**-2
    reliability = model.reliability + np.clip(gradient / curvature, -0.5, 0.5)
    return np.asarray(reliability / np.abs(reliability[pairs.worker]).mean())


def _spread(model: Fit, variance: Floats) -> float:
    known_items = np.sum(1 - variance / model.spread**2)
    squares = model.score @ model.score + USUAL_SPREAD_ITEMS * USUAL_SPREAD**2
    return float(np.sqrt(squares / (known_items + USUAL_SPREAD_ITEMS)))
