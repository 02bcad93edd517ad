"""A table of labels as arrays of codes: the form in which agreement and consensus work on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from trocar.errors import InputError

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]

COLUMNS = ("item", "worker", "label")
UNKNOWN = -1


@dataclass(frozen=True, slots=True)
class Votes:
    """Vote `v` is `workers[worker[v]]` giving `labels[label[v]]` to `items[item[v]]`.

    Names are sorted, and votes are sorted by item and worker, so no trace of row order is left.
    `truth` has the code of each item's reference, or UNKNOWN.
    """

    item: Codes
    worker: Codes
    label: Codes
    truth: Codes
    items: pd.Index
    workers: pd.Index
    labels: pd.Index
    repeats: int

    @classmethod
    def from_table(cls, table: pd.DataFrame, truth: "pd.Series[str] | None" = None) -> Self:
        """Where a worker labelled an item more than once, the last row counts."""
        _check(table, truth)
        item, items = pd.factorize(table["item"], sort=True)
        worker, workers = pd.factorize(table["worker"], sort=True)
        _, from_end = np.unique((item * len(workers) + worker)[::-1], return_index=True)
        rows = len(table) - 1 - from_end

        named = table["label"].iloc[rows]
        if truth is not None and (known := truth.dropna().index.intersection(items)).size:
            named = pd.concat([named, truth.loc[known]])
        else:
            known = items[:0]
        label, labels = pd.factorize(named, sort=True)
        references = np.full(len(items), UNKNOWN)
        references[items.get_indexer(known)] = label[len(rows) :]
        return cls(
            item=item[rows],
            worker=worker[rows],
            label=label[: len(rows)],
            truth=references,
            items=pd.Index(items, name="item"),
            workers=pd.Index(workers, name="worker"),
            labels=pd.Index(labels, name="label"),
            repeats=len(table) - len(rows),
        )

    def counts(self) -> sparse.csr_array:
        """The paper's response matrix R: how many workers gave each item (row) each label."""
        shape = len(self.items), len(self.labels)
        return sparse.csr_array((np.ones(len(self.item)), (self.item, self.label)), shape=shape)

    def notes(self) -> list[str]:
        """Say which rows were left out when the table was read."""
        if not self.repeats:
            return []
        return [
            f"Repeated labels left out: {self.repeats}. "
            "Where a worker labelled an item more than once, the last label counts."
        ]


def _check(table: pd.DataFrame, truth: "pd.Series[str] | None") -> None:
    for column in COLUMNS:
        if column not in table:
            raise InputError(f"The table has no column '{column}'. It needs: item, worker, label.")
        if (empty := table[column].isna()).any():
            raise InputError(f"Row {empty.idxmax()} has no {column}. Fill it in, or drop the row.")
    if truth is not None and truth.index.has_duplicates:
        item = truth.index[truth.index.duplicated()][0]
        raise InputError(f"Item '{item}' has more than one reference. Keep one.")
