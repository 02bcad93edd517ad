"""Time and memory to merge simulated labels, beside crowd-kit. Needs the extra `bench`."""

import resource
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene

from trocar.crowd.labels import dawid_skene, infer_labels
from trocar.crowd.votes import Votes

ROUNDS = 20
GROWTH = {
    "one subtype at both sizes": (1000, 1000),
    "four subtypes at both sizes": (15, 150),
    "one subtype, then four": (150, 150),
}
"""Workers at each size. The busier they are, the more subtypes the default fits."""


def simulate(size, *, classes=5, workers=1000, per_item=5, seed=0):
    """`size` labels by workers of mixed skill, with text for ids as a file would give."""
    rng = np.random.default_rng(seed)
    items = size // per_item
    item = np.arange(items).repeat(per_item)
    worker = (rng.integers(workers, size=(items, 1)) + np.arange(per_item) * 3).ravel() % workers
    right = rng.random(size) < rng.uniform(0.4, 0.95, workers)[worker]
    label = np.where(
        right, rng.integers(classes, size=items)[item], rng.integers(classes, size=size)
    )
    return pd.DataFrame({"item": item, "worker": worker, "label": label}).astype(str)


def ours(table):
    dawid_skene.fit(Votes.from_table(table), ROUNDS, tolerance=0)


def crowd_kit(table):
    DawidSkene(n_iter=ROUNDS, tol=-np.inf).fit(table.rename(columns={"item": "task"}))


def _measure(merge, size, crowd):
    table = simulate(size, **crowd)
    seconds = min(timeit.repeat(lambda: merge(table), timer=time.process_time, repeat=3, number=1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(merge, size, **crowd):
    """Processor seconds (the best of three) and peak megabytes, in a process of its own."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_measure, merge, size, crowd).result()


def main():
    for name, (small_crowd, large_crowd) in GROWTH.items():
        small, _ = measure(infer_labels, 100_000, workers=small_crowd)
        large, peak_mb = measure(infer_labels, 1_000_000, workers=large_crowd)
        print(
            f"default, {name}: 100,000 labels {small:.2f} s, 1,000,000 labels {large:.2f} s "
            f"and {peak_mb:.0f} MB, {large / small:.1f} times as long"
        )
    seconds, theirs = measure(ours, 1_000_000)[0], measure(crowd_kit, 1_000_000)[0]
    print(
        f"Dawid-Skene, 1,000,000 labels, {ROUNDS} rounds: {seconds:.1f} s, "
        f"crowd-kit {theirs:.1f} s, {theirs / seconds:.1f} times as fast"
    )


if __name__ == "__main__":
    main()
