"""A table of paired comparisons as arrays of codes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from trocar.crowd.votes import Codes, Floats
from trocar.errors import InputError

COLUMNS = ("worker", "left", "right", "label")
TIE = "neither"


@dataclass(frozen=True, slots=True)
class Comparisons:
    """In comparison `c`, `workers[worker[c]]` saw `items[first[c]]` and `items[second[c]]`.

    `outcome` is 1 if the first won, 0 if the second did, and 1/2 for a tie. Names, sides and rows
    are all sorted, so no trace of the table's order is left.
    """

    worker: Codes
    first: Codes
    second: Codes
    outcome: Floats
    items: pd.Index
    workers: pd.Index
    notes: tuple[str, ...]

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        """Rows with no label, or with one item on both sides, are counted and left out."""
        _check(table)
        table, notes = _usable(table)
        worker, workers = pd.factorize(table["worker"], sort=True)
        sides, items = pd.factorize(pd.concat([table["left"], table["right"]]), sort=True)
        left, right = sides.reshape(2, -1)
        left_share = _left_share(table)
        first, second = np.minimum(left, right), np.maximum(left, right)
        outcome = np.where(left == first, left_share, 1 - left_share)
        names = pd.Index(items, name="item"), pd.Index(workers, name="worker")
        unsorted = cls(worker, first, second, outcome, *names, (*notes,))
        return unsorted.take(np.lexsort((outcome, worker, second, first)))

    def take(self, rows: Codes) -> Self:
        """Keep only these comparisons. Every item and worker keeps its code."""
        return replace(
            self,
            worker=self.worker[rows],
            first=self.first[rows],
            second=self.second[rows],
            outcome=self.outcome[rows],
        )

    def by_item(self, values: Floats | None = None) -> Floats:
        """For each item, the sum of `values` over its comparisons, or else their number."""
        size = len(self.items)
        sums = np.bincount(self.first, values, size) + np.bincount(self.second, values, size)
        return sums.astype(float)

    def net_by_item(self, values: Floats) -> Floats:
        """For each item, sum `values` where it is first, and subtract them where it is second."""
        size = len(self.items)
        sums = np.bincount(self.first, values, size) - np.bincount(self.second, values, size)
        return sums.astype(float)

    def by_worker(self, values: Floats) -> Floats:
        """For each worker, the sum of `values` over their comparisons."""
        return np.bincount(self.worker, values, len(self.workers)).astype(float)

    def groups(self) -> Codes:
        """Each item's group, the largest being 0. No chain of comparisons links two groups."""
        size = len(self.items)
        met = sparse.coo_array((np.ones(len(self.first)), (self.first, self.second)), (size, size))
        _, group = scipy.sparse.csgraph.connected_components(met, directed=False)
        return np.argsort(np.argsort(-np.bincount(group), kind="stable"))[group]


def _check(table: pd.DataFrame) -> None:
    for column in COLUMNS:
        if column not in table:
            raise InputError(f"The table has no column '{column}'. It needs: {', '.join(COLUMNS)}.")
        if column != "label" and (empty := table[column].isna()).any():
            raise InputError(
                f"Row {empty.idxmax()} has nothing under '{column}'. Fill it in, or drop the row."
            )


def _usable(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    itself = table["left"].to_numpy(object) == table["right"].to_numpy(object)
    unanswered = table["label"].isna().to_numpy() & ~itself
    reasons = {"compare an item with itself": itself, "have no label": unanswered}
    notes = [
        f"Rows left out because they {reason}: {rows.sum()}."
        for reason, rows in reasons.items()
        if rows.any()
    ]
    return table[~itself & ~unanswered], notes


def _left_share(table: pd.DataFrame) -> Floats:
    left, right, label = (table[column].to_numpy(object) for column in COLUMNS[1:])
    share = np.select([label == left, label == right, label == TIE], [1.0, 0.0, 0.5], np.nan)
    if np.isnan(share).any():
        row = np.isnan(share).argmax()
        raise InputError(
            f"Row {table.index[row]} compares '{left[row]}' with '{right[row]}', but its label is "
            f"'{label[row]}'. A label must be the item that won, or '{TIE}'."
        )
    return share
