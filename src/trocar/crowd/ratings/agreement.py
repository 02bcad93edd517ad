"""How far raters agree on a scale: every figure for one table."""

from dataclasses import dataclass, field, replace

import pandas as pd
import scipy

from trocar.crowd.ratings.alpha import krippendorff_alpha
from trocar.crowd.ratings.estimate import Estimate
from trocar.crowd.ratings.icc import FORMS, intraclass_correlations
from trocar.crowd.ratings.kappa import weighted_kappa
from trocar.crowd.ratings.spearman_brown import raters_needed
from trocar.crowd.ratings.table import Order, Ratings


@dataclass(frozen=True, slots=True)
class RatingAgreement:
    """The figures for one table. One that is undefined is None, and `notes` says why.

    All are 1 for perfect agreement and 0 for what chance would give. `icc` has each of FORMS.
    `raters_per_item` is their k. `raters_needed` is how many ratings an item needs for its mean
    to have a reliability of 0.8, going by icc2 or, where that is undefined, by icc1.
    """

    items: int
    workers: int
    labels: int
    notes: tuple[str, ...]
    icc: dict[str, Estimate | None] = field(default_factory=lambda: dict.fromkeys(FORMS))
    weighted_kappa: float | None = None
    ordinal_alpha: float | None = None
    interval_alpha: float | None = None
    raters_per_item: float | None = None
    raters_needed: int | None = None


def rating_agreement(table: pd.DataFrame, order: Order | None = None) -> RatingAgreement:
    """Measure a table with columns item, worker and label. Labels are numbers, or in `order`.

    >>> table = pd.DataFrame({"item": [*"abcdef"] * 2, "worker": [*"AAAAAABBBBBB"]})
    >>> table["label"] = [1, 1, 2, 2, 5, 5] + [1, 2, 1, 2, 5, 5]
    >>> round(rating_agreement(table).weighted_kappa, 3)
    0.942
    """
    ratings = Ratings.from_table(table, order)
    counted = RatingAgreement(
        len(ratings.items), len(ratings.workers), len(ratings.value), ratings.notes
    )
    if reason := _why_undefined(ratings):
        note = f"The ICCs, weighted kappa and alpha for ratings are undefined: {reason}."
        return replace(counted, notes=(*ratings.notes, note))
    icc, icc_notes = intraclass_correlations(ratings)
    kappa, kappa_notes = weighted_kappa(ratings)
    alpha = krippendorff_alpha(ratings, ordinal=False)
    single = icc["icc2"] or icc["icc1"]
    return replace(
        counted,
        icc=icc,
        weighted_kappa=kappa,
        ordinal_alpha=krippendorff_alpha(ratings, ordinal=True),
        interval_alpha=alpha,
        raters_per_item=float(scipy.stats.hmean(ratings.per_item)),
        raters_needed=raters_needed(single.value) if single else None,
        notes=(*ratings.notes, *icc_notes, *kappa_notes, *_notes(ratings, alpha)),
    )


def _why_undefined(ratings: Ratings) -> str | None:
    if not ratings.value.size:
        return "there are no ratings"
    if ratings.per_item.max() < 2:
        return "no item has ratings from two workers"
    return "every rating is the same" if ratings.all_equal else None


def _notes(ratings: Ratings, alpha: float | None) -> list[str]:
    notes = []
    if alpha is None:
        notes.append("Alpha is undefined: all items with two or more workers have the same rating.")
    fewest, most = ratings.per_item.min(), ratings.per_item.max()
    if fewest < most:
        notes.append(
            f"Items have {fewest} to {most} ratings. The ICCs use them all, and k is their "
            f"harmonic mean, {scipy.stats.hmean(ratings.per_item):.2f}."
        )
    return notes
