"""The ten public label sets in the folder `crowd` of TROCAR_DATA, for the benchmarks beside this.

Li, Rubinstein and Cohn (2019) collected them from several published studies.
"""

import pandas as pd

from benchmarks.data import DATA

DEVELOPMENT = ["bird", "dog", "CF", "ZC_us", "web"]
"""Methods and settings are chosen on these alone."""
HELD_OUT = ["face", "MS", "SP_amt", "product", "trec"]


def load(name):
    """A set's table of item, worker and label, and its truth by item."""
    folder = DATA / "crowd" / name
    table, truth = (pd.read_csv(folder / file, dtype=str) for file in ("labels.csv", "truth.csv"))
    return table, truth.set_index("item")["label"]


def accuracy(labels, truth):
    """The share of labelled items with a truth whose label is that truth."""
    both = labels.index.intersection(truth.index)
    return (labels[both] == truth[both]).mean()
