"""Tables of labels for tests: written out, simulated, and drawn by Hypothesis."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

COLUMNS = ["item", "worker", "label"]


def table_of(*items):
    """One string an item, with one letter a worker, and a dot where that worker gave none."""
    rows = [
        (f"i{item}", f"w{worker}", label)
        for item, labels in enumerate(items)
        for worker, label in enumerate(labels)
        if label != "."
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def truth_of(labels):
    return pd.Series({f"i{item}": label for item, label in enumerate(labels) if label != "."})


def simulate(skills, *, items=200, classes=4, per_item=None, seed=0):
    """Labels and truth. The classes are ever rarer, and a worker who doesn't know guesses."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1)
    truth = rng.choice(classes, items, p=shares / shares.sum())
    worker = rng.random((items, len(skills))).argsort()[:, :per_item]
    knows = rng.random(worker.shape) < np.array(skills)[worker]
    label = np.where(knows, truth[:, None], rng.integers(classes, size=worker.shape))
    item = np.indices(worker.shape)[0]
    columns = {"item": item.ravel(), "worker": worker.ravel(), "label": label.ravel()}
    return pd.DataFrame(columns), pd.Series(truth)


def read_set(data, name):
    """A real set's labels, and its truth if it has one."""
    folder = data / "crowd" / name
    table = pd.read_csv(folder / "labels.csv", dtype=str)
    if not (folder / "truth.csv").exists():
        return table, None
    return table, pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["label"]


tables = st.lists(st.text("abc.", min_size=1, max_size=5), min_size=1, max_size=8).map(
    lambda items: table_of(*items)
)
