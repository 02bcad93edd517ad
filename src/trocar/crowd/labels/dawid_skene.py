"""Dawid and Skene (1979): a confusion matrix for each worker, by maximum likelihood.

    P(item is k) ~ share[k] * product over its votes of confusion[worker][label given | k]

It needs many labels from each worker. Where there are few, it trusts chance patterns.
"""

import numpy as np
from scipy import sparse

from trocar.crowd.labels import majority
from trocar.crowd.labels.confusion import TINY, Answers, among_given, iterate
from trocar.crowd.votes import Floats, Votes


def fit(votes: Votes, rounds: int = 100, tolerance: float = 1e-4) -> sparse.csr_array:
    """The probability of each label that an item was given, starting from the votes' shares."""
    answers = Answers(votes)

    def step(belief: Floats) -> Floats:
        counts = np.maximum(answers.count(belief), TINY)
        shares = np.einsum("ik->k", belief) / len(belief)
        return answers.posterior(counts / answers.worker_totals(counts), shares)

    voted = majority.fit(votes)
    return among_given(iterate(step, voted.toarray(), votes, rounds, tolerance), voted)
