"""A table of ratings as arrays with one entry for each rating, so a sparse table stays sparse."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from trocar.crowd.votes import Codes, Floats, Votes
from trocar.errors import InputError

Order = Sequence[Hashable]
"""A scale's steps, from lowest to highest. They count as 1, 2, 3 and so on."""


@dataclass(frozen=True, slots=True)
class Ratings:
    """Rating `r` is `workers[worker[r]]` giving `value[r]` to `items[item[r]]`."""

    item: Codes
    worker: Codes
    value: Floats
    items: pd.Index
    workers: pd.Index
    notes: tuple[str, ...]

    @classmethod
    def from_table(cls, table: pd.DataFrame, order: Order | None = None) -> Self:
        """A row with no label is a missing rating. Of a worker's repeats, the last counts."""
        given = table.dropna(subset="label") if "label" in table else table
        votes = Votes.from_table(given)
        values = _numbers(votes.labels) if order is None else _positions(votes.labels, order)
        notes = votes.notes()
        if unrated := table["item"].nunique() - len(votes.items):
            notes.append(f"Items left out because they have no rating: {unrated}.")
        return cls(
            votes.item, votes.worker, values[votes.label], votes.items, votes.workers, (*notes,)
        )

    @property
    def per_item(self) -> Codes:
        """How many ratings each item has."""
        return np.bincount(self.item)

    @property
    def all_equal(self) -> bool:
        return bool(np.all(self.value == self.value[:1]))


def group_means(values: Floats, group: Codes) -> Floats:
    """The mean of the values that have each code in `group`."""
    return np.bincount(group, values) / np.maximum(np.bincount(group), 1)


def deviations(values: Floats, group: Codes) -> Floats:
    """Each value minus the mean of its group."""
    return values - group_means(values, group)[group]


def _numbers(labels: pd.Index) -> Floats:
    numbers = pd.to_numeric(labels.to_series(), errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := labels[~np.isfinite(numbers)]).size:
        raise InputError(
            f"The rating '{wrong[0]}' is not a number. "
            "Correct it or, if the scale's steps are words, give their order."
        )
    return numbers


def _positions(labels: pd.Index, order: Order) -> Floats:
    steps = pd.Index(list(order))
    if steps.has_duplicates:
        raise InputError(f"The scale has the step '{steps[steps.duplicated()][0]}' twice.")
    position = steps.get_indexer(labels)
    if (wrong := labels[position < 0]).size:
        raise InputError(
            f"The rating '{wrong[0]}' is not on the scale, "
            f"whose steps are: {', '.join(map(str, order))}."
        )
    return position.astype(np.float64) + 1
