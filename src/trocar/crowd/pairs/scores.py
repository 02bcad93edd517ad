"""One score for each item, from many workers' comparisons."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from trocar.crowd.pairs import bradley_terry
from trocar.crowd.pairs.table import Comparisons
from trocar.crowd.pairs.uncertainty import score_variances
from trocar.crowd.ratings.estimate import UPPER
from trocar.crowd.ratings.table import deviations
from trocar.crowd.votes import Codes

_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class PairScores:
    """`items` has each item's score, `low` and `high` (95%), `comparisons`, `group` and `rank`.

    Scores are log-odds: an item 1 above another wins 73% of the average worker's answers. Groups
    are numbered from 1, the largest. They never met, so each has a mean score of 0 and ranks from
    1, the best, and nothing is known of their order. A worker's `reliability` is 1 for the
    average answer, 0 for guessing, and negative for answering the wrong way round.
    """

    items: pd.DataFrame
    reliability: "pd.Series[float]"
    notes: tuple[str, ...] = ()


def score_pairs(table: pd.DataFrame, *, seed: int = 0) -> PairScores:
    """Merge a table with columns worker, left, right and label, by `bradley_terry`.

    The seed affects only the intervals, and only of thousands of items.

    >>> table = pd.DataFrame({"worker": "A", "left": [*"ab"], "right": [*"bc"], "label": [*"ab"]})
    >>> score_pairs(table).items["rank"].to_dict()
    {'a': 1, 'b': 2, 'c': 3}
    """
    pairs = Comparisons.from_table(table)
    group = pairs.groups()
    score = margin = reliability = np.zeros(0)
    if pairs.outcome.size:
        model = bradley_terry.fit(pairs)
        score = deviations(model.score, group)
        margin = scipy.stats.norm.ppf(UPPER) * np.sqrt(score_variances(pairs, model, group, seed))
        reliability = model.reliability
    items = pd.DataFrame(
        {"score": score, "low": score - margin, "high": score + margin}, pairs.items
    )
    rank = items["score"].round(4).groupby(group).rank(method="min", ascending=False)
    return PairScores(
        items.assign(
            comparisons=pairs.by_item().astype(int), group=group + 1, rank=rank.astype(int)
        ),
        pd.Series(reliability, pairs.workers, name="reliability"),
        (*pairs.notes, *group_notes(pairs.items, group)),
    )


def group_notes(items: pd.Index, group: Codes) -> list[str]:
    """Name the groups that never met, if there are any."""
    if (count := group.max(initial=0) + 1) == 1:
        return []
    named = [f"Group {n + 1}: {_some(items[group == n])}." for n in range(min(count, _MOST_NAMED))]
    return [
        f"The items fall into {count} groups that were never compared with each other, so scores "
        f"and ranks hold only within a group. {' '.join(named)}"
    ]


def _some(items: pd.Index) -> str:
    names, more = ", ".join(map(str, items[:_MOST_NAMED])), len(items) - _MOST_NAMED
    return f"{names} and {more} more" if more > 0 else names
