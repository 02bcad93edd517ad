"""Expectation-maximisation over workers' confusion matrices, as two sparse products a round.

A *state* is what an item may truly be. A *belief* is an items x states array of probabilities.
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


def converge(
    step: Callable[[Floats], Floats], belief: Floats, votes: Votes, rounds: int, tolerance: float
) -> Floats:
    """Repeat `step` until no probability moves by `tolerance`. References hold throughout.

    Each label's states lie side by side in a belief, the same number for every label.
    """
    known = np.flatnonzero(votes.truth != UNKNOWN)
    state_label = np.arange(belief.shape[1]) // (belief.shape[1] // len(votes.labels))
    allowed = state_label == votes.truth[known, None]

    def hold_references(belief: Floats) -> Floats:
        kept = np.maximum(belief[known], TINY) * allowed
        belief[known] = kept / kept.sum(axis=1, keepdims=True)
        return belief

    belief = hold_references(belief)
    for _ in range(rounds):
        belief, moved = hold_references(step(belief)), belief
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
