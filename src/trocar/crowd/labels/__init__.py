"""One label for each item, from many workers' labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from trocar.crowd.labels import dawid_skene, hierarchical, majority
from trocar.crowd.votes import UNKNOWN, Votes
from trocar.errors import InputError

__all__ = ["DEFAULT", "METHODS", "LabelConsensus", "infer_labels"]

METHODS: Mapping[str, Callable[[Votes], sparse.csr_array]] = {
    "hierarchical": hierarchical.fit,
    "dawid-skene": dawid_skene.fit,
    "majority": majority.fit,
}
DEFAULT = "hierarchical"

_TIE_WITHIN = 1e-9


@dataclass(frozen=True, slots=True)
class LabelConsensus:
    """`items` has each item's label, confidence and tie. `reliability` is by worker.

    The label is always one that a worker gave the item. A tie goes to the label that sorts first.
    A worker's reliability is the expected share of their labels that are right.
    """

    items: pd.DataFrame
    reliability: "pd.Series[float]"
    notes: tuple[str, ...] = ()


def infer_labels(
    table: pd.DataFrame, method: str = DEFAULT, truth: "pd.Series[str] | None" = None
) -> LabelConsensus:
    """Merge a table with columns item, worker and label, by one of METHODS.

    `truth` maps items to references. They show which workers to trust, but are never copied into
    the result: it is the crowd's answer for every item.
    """
    if method not in METHODS:
        raise InputError(f"There is no method '{method}' for labels. Use {', '.join(METHODS)}.")
    votes = Votes.from_table(table, truth)
    fit = METHODS[method] if len(votes.labels) > 1 else majority.fit  # else nothing to learn
    belief = fit(votes)
    return LabelConsensus(_choose(belief, votes), _reliability(belief, votes), (*votes.notes(),))


def _choose(belief: sparse.csr_array, votes: Votes) -> pd.DataFrame:
    cells = belief.sorted_indices().tocoo()
    confidence = np.zeros(len(votes.items))
    np.maximum.at(confidence, cells.row, cells.data)
    best = cells.data > confidence[cells.row] - _TIE_WITHIN
    _, first, rivals = np.unique(cells.row[best], return_index=True, return_counts=True)
    label = votes.labels[cells.col[best][first]]
    return pd.DataFrame({"label": label, "confidence": confidence, "tie": rivals > 1}, votes.items)


def _reliability(belief: sparse.csr_array, votes: Votes) -> "pd.Series[float]":
    believed = belief[votes.item, votes.label] if len(votes.item) else np.zeros(0)
    reference = votes.truth[votes.item]
    right = np.where(reference == UNKNOWN, believed, reference == votes.label)
    share = np.bincount(votes.worker, right) / np.bincount(votes.worker)
    return pd.Series(share, votes.workers, name="reliability")
