"""Simulated ratings whose true reliabilities are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats


@dataclass(frozen=True)
class Design:
    """Who rates what. With `per_item`, workers are drawn for each item, a few being very busy."""

    items: int
    workers: int
    missing: float = 0.0
    per_item: tuple[int, int] | None = None

    def cells(self, rng):
        if self.per_item is None:
            return np.nonzero(rng.random((self.items, self.workers)) >= self.missing)
        item = np.arange(self.items).repeat(rng.integers(*self.per_item, self.items, endpoint=True))
        activity = 1 / np.arange(1, self.workers + 1)
        worker = rng.choice(self.workers, len(item), p=activity / activity.sum())
        return np.divmod(np.unique(item * self.workers + worker), self.workers)


def simulate(design, *, leniency=0.5, error=0.8, seed=0):
    """A table, and each item's true value. Those have a standard deviation of 1."""
    rng = np.random.default_rng(seed)
    item, worker = design.cells(rng)
    truth = rng.normal(size=design.items)
    label = rng.normal(truth[item] + rng.normal(0, leniency, design.workers)[worker], error)
    return pd.DataFrame({"item": item, "worker": worker, "label": label}), pd.Series(truth)


def true_iccs(table, *, leniency=0.5, error=0.8):
    k = stats.hmean(table["item"].value_counts())
    noise = {"icc1": leniency**2 + error**2, "icc2": leniency**2 + error**2, "icc3": error**2}
    return {form: 1 / (1 + variance) for form, variance in noise.items()} | {
        f"{form}k": 1 / (1 + variance / k) for form, variance in noise.items()
    }
