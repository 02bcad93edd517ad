"""Which pairs to ask next.

An answer says most when it is in doubt: when the two scores are close, and little is known of
them. With a win chance of p, one answer is expected to lower the variances u and v of the scores by

    w u^2 / (1 + w (u + v))  and  w v^2 / (1 + w (u + v)),    w = p (1 - p)

An error in a score moves its rank in proportion to the density of scores there, so a pair's gain
is the sum of the two, each times the square of that density.

Weighing every pair would take quadratic time. So each sweep draws a score for each item from what
is known (Thompson 1933), sorts them, weighs only near neighbours, and takes the best few pairs that
share no item. Pairs that join two unconnected groups come before all others.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np
import pandas as pd
import scipy

from trocar.crowd.pairs import bradley_terry
from trocar.crowd.pairs.table import COLUMNS, Comparisons
from trocar.crowd.votes import Codes, Floats
from trocar.errors import InputError

Item = TypeVar("Item", bound=Hashable)

NEIGHBOURS = 4
ITEMS_A_PAIR = 8
"""A sweep takes one pair for this many items, so an item that needs more pairs gets them."""


def choose_pairs(
    items: Iterable[Item],
    count: int,
    comparisons: pd.DataFrame | None = None,
    asked: Iterable[tuple[Item, Item]] = (),
    *,
    seed: int = 0,
) -> list[tuple[Item, Item]]:
    """`count` new pairs of `items`, each as (left, right) at random. Fewer if no more are left.

    `comparisons` has the answers so far, and may hold items that are no longer offered. No pair
    in it or in `asked` is chosen again. The items are all connected as soon as there are pairs
    enough, which is one fewer than the items, provided that each pair asked gets an answer.

    >>> len(choose_pairs("abc", 5, asked=[("b", "a")]))
    2
    """
    if count < 0:
        raise InputError(f"Can't choose {count} pairs. Ask for 0 or more.")
    offered = pd.Index(list(items), tupleize_cols=False).unique().sort_values()
    pairs = Comparisons.from_table(
        pd.DataFrame(columns=COLUMNS) if comparisons is None else comparisons
    )
    plan = _Plan(*_beliefs(pairs, offered))
    code = {item: n for n, item in enumerate(offered)}
    answered = zip(pairs.items[pairs.first], pairs.items[pairs.second], strict=True)
    for known, pending in ((answered, False), (asked, True)):
        for left, right in known:
            if left in code and right in code and left != right:
                plan.add(code[left], code[right], pending=pending)

    rng, names = np.random.default_rng([seed, len(plan.asked)]), offered.tolist()
    chosen = list(islice(plan.best_pairs(rng), count))
    swaps = rng.random(len(chosen)) < 0.5
    return [
        (names[b], names[a]) if swap else (names[a], names[b])
        for (a, b), swap in zip(chosen, swaps, strict=True)
    ]


def _beliefs(pairs: Comparisons, items: pd.Index) -> tuple[Floats, Floats]:
    """The score and variance of each of `items`. One that has no comparison has the prior's."""
    if not pairs.outcome.size:
        return np.zeros(len(items)), np.full(len(items), bradley_terry.USUAL_SPREAD**2)
    model = bradley_terry.fit(pairs)
    place = pairs.items.get_indexer(items)  # -1 for a new item, which picks what is appended
    return np.append(model.score, 0)[place], np.append(model.variance, model.spread**2)[place]


class _Plan:
    """The pairs asked so far, and the variances that are expected once they are answered."""

    def __init__(self, score: Floats, variance: Floats) -> None:
        self.score, self.variance = score, variance
        self.asked: set[tuple[int, int]] = set()
        self.groups = scipy.cluster.hierarchy.DisjointSet(range(len(score)))

    def add(self, a: int, b: int, *, pending: bool) -> None:
        if (pair := (min(a, b), max(a, b))) in self.asked:
            return
        self.asked.add(pair)
        self.groups.merge(a, b)
        if pending:
            for item in pair:
                self.variance[item] = 1 / (1 / self.variance[item] + 1 / 4)

    def best_pairs(self, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        size, reach = len(self.score), NEIGHBOURS
        while self.groups.n_subsets > 1:
            yield from self._sweep(self._candidates(reach, rng), joining=True)
        while len(self.asked) < size * (size - 1) // 2:
            wanted, before = 1 + size // ITEMS_A_PAIR, len(self.asked)
            yield from islice(self._sweep(self._candidates(reach, rng), joining=False), wanted)
            if len(self.asked) - before < wanted:  # the near neighbours are used up
                reach = min(2 * reach, size)

    def _candidates(self, reach: int, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        """Pairs up to `reach` places apart, the most informative first."""
        order = np.argsort(rng.normal(self.score, np.sqrt(self.variance)))
        steps = range(1, min(reach + 1, len(order)))
        a = np.concatenate([order[:-step] for step in steps])
        b = np.concatenate([order[step:] for step in steps])
        best = np.argsort(-self._gain(a, b), kind="stable")
        return zip(a[best].tolist(), b[best].tolist(), strict=True)

    def _gain(self, a: Codes, b: Codes) -> Floats:
        chance, u, v = (
            scipy.special.expit(self.score[a] - self.score[b]),
            self.variance[a],
            self.variance[b],
        )
        weight = chance * (1 - chance)
        breadth = self.score.var() + self.variance.mean() + self.variance
        stake = self.variance**2 * np.exp(-(self.score**2) / breadth)
        return np.asarray(weight * (stake[a] + stake[b]) / (1 + weight * (u + v)))

    def _sweep(
        self, pairs: Iterator[tuple[int, int]], *, joining: bool
    ) -> Iterator[tuple[int, int]]:
        busy: set[int] = set()
        for a, b in pairs:
            if a in busy or b in busy or (min(a, b), max(a, b)) in self.asked:
                continue
            if not (joining and self.groups.connected(a, b)):
                busy |= {a, b}
                self.add(a, b, pending=True)
                yield a, b
