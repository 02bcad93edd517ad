"""The six intraclass correlations (Shrout and Fleiss 1979; intervals by McGraw and Wong 1996).

Each is the share of a rating's variance that is due to the item:

    icc1 = items / (items + all else)           each item has raters of its own
    icc2 = items / (items + workers + error)    absolute agreement: leniency counts against it
    icc3 = items / (items + error)              consistency: each rater's leniency is forgiven

icc1k, icc2k and icc3k are the same for an item's mean rating. The paper needs a complete table.
Here the variances come from `anova`, which does not, and k is the harmonic mean of the items'
numbers of ratings, since a mean's error variance goes as 1 / k.
"""

import math
from dataclasses import replace

import scipy

from trocar.crowd.ratings.anova import Anova, one_way, two_way
from trocar.crowd.ratings.estimate import UPPER, Estimate
from trocar.crowd.ratings.spearman_brown import spearman_brown
from trocar.crowd.ratings.table import Ratings

FORMS = ("icc1", "icc2", "icc3", "icc1k", "icc2k", "icc3k")


def intraclass_correlations(ratings: Ratings) -> tuple[dict[str, Estimate | None], list[str]]:
    """Each of FORMS, and notes on those that are undefined.

    Some item must have two ratings, and the ratings must not all be equal.
    """
    found: dict[str, Estimate | None] = dict.fromkeys(FORMS)
    if len(ratings.items) < 2:
        return found, ["The ICCs are undefined: they need two or more items."]
    analyses, notes = {"icc1": one_way(ratings)}, []
    if crossed := two_way(ratings):
        analyses |= {"icc2": crossed, "icc3": replace(crossed, workers=None)}
    else:
        notes.append(
            "icc2, icc3, icc2k and icc3k are undefined: workers share too few items "
            "to tell a lenient worker from a good item."
        )
    raters = float(scipy.stats.hmean(ratings.per_item))
    for form, anova in analyses.items():
        found[form] = single = _of_one_rating(anova)
        found[f"{form}k"] = single and _of_the_mean(single, raters)
    return found, notes + _notes({form: found[form] for form in FORMS if form[:4] in analyses})


def _of_one_rating(anova: Anova) -> Estimate | None:
    value = _correlation(anova)
    if value is None:
        return None
    if value > 1 - 1e-12:
        return Estimate(1.0)
    df = anova.items.df, _noise_df(anova, value)
    low, high = (_correlation(anova, float(scipy.stats.f.ppf(q, *df))) for q in (UPPER, 1 - UPPER))
    return _estimate(value, low, high)


def _of_the_mean(single: Estimate, raters: float) -> Estimate | None:
    value, low, high = (
        None if figure is None else spearman_brown(figure, raters)
        for figure in (single.value, single.low, single.high)
    )
    return None if value is None else _estimate(value, low, high)


def _estimate(value: float, low: float | None, high: float | None) -> Estimate:
    if low is None or high is None or not low < value < high:
        return Estimate(value)
    return Estimate(value, low, high)


def _correlation(anova: Anova, f: float = 1.0) -> float | None:
    """The ICC after dividing the items' mean square by `f`, which gives an interval's end."""
    if not f > 0:
        return None
    noise = error = anova.error.value
    if workers := anova.workers:
        noise += (workers.value - error) / workers.replicates
    items = (anova.items.value / f - error) / anova.items.replicates
    return items / (items + noise) if items + noise > 1e-12 else None


def _noise_df(anova: Anova, icc: float) -> float:
    """The degrees of freedom of what the items' mean square is compared with (Satterthwaite)."""
    error, workers = anova.error, anova.workers
    if workers is None:
        return error.df
    weight = anova.items.replicates * icc / (1 - icc) / workers.replicates
    of_workers = weight * workers.value
    of_error = (1 + weight * (workers.replicates - 1)) * error.value
    variance = of_workers**2 / workers.df + of_error**2 / error.df
    return (of_workers + of_error) ** 2 / variance if variance else math.nan


def _notes(found: dict[str, Estimate | None]) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for form, icc in found.items():
        if icc is None:
            reason = "Undefined, because the items differ too little"
        elif icc.low is not None:
            continue
        elif math.isclose(icc.value, 1):
            reason = "No interval, because there is no disagreement to measure it by"
        else:
            reason = "No interval, because there are too few ratings or the items differ too little"
        reasons.setdefault(reason, []).append(form)
    return [f"{reason}: {', '.join(forms)}." for reason, forms in reasons.items()]
