"""How far workers agree, and how often their mode is right (Kim et al., section 2.3).

Every figure is a weighted sum of per-item statistics, which `resampling` draws from.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trocar.crowd.votes import UNKNOWN, Floats, Votes

FIGURES = ("percent_agreement", "fleiss_kappa", "krippendorff_alpha", "accuracy")


@dataclass(frozen=True, slots=True)
class Agreement:
    """The figures for one table. One that is undefined is None, and `notes` says why.

    `percent_agreement` is the share of an item's workers who gave its commonest label, averaged
    over items. Kappa and alpha are 1 for perfect agreement and 0 for what chance would give.
    `accuracy` is how often the commonest label is the reference; a tie of k labels scores 1/k.
    """

    percent_agreement: float | None
    fleiss_kappa: float | None
    krippendorff_alpha: float | None
    accuracy: float | None
    items: int
    workers: int
    labels: int
    references: int
    notes: tuple[str, ...]


def agreement(table: pd.DataFrame, truth: "pd.Series[str] | None" = None) -> Agreement:
    """Measure a table with columns item, worker and label. `truth` maps items to references.

    >>> table = pd.DataFrame({"item": list("1122"), "worker": list("ABAB"), "label": list("xxxy")})
    >>> agreement(table).percent_agreement
    0.75
    """
    votes = Votes.from_table(table, truth)
    tally = Tally(votes)
    figures = tally.figures(np.ones(len(votes.items)))
    return Agreement(
        **{name: None if math.isnan(value) else value for name, value in figures.items()},
        items=len(votes.items),
        workers=len(votes.workers),
        labels=len(votes.item),
        references=int(tally.referenced.sum()),
        notes=(*votes.notes(), *_agreement_notes(tally), *_accuracy_notes(tally, truth)),
    )


class Tally:
    """Each item's contribution to the figures. The methods take a weight for each item."""

    def __init__(self, votes: Votes) -> None:
        self.counts = votes.counts()  # items x labels, sparse
        cells = self.counts.tocoo()
        size = len(votes.items)
        self.raters = np.bincount(cells.row, cells.data, size)
        self.paired = self.raters > 1
        self.referenced = votes.truth != UNKNOWN

        most = np.zeros(size)
        np.maximum.at(most, cells.row, cells.data)
        self.modal_share = most / self.raters  # equation 1
        agreeing_pairs = np.bincount(cells.row, cells.data * (cells.data - 1), size)
        self.pair_share = agreeing_pairs / np.maximum(self.raters * (self.raters - 1), 1)  # 3

        modal = cells.data == most[cells.row]
        right = modal & (cells.col == votes.truth[cells.row])
        self.credit = np.bincount(cells.row, right, size) / np.bincount(cells.row, modal, size)

    def figures(self, weights: Floats) -> dict[str, float]:
        """Each of FIGURES, or NaN where it is undefined."""
        compared = (weights * self.paired).any()
        return {
            "percent_agreement": _mean(self.modal_share, weights * compared),
            "fleiss_kappa": self._kappa(weights),
            "krippendorff_alpha": self._alpha(weights),
            "accuracy": _mean(self.credit, weights * self.referenced),
        }

    def _kappa(self, weights: Floats) -> float:
        """Gwet's form of Fleiss' kappa, which is equation 6 when all items have equal raters.

        Each item counts once in the labels' shares, however many workers it had.
        """
        shares = (weights / self.raters) @ self.counts
        if np.count_nonzero(shares) < 2:
            return math.nan
        chance = float(shares @ shares / shares.sum() ** 2)
        return (_mean(self.pair_share, weights * self.paired) - chance) / (1 - chance)

    def _alpha(self, weights: Floats) -> float:
        """Krippendorff's nominal alpha, in which each label that has a partner counts once."""
        weights = weights * self.paired
        totals = weights @ self.counts
        if np.count_nonzero(totals) < 2:
            return math.nan
        chance = float(totals @ (totals - 1) / (totals.sum() * (totals.sum() - 1)))
        return (_mean(self.pair_share, weights * self.raters) - chance) / (1 - chance)


def _mean(values: Floats, weights: Floats) -> float:
    return float(values @ weights / weights.sum()) if weights.any() else math.nan


def _agreement_notes(tally: Tally) -> list[str]:
    if not tally.raters.size:
        return ["There are no labels, so every figure is undefined."]
    if not tally.paired.any():
        return ["Agreement is undefined: no item has labels from two workers."]
    notes = []
    if np.count_nonzero(tally.counts.sum(axis=0)) < 2:
        notes.append(
            "Kappa and alpha are undefined: every label is the same, "
            "so chance alone would give full agreement."
        )
    elif np.count_nonzero(tally.paired @ tally.counts) < 2:
        notes.append("Alpha is undefined: all items with two or more workers have the same label.")
    if alone := np.count_nonzero(~tally.paired):
        notes.append(
            f"Items with one label only: {alone}. They count as full percent agreement, "
            "enter kappa's chance term only, and are left out of alpha."
        )
    return notes


def _accuracy_notes(tally: Tally, truth: "pd.Series[str] | None") -> list[str]:
    if truth is None:
        return ["Accuracy is undefined: no references were given."]
    if not (matched := int(tally.referenced.sum())):
        return ["Accuracy is undefined: no labelled item has a reference."]
    notes = []
    if matched < len(tally.referenced):
        notes.append(
            f"Accuracy is over the {matched} of {len(tally.raters)} items with a reference."
        )
    if unused := truth.count() - matched:
        notes.append(f"References for items that have no label: {unused}.")
    return notes
