"""A crowd's mean ratings against a panel's, on the items that both rated.

Pearson's r says whether they order the items alike. Its interval is Fisher's (1921):
tanh(atanh(r) +- 1.96 / sqrt(n - 3)). A crowd can correlate well and still rate everything a step
higher, so the differences are described too (Bland and Altman 1986): their mean is the bias, and
95% of them are expected within the limits of agreement, bias +- 1.96 standard deviations.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from trocar.crowd.ratings.agreement import RatingAgreement, rating_agreement
from trocar.crowd.ratings.estimate import UPPER, Estimate
from trocar.crowd.ratings.means import mean_ratings
from trocar.crowd.ratings.table import Order
from trocar.crowd.votes import Floats


@dataclass(frozen=True, slots=True)
class PanelComparison:
    """A figure that is undefined is None, and `notes` says why.

    `items` has the columns crowd and panel, and for a Bland-Altman plot their `mean` and their
    `difference`, which is crowd minus panel. `crowd` and `panel` are each side's own agreement on
    those items, with the raters that it needs.
    """

    items: pd.DataFrame
    correlation: Estimate | None
    bias: Estimate | None
    limits_of_agreement: tuple[float, float] | None
    crowd: RatingAgreement
    panel: RatingAgreement
    notes: tuple[str, ...]


def compare_with_panel(
    crowd: pd.DataFrame, panel: pd.DataFrame, order: Order | None = None
) -> PanelComparison:
    """Compare two tables with columns item, worker and label. Labels are numbers, or in `order`."""
    of_crowd, of_panel = (mean_ratings(table, order).items["score"] for table in (crowd, panel))
    both = pd.concat({"crowd": of_crowd, "panel": of_panel}, axis="columns")
    items = both.dropna()
    items = items.assign(mean=items.mean(axis="columns"), difference=items.crowd - items.panel)
    correlation, notes = _correlation(items["crowd"].to_numpy(), items["panel"].to_numpy())
    bias, limits = _bland_altman(items["difference"].to_numpy())
    if bias is None:
        notes.append("The bias and limits are undefined: both sides must rate two or more items.")
    if unshared := len(both) - len(items):
        notes.append(f"Items left out because only one side rated them: {unshared}.")
    return PanelComparison(
        items,
        correlation,
        bias,
        limits,
        crowd=rating_agreement(crowd[crowd["item"].isin(items.index)], order),
        panel=rating_agreement(panel[panel["item"].isin(items.index)], order),
        notes=(*notes,),
    )


def _correlation(crowd: Floats, panel: Floats) -> tuple[Estimate | None, list[str]]:
    if len(crowd) < 4:
        return None, ["The correlation is undefined: both sides must rate four or more items."]
    if any(np.ptp(means) <= 1e-12 * np.abs(means).max() for means in (crowd, panel)):
        return None, ["The correlation is undefined: one side gives every item the same mean."]
    r = float(np.corrcoef(crowd, panel)[0, 1])
    if abs(r) > 1 - 1e-12:
        return Estimate(r), ["The correlation is perfect, so it has no interval."]
    margin = scipy.stats.norm.ppf(UPPER) / np.sqrt(len(crowd) - 3)
    low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    return Estimate(r, float(low), float(high)), []


def _bland_altman(differences: Floats) -> tuple[Estimate | None, tuple[float, float] | None]:
    if (count := len(differences)) < 2:
        return None, None
    bias, deviation = float(differences.mean()), float(differences.std(ddof=1))
    margin = float(scipy.stats.t.ppf(UPPER, count - 1) * deviation / np.sqrt(count))
    limits = bias - 1.96 * deviation, bias + 1.96 * deviation
    return Estimate(bias, bias - margin, bias + margin) if margin else Estimate(bias), limits
