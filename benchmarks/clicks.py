"""Mean error of merged clicks, on simulated crowds and then on real ones.

The real clicks are Chang and Alfaro's (2016), in the folder `points` of TROCAR_DATA.
"""

import numpy as np
import pandas as pd

from trocar.crowd.clicks import METHODS, merge_clicks

CROWDS = {
    "equal workers": {},
    "mixed skill": {"skill": 0.6},
    "mixed skill, 10% strays": {"skill": 0.6, "strays": 0.1},
    "the same, 3 workers a point": {"skill": 0.6, "strays": 0.1, "per_item": 3},
    "the same, 5 items in all": {"skill": 0.6, "strays": 0.1, "items": 5},
    "mixed skill, errors along an edge": {"skill": 0.6, "stretch": 5},
    "mixed skill, habits": {"skill": 0.6, "habit": 1},
    "look-alikes, by chance": {"misled": 0.2},
    "look-alikes, by habit": {"misled": 0.2, "stubborn": True},
    "look-alikes, by habit, 10 items": {"misled": 0.2, "stubborn": True, "items": 10},
}


def simulate(
    seed, *, items=200, per_item=9, skill=0, strays=0, stretch=1, habit=0, misled=0, stubborn=False
):
    """Clicks by 20 simulated workers on five key points of unequal difficulty, and the truth.

    `skill` is the deviation of the log of the workers' noise. `strays` is the share of clicks that
    land anywhere. `stretch` lengthens the noise at each point in one direction. `habit` is the
    size, relative to the noise, of an offset that a worker repeats on every item. `misled` is the
    share of clicks that go to a look-alike nearby, more often for careless workers and hard key
    points. A `stubborn` worker makes that mistake on every item or on none.
    """
    rng = np.random.default_rng(seed)
    workers, difficulty_px = 20, np.array([2, 3, 5, 8, 12])

    def normal(*shape):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)

    def anywhere(*shape):
        return rng.uniform(0, 640, shape) + 1j * rng.uniform(0, 480, shape)

    truth = anywhere(items, 1, 5)
    who = rng.random((items, workers)).argsort()[:, :per_item]
    noise = normal(items, per_item, 5)
    noise = (noise.real * stretch + 1j * noise.imag) * np.exp(1j * rng.uniform(0, 7, truth.shape))
    noise += habit * normal(workers, 5)[who]
    clicks = truth + noise * difficulty_px * rng.lognormal(0, skill, workers)[who, None]
    risk = misled * rng.exponential(size=(workers, 1)) * difficulty_px / difficulty_px.mean()
    luck = rng.random(risk.shape)[who] if stubborn else rng.random(clicks.shape)
    clicks += (luck < risk[who]) * 60 * normal(items, 1, 5)
    clicks = np.where(rng.random(clicks.shape) < strays, anywhere(*clicks.shape), clicks)
    return _table(clicks).assign(worker=who.repeat(5)), _table(truth)


def _table(points):
    item, _, keypoint = np.indices(points.shape).reshape(3, -1)
    x, y = points.real.ravel(), points.imag.ravel()
    return pd.DataFrame({"item": item, "keypoint": keypoint, "x": x, "y": y})


def errors_px(clicks, truth):
    """A row for each point and a column for each method. No method sees the truth."""
    true = truth.set_index(["item", "keypoint"])
    errors = {}
    for method in METHODS:
        found = merge_clicks(clicks, method).points.set_index(["item", "keypoint"])
        errors[method] = np.hypot(found.x - true.x, found.y - true.y)
    return pd.DataFrame(errors).dropna()


def report_real(folder, seed):
    errors = errors_px(pd.read_csv(folder / "clicks.csv"), pd.read_csv(folder / "truth.csv"))
    excess = (errors["weighted"] - errors["median"]).groupby("item").mean()
    draws = np.random.default_rng(seed).choice(excess, (10_000, len(excess))).mean(axis=1)
    low, high = np.quantile(draws, [0.025, 0.975])
    print("Real clicks on fish", errors.agg(["mean", "median"]).round(2), sep="\n")
    print(f"weighted - median: {excess.mean():+.2f} px (95% over images: {low:+.2f}, {high:+.2f})")


def main(seeds=range(10)):
    from benchmarks.data import DATA  # Only now: the tests simulate crowds with no real data.

    rows = {
        name: pd.concat(errors_px(*simulate(seed, **crowd)) for seed in seeds).mean()
        for name, crowd in CROWDS.items()
    }
    print("Simulated workers", pd.DataFrame(rows).T.round(2), sep="\n", end="\n\n")
    report_real(DATA / "points", seeds[0])


if __name__ == "__main__":
    main()
