"""Simulated workers who compare items whose true scores are known."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from trocar.crowd.pairs import choose_pairs, score_pairs


class Crowd:
    """Workers of mixed sharpness, of whom the share `guessing` answer at random.

    Everybody answers the share `lapses` at random too, which the fitted model does not allow for.
    """

    def __init__(self, items, *, workers=30, spread=2.0, guessing=0.2, lapses=0.0, seed=0):
        self.rng, self.lapses = np.random.default_rng(seed), lapses
        self.truth = self.rng.normal(0, spread, items)
        self.sharpness = self.rng.lognormal(0, 0.3, workers)
        self.sharpness[: round(guessing * workers)] = 0

    def random_pairs(self, count):
        left = self.rng.integers(len(self.truth), size=count)
        right = (left + self.rng.integers(1, len(self.truth), count)) % len(self.truth)
        return np.column_stack([left, right])

    def answer(self, pairs, answers=1):
        left, right = np.repeat(pairs, answers, axis=0).T
        worker = self.rng.integers(len(self.sharpness), size=len(left))
        sharpness = self.sharpness[worker] * (self.rng.random(len(left)) >= self.lapses)
        left_wins = self.rng.random(len(left)) < expit(
            sharpness * (self.truth[left] - self.truth[right])
        )
        label = np.where(left_wins, left, right)
        return pd.DataFrame({"worker": worker, "left": left, "right": right, "label": label})

    def answer_random(self, pairs, answers=1):
        return self.answer(self.random_pairs(pairs), answers)

    def answer_chosen(self, pairs, answers=1, *, a_round=None):
        """Pairs chosen in rounds, by default of one pair an item."""
        items, table = range(len(self.truth)), None
        a_round = a_round or len(items)
        for done in range(0, pairs, a_round):
            chosen = choose_pairs(items, min(a_round, pairs - done), table)
            table = pd.concat([table, self.answer(chosen, answers)], ignore_index=True)
        return table

    def ranking_quality(self, table):
        """Spearman's correlation with the truth. An item that was never shown scores 0."""
        score = score_pairs(table).items["score"].reindex(range(len(self.truth)), fill_value=0)
        return stats.spearmanr(score, self.truth).statistic

    def coverage(self, table):
        """The share of intervals that hold the true score, on the average answer's scale."""
        items = score_pairs(table).items
        truth = pd.Series(self.truth)[items.index] * self.sharpness[table["worker"]].mean()
        truth -= truth.groupby(items["group"]).transform("mean")
        return truth.between(items["low"], items["high"]).mean()
