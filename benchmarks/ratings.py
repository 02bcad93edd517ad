"""How often the intervals of ratings cover, in simulation; real ratings; and a large crowd."""

import time
import tracemalloc

import numpy as np
import pandas as pd

from benchmarks.data import DATA
from tests.support.simulated_ratings import Design, simulate, true_iccs
from trocar.crowd.ratings import FORMS, compare_with_panel, mean_ratings, rating_agreement

TABLES = 1000
DESIGNS = {
    "complete, 30 items by 3 raters": Design(30, 3),
    "complete, 30 by 8": Design(30, 8),
    "40 by 8, 40% missing at random": Design(40, 8, missing=0.4),
    "sparse, 300 by 100, 1 to 6 ratings an item": Design(300, 100, per_item=(1, 6)),
}


def icc_coverage(design):
    """The share of tables whose interval holds the truth, and the largest bias of any form.

    icc1 is tried on its own model, in which no rater's leniency recurs from item to item.
    """
    rows = []
    for seed in range(TABLES):
        for leniency, forms in ((0, {"icc1", "icc1k"}), (0.5, set(FORMS) - {"icc1", "icc1k"})):
            table, _ = simulate(design, leniency=leniency, seed=seed)
            found, truth = rating_agreement(table).icc, true_iccs(table, leniency=leniency)
            for form in forms:
                icc = found[form]
                covers = icc.low is not None and icc.low <= truth[form] <= icc.high
                rows.append((form, covers, icc.value - truth[form]))
    means = pd.DataFrame(rows, columns=["form", "covers", "bias"]).groupby("form").mean()
    return means["covers"][list(FORMS)], means["bias"].abs().max()


def mean_coverage(design):
    shares = []
    for seed in range(TABLES):
        table, truth = simulate(design, seed=seed)
        items = mean_ratings(table).items
        shares.append(truth[items.index].between(items["low"], items["high"]).mean())
    return np.mean(shares)


def emotion():
    crowd = pd.read_csv(DATA / "ratings/emotion.csv").rename(columns={"rating": "label"})
    experts = pd.read_csv(DATA / "ratings/emotion-truth.csv").rename(columns={"truth": "label"})
    found = compare_with_panel(crowd, experts.assign(worker="experts"))
    r, (low, high) = found.correlation, found.limits_of_agreement
    print(
        f"emotion: r {r.value:.4f} ({r.low:.3f} to {r.high:.3f}), bias {found.bias.value:.2f}, "
        f"limits {low:.1f} to {high:.1f}, icc2 {found.crowd.icc['icc2'].value:.3f}, "
        f"raters needed {found.crowd.raters_needed}"
    )


def cost(items, workers):
    table, _ = simulate(Design(items, workers, per_item=(3, 7)))
    start = time.process_time()
    rating_agreement(table)
    seconds = time.process_time() - start
    tracemalloc.start()
    rating_agreement(table)
    peak_mb = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    print(f"{items:,} by {workers:,}, {len(table):,} ratings: {seconds:.2f} s, {peak_mb:.0f} MB")


def main():
    for name, design in DESIGNS.items():
        covered, bias = icc_coverage(design)
        shares = ", ".join(f"{form} {share:.1%}" for form, share in covered.items())
        print(f"{name}: {shares}; bias {bias:.3f} at most; means {mean_coverage(design):.1%}")
    emotion()
    cost(20_000, 2_500)
    cost(200_000, 25_000)


if __name__ == "__main__":
    main()
