"""Split-half reliability: how far the scores would repeat with other answers.

The comparisons are dealt at random into two halves, and each half is fitted alone. Pearson's r
between the two sets of scores is averaged over several deals. A half has half the answers, so the
figure for the whole table is 2 r / (1 + r) (Spearman 1910; Brown 1910).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trocar.crowd.pairs import bradley_terry
from trocar.crowd.pairs.scores import group_notes
from trocar.crowd.pairs.table import Comparisons
from trocar.crowd.ratings.spearman_brown import spearman_brown

MOST_SPLITS = 20
_ENOUGH_ITEMS = 4000
"""Splitting stops once this many items have been correlated, since the mean is steady by then."""


@dataclass(frozen=True, slots=True)
class PairAgreement:
    """`split_half` is 1 if the scores would repeat exactly, and 0 if they are noise.

    If it is undefined it is None, and `notes` says why. `groups` counts the sets of items that
    were never compared with each other.
    """

    split_half: float | None
    items: int
    workers: int
    comparisons: int
    ties: int
    groups: int
    notes: tuple[str, ...]


def pair_agreement(table: pd.DataFrame, *, seed: int = 0) -> PairAgreement:
    """Measure a table with columns worker, left, right and label."""
    pairs = Comparisons.from_table(table)
    group = pairs.groups()
    reliability, notes = _split_half(pairs, np.random.default_rng(seed))
    return PairAgreement(
        reliability,
        items=len(pairs.items),
        workers=len(pairs.workers),
        comparisons=len(pairs.outcome),
        ties=int(np.sum(pairs.outcome == 0.5)),
        groups=len(np.unique(group)),
        notes=(*pairs.notes, *group_notes(pairs.items, group), *notes),
    )


def _split_half(pairs: Comparisons, rng: np.random.Generator) -> tuple[float | None, list[str]]:
    if len(pairs.items) < 3:
        return None, ["Split-half reliability is undefined: it needs three or more items."]
    splits = min(MOST_SPLITS, 1 + _ENOUGH_ITEMS // len(pairs.items))
    found = [r for _ in range(splits) if (r := _correlate_halves(pairs, rng)) is not None]
    if len(found) < splits / 2:
        return None, [
            "Split-half reliability is undefined: "
            "half of the comparisons are too few to tell the items apart."
        ]
    r = float(np.mean(found))
    # The correction is for a shared signal. It would only magnify a negative r, past -1.
    return spearman_brown(r, 2) if r > 0 else r, []


def _correlate_halves(pairs: Comparisons, rng: np.random.Generator) -> float | None:
    dealt = np.array_split(rng.permutation(len(pairs.outcome)), 2)
    halves = [pairs.take(np.sort(rows)) for rows in dealt]
    in_both = np.all([half.by_item() > 0 for half in halves], axis=0)
    if in_both.sum() < 3:
        return None
    scores = np.array([bradley_terry.fit(half).score[in_both] for half in halves])
    return float(np.corrcoef(scores)[0, 1]) if scores.std(axis=1).min() > 1e-3 else None
