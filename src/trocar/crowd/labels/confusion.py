"""Expectation-maximisation over workers' confusion matrices, as two sparse products a round.

A *state* is what an item may truly be: a label, or one of its subtypes, which lie side by side.
A *belief* is an items x states array of probabilities.
An *answer* is a worker together with a label that they used: only those rows of a confusion
matrix are ever needed, so counts and matrices are held as answers x states.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from trocar.crowd.votes import UNKNOWN, Floats, Votes
from trocar.errors import InputError

MAX_CELLS = 50_000_000
TINY = 1e-10


class Answers:
    """Which answers each item got. Answer `a` is `worker[a]` giving `label[a]`."""

    def __init__(self, votes: Votes) -> None:
        labels = len(votes.labels)
        codes, answer = np.unique(votes.worker * labels + votes.label, return_inverse=True)
        if max(len(votes.items), len(codes)) * labels > MAX_CELLS:
            raise InputError(
                f"{labels:,} different labels are too many to learn how workers confuse them. "
                "Check that the label column is the right one, or use the method 'majority'."
            )
        self.worker, self.label = np.divmod(codes, labels)
        self._of_item = sparse.csr_array((np.ones(len(answer)), (votes.item, answer)))
        self._of_worker = sparse.csr_array((np.ones(len(codes)), (self.worker, range(len(codes)))))

    def count(self, belief: Floats) -> Floats:
        """How often each answer was given in each state."""
        return np.asarray(self._of_item.T @ belief)

    def worker_totals(self, values: Floats) -> Floats:
        """For each answer, the sum of `values` over all answers of the same worker."""
        return np.asarray(self._of_worker @ values)[self.worker]

    def posterior(self, confusion: Floats, shares: Floats) -> Floats:
        """Bayes' rule, from each answer's probability in each state and each state's share."""
        logits = self._of_item @ np.log(np.maximum(confusion, TINY))
        odds = np.ascontiguousarray(logits.T)  # NumPy reduces long rows much faster than short
        odds += np.log(np.maximum(shares, TINY))[:, None]
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return np.ascontiguousarray(odds.T, dtype=float)


def iterate(
    step: Callable[[Floats], Floats], belief: Floats, votes: Votes, rounds: int, tolerance: float
) -> Floats:
    """Apply `step` for `rounds`, or until no probability moves by `tolerance`.

    Each step learns from a belief that holds the references, and answers from the votes alone.
    """
    known = np.flatnonzero(votes.truth != UNKNOWN)
    state_label = np.arange(len(votes.labels)).repeat(belief.shape[1] // len(votes.labels))
    allowed = state_label == votes.truth[known, None]
    for _ in range(rounds):
        answered = belief[known]
        held = np.maximum(answered, TINY) * allowed
        belief[known] = held / held.sum(axis=1, keepdims=True)
        belief, moved = step(belief), belief
        moved[known] = answered
        moved -= belief
        if max(moved.max(), -moved.min()) < tolerance:
            break
    return belief


def among_given(belief: Floats, voted: sparse.csr_array) -> sparse.csr_array:
    """Keep each item's probabilities for the labels that it was given.

    A label that no worker gave has no marks behind it, so it can't be a frame's consensus.
    """
    kept = belief[voted.tocoo().coords]
    return sparse.csr_array((kept, voted.indices, voted.indptr), voted.shape)
