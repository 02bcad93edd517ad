"""Accuracy of each way to merge labels, with the truth unseen. Majority splits its ties evenly."""

import pandas as pd

from benchmarks.label_sets import DEVELOPMENT, HELD_OUT, accuracy, load
from trocar.crowd.agreement import agreement
from trocar.crowd.labels import DEFAULT, infer_labels


def measure(name):
    table, truth = load(name)
    merged = infer_labels(table).items
    return {
        "majority": agreement(table, truth).accuracy,
        "dawid-skene": accuracy(infer_labels(table, "dawid-skene").items["label"], truth),
        DEFAULT: accuracy(merged["label"], truth),
        "its mean confidence": merged["confidence"].reindex(truth.index).mean(),
    }


def main():
    sets = pd.DataFrame({name: measure(name) for name in DEVELOPMENT + HELD_OUT})
    means = {"development": sets[DEVELOPMENT], "held out": sets[HELD_OUT], "all ten": sets}
    sets = sets.assign(**{name: part.mean(axis=1) for name, part in means.items()})
    print(sets.T.round(4).to_string())


if __name__ == "__main__":
    main()
