"""Dawid-Skene with priors learnt from the crowd, and with subtypes of each class.

1. A worker's confusion matrix starts from what is known without it: the worker's overall skill,
   and the mistakes that the whole crowd makes. Their own counts then pull it away from there.
2. Where workers gave enough labels, each class is split into subtypes with matrices of their own,
   as in EBCC (Li, Rubinstein and Cohn 2019). A subtype that fools several workers at once
   can explain their agreement, which Dawid-Skene would take for skill.
3. The confidence allows for votes on one item being less than independent.
"""

import numpy as np
from scipy import sparse

from trocar.crowd.labels import majority
from trocar.crowd.labels.confusion import Answers, among_given, iterate
from trocar.crowd.votes import Floats, Votes

PRIOR_SKILL = 0.7
PRIOR_LABELS = 4
"""What the priors on skill and on the crowd's mistakes are worth, in labels."""
MAX_SUBTYPES = 4
LABELS_PER_CELL = 50
"""What a subtype costs: labels for each cell of a typical worker's confusion matrix."""
ROUNDS_PER_SUBTYPE = 15
"""Few, on purpose: on thin tables, later rounds fit noise."""
CORRELATION = 0.3
"""Between two votes on one item. It makes n votes worth n / (1 + (n - 1) * CORRELATION)."""


def fit(votes: Votes, seed: int = 0) -> sparse.csr_array:
    """The probability of each label that an item was given. `seed` sets the first subtypes."""
    answers, voted = Answers(votes), majority.fit(votes)
    voted_sizes, subtypes = voted.sum(axis=0), _affordable_subtypes(votes)
    prior_labels = subtypes * max(2, len(votes.labels) ** 0.5)  # more cells, more noise to resist

    def step(belief: Floats) -> Floats:
        counts = answers.count(belief)
        prior = _expected_confusion(answers, _by_class(counts, subtypes)).repeat(subtypes, axis=1)
        confusion = _shrink(counts, answers.worker_totals(counts), prior, prior_labels)
        return answers.posterior(confusion, _state_shares(belief, voted_sizes))

    split = np.random.default_rng(seed).dirichlet(np.ones(subtypes), len(votes.items))
    belief = voted.toarray().repeat(subtypes, axis=1) * np.tile(split, len(votes.labels))
    belief = iterate(step, belief, votes, ROUNDS_PER_SUBTYPE * subtypes, tolerance=1e-4)
    return among_given(_temper(_by_class(belief, subtypes), votes), voted)


def _affordable_subtypes(votes: Votes) -> int:
    typical_load = np.bincount(votes.worker)[votes.worker].mean()
    return int(np.clip(typical_load / len(votes.labels) ** 2 // LABELS_PER_CELL, 1, MAX_SUBTYPES))


def _by_class(by_state: Floats, subtypes: int) -> Floats:
    return np.asarray(by_state.reshape(len(by_state), -1, subtypes).sum(axis=2))


def _expected_confusion(answers: Answers, counts: Floats) -> Floats:
    """Each answer's probability in each class, from the worker's skill and the crowd's mistakes."""
    classes = counts.shape[1]
    right = answers.label[:, None] == np.arange(classes)  # answers x classes
    hits, given = counts[right], counts.sum(axis=1)
    crowd_skill = _shrink(hits.sum(), given.sum(), PRIOR_SKILL)
    skill = _shrink(answers.worker_totals(hits), answers.worker_totals(given), crowd_skill)

    mistakes = np.zeros((classes, classes))  # label given x class
    np.add.at(mistakes, answers.label, counts)
    popularity = (mistakes.sum(axis=1, keepdims=True) + 1) * (1 - np.eye(classes))
    np.fill_diagonal(mistakes, 0)
    mistakes = _shrink(mistakes, mistakes.sum(axis=0), popularity / popularity.sum(axis=0))
    return np.where(right, skill[:, None], (1 - skill[:, None]) * mistakes[answers.label])


def _shrink(
    count: Floats, total: Floats, prior: Floats | float, prior_labels: float = PRIOR_LABELS
) -> Floats:
    """count / total, as if `prior_labels` more had come at the rate of `prior`."""
    return (count + prior_labels * prior) / (total + prior_labels)


def _state_shares(belief: Floats, voted_sizes: Floats) -> Floats:
    """Class sizes stay halfway to those of the plain vote, so that no class can swallow another."""
    sizes = np.einsum("is->s", belief).reshape(len(voted_sizes), -1) + 1  # classes x subtypes
    class_sizes = sizes.sum(axis=1, keepdims=True)
    shares = (class_sizes + voted_sizes[:, None]) * sizes / class_sizes
    return np.ravel(shares / shares.sum())


def _temper(belief: Floats, votes: Votes) -> Floats:
    raters = np.bincount(votes.item)[:, None]
    softened = belief ** (1 / (1 + (raters - 1) * CORRELATION))
    return np.asarray(softened / softened.sum(axis=1, keepdims=True))
