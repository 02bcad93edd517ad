"""Bradley-Terry on real comparisons, beside choix and crowd-kit, and on simulated workers.

Needs the extra `bench`.
"""

import time

import choix
import numpy as np
import pandas as pd
from crowdkit.aggregation import NoisyBradleyTerry

from benchmarks.data import DATA
from tests.support.simulated_pairs import Crowd
from trocar.crowd.pairs import choose_pairs, pair_agreement, score_pairs

ITEMS, SEEDS = 300, 8
CROWDS = {
    "a fifth of workers guess": {},
    "nobody guesses": {"guessing": 0},
    "a fifth guess, and all lapse on a tenth": {"lapses": 0.1},
    "a fifth guess, items half as far apart": {"spread": 1},
}


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def with_choix(table):
    table = table[table["left"] != table["right"]]
    loser = table["left"].where(table["label"] == table["right"], table["right"])
    codes, items = pd.factorize(pd.concat([table["label"], loser]))
    return pd.Series(choix.ilsr_pairwise(len(items), codes.reshape(2, -1).T, alpha=1e-4), items)


def readability():
    table = pd.read_csv(DATA / "readability-pairs/pairs.csv")
    levels = pd.read_csv(DATA / "readability-pairs/truth.csv", index_col="item")["level"]
    methods = {
        "Trocar, with intervals": lambda rows: score_pairs(rows).items["score"],
        "choix": with_choix,
        "crowd-kit": NoisyBradleyTerry().fit_predict,
    }
    for name, method in methods.items():
        scores, seconds = timed(method, table)
        print(f"{name}: Spearman {scores.corr(levels, method='spearman'):.3f}, {seconds:.2f} s")
    print(f"split-half reliability {pair_agreement(table).split_half:.3f}")


def crowds(**kind):
    return [Crowd(ITEMS, seed=seed, **kind) for seed in range(SEEDS)]


def coverage():
    for way in (Crowd.answer_random, Crowd.answer_chosen):
        studies = [(crowd, way(crowd, 10 * ITEMS)) for crowd in crowds()]
        shares = {
            n: np.mean([crowd.coverage(table[: n * ITEMS]) for crowd, table in studies])
            for n in (1, 2, 5, 10)
        }
        print(f"{way.__name__}:", ", ".join(f"{n} an item {s:.1%}" for n, s in shares.items()))


def saving(name, kind, answers=1):
    """The share of random pairs' comparisons at which chosen pairs rank as well, interpolated."""
    per_item = np.array([3, 6, 9, 12, 15, 21])
    studies = [(c, c.answer_chosen(21 * ITEMS // answers, answers)) for c in crowds(**kind)]
    chosen = [np.mean([c.ranking_quality(t[: n * ITEMS]) for c, t in studies]) for n in per_item]
    results = []
    for n in (5, 10, 20):
        tables = [(c, c.answer_random(n * ITEMS // answers, answers)) for c in crowds(**kind) * 2]
        random = np.mean([crowd.ranking_quality(table) for crowd, table in tables])
        needed = np.exp(np.interp(np.arctanh(random), np.arctanh(chosen), np.log(per_item)))
        results.append(f"{n} an item (Spearman {random:.3f}) {needed / n:.0%}")
    print(f"{name}:", ", ".join(results))


def growth():
    for items in (5_000, 50_000):
        table = Crowd(items, workers=items // 20).answer_random(10 * items)
        _, scoring = timed(score_pairs, table)
        _, choosing = timed(choose_pairs, range(items), items, table)
        print(f"{items:,} items: scores {scoring:.1f} s, a round of pairs {choosing:.1f} s")


def main():
    readability()
    coverage()
    for name, kind in CROWDS.items():
        saving(name, kind)
    saving("a fifth guess, three answers a pair", {}, answers=3)
    growth()


if __name__ == "__main__":
    main()
