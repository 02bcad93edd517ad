"""How often the report's 95% intervals hold the population's value, in simulated studies.

Procedures differ in how often a worker names the right instrument, and in how far clicks stray.
Beside Trocar's intervals stand plain percentile ones, from resampling frames or procedures.
"""

import numpy as np
import pandas as pd

from trocar.crowd.agreement import agreement
from trocar.crowd.analysis.keypoint_error import TIP_ERROR, bootstrap_error
from trocar.crowd.resampling import bootstrap

FIGURES = ["percent_agreement", "fleiss_kappa", "accuracy"]
LABELS = 6
WORKERS = 5


def simulate(rng, procedures, frames=30):
    """Labels, references, tip errors and each frame's procedure. `frames` is a procedure's mean."""
    procedure = np.repeat(
        np.arange(procedures), rng.integers(frames // 3, 5 * frames // 3, procedures)
    )
    skill, stray_px = rng.beta(6, 3, procedures), rng.lognormal(1.5, 0.3, procedures)
    truth = rng.integers(LABELS, size=len(procedure))
    item = np.repeat(np.arange(len(procedure)), WORKERS)
    knows = rng.random(len(item)) < skill[procedure[item]]
    label = np.where(knows, truth[item], rng.integers(LABELS, size=len(item)))
    labels = pd.DataFrame({"item": item, "worker": np.arange(len(item)) % WORKERS, "label": label})
    errors = pd.DataFrame({"frame": item, "error_px": rng.rayleigh(stray_px[procedure[item]])})
    return labels, pd.Series(truth), errors, pd.Series(procedure).astype(str)


def population(rng):
    labels, truth, errors, _ = simulate(rng, 5_000, frames=6)
    found = agreement(labels, truth)
    return {name: getattr(found, name) for name in FIGURES} | {TIP_ERROR: errors["error_px"].mean()}


def intervals(rng, procedures, draws):
    """For one study: the method, the figure and the interval's ends."""
    labels, truth, errors, groups = simulate(rng, procedures)
    of_labels = bootstrap(labels, truth, groups=groups, draws=draws)
    of_errors = bootstrap_error(errors, groups=groups, draws=draws)
    for figure, found in {**dict.fromkeys(FIGURES, of_labels), TIP_ERROR: of_errors}.items():
        yield "Trocar", figure, *found.interval(figure)
        yield "frames", figure, *found.by_item.values[figure].quantile([0.025, 0.975])
        yield "procedures", figure, *found.values[figure].quantile([0.025, 0.975])


def coverage(procedures, studies, draws, seed=0):
    """By method and figure, the share of studies whose interval holds the value, and its width."""
    rng = np.random.default_rng(seed)
    values = population(rng)
    rows = [row for _ in range(studies) for row in intervals(rng, procedures, draws)]
    table = pd.DataFrame(rows, columns=["method", "figure", "low", "high"])
    held = table["figure"].map(values).between(table["low"], table["high"])
    table = table.assign(held=held, width=table["high"] - table["low"])
    return table.groupby(["method", "figure"]).agg({"held": "mean", "width": "median"})


def main(sizes=(2, 3, 5, 10, 30), studies=300, draws=200):
    table = pd.concat({size: coverage(size, studies, draws) for size in sizes}, axis=1)
    print(table.swaplevel(axis=1).sort_index(axis=1).round(2).to_string())


if __name__ == "__main__":
    main()
