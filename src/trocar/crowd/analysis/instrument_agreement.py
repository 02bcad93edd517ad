"""How well workers name the instruments: the paper's Tables 1 to 3, and a confusion matrix.

`labels` has the columns item, worker and label, where an item is a row of `frames`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trocar.crowd.agreement import FIGURES, agreement
from trocar.crowd.analysis.frames import expected_labels, frames_showing, names, truth_of
from trocar.crowd.resampling import Draws, subsample

AGREEMENT = ("percent_agreement", "fleiss_kappa", "krippendorff_alpha")
ALL = "all"
DRAWS = 100
SIZES = (3, 5, 7)

_COLUMNS = ["workers", "figure", "frames", "mean", "deviation"]
_Row = tuple[str, str, int, float | None, float | None]


@dataclass(frozen=True, slots=True)
class Subsampling:
    """How many of each frame's workers to draw, and how."""

    sizes: tuple[int, ...]
    with_replacement: bool
    seed: int


def sizes_for(labels: pd.DataFrame) -> tuple[int, ...]:
    """Keep the SIZES that half of the frames have workers for, and that some frame exceeds."""
    raters = labels.groupby("item").size()
    return tuple(n for n in SIZES if n <= raters.median() and n < raters.max())


def overall_table(
    labels: pd.DataFrame, frames: pd.DataFrame, subsampling: Subsampling
) -> pd.DataFrame:
    """Table 1: each figure's mean and deviation over the draws, and its value for ALL workers."""
    return _table(_figures(labels, frames, subsampling, FIGURES), _COLUMNS)


def instrument_table(
    labels: pd.DataFrame, frames: pd.DataFrame, instruments: Iterable[str], subsampling: Subsampling
) -> pd.DataFrame:
    """Tables 2 and 3, and kappa, for each instrument that some frame shows.

    Percent agreement and accuracy are over the frames that show it. Kappa would mean little
    there, since those frames all have one right answer. So it is over all frames, for the
    question "is this instrument here?".
    """
    rows: list[tuple[object, ...]] = []
    for instrument in instruments:
        own = frames.loc[frames_showing(frames, instrument)]
        if len(own):
            theirs = labels[labels["item"].isin(own.index)]
            found = _figures(theirs, own, subsampling, ("percent_agreement", "accuracy"))
            rows += [
                (instrument, *row) for row in (*found, *_kappas(labels, instrument, subsampling))
            ]
    return _table(rows, ["instrument", *_COLUMNS])


def confusion_table(labels: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """Count the annotations for each pair of an expected category and a named one."""
    pairs = pd.DataFrame(
        {"expected": labels["item"].map(expected_labels(frames)), "named": labels["label"]}
    )
    table = pairs.groupby(["expected", "named"]).size().reset_index(name="annotations")
    table["share"] = table["annotations"] / table.groupby("expected")["annotations"].transform(
        "sum"
    )
    return table.sort_values("annotations", ascending=False, kind="stable", ignore_index=True)


def _table(rows: Iterable[tuple[object, ...]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns).astype({"mean": float, "deviation": float})


def _figures(
    labels: pd.DataFrame, frames: pd.DataFrame, subsampling: Subsampling, figures: Iterable[str]
) -> Iterator[_Row]:
    truth, paired = truth_of(frames), int((frames["annotations"] > 1).sum())
    counts = {figure: len(truth) if figure == "accuracy" else paired for figure in figures}
    for n in subsampling.sizes:
        draws = subsample(
            labels,
            n,
            truth,
            with_replacement=subsampling.with_replacement,
            draws=DRAWS,
            seed=subsampling.seed,
        )
        for figure, count in counts.items():
            yield str(n), figure, count, draws.mean(figure), draws.deviation(figure)
    whole = agreement(labels, truth)
    for figure, count in counts.items():
        yield ALL, figure, count, getattr(whole, figure), None


def _kappas(labels: pd.DataFrame, instrument: str, subsampling: Subsampling) -> Iterator[_Row]:
    """With two answers, a draw only has to say how many of a frame's workers said yes."""
    saying_yes = [label for label in labels["label"].unique() if names(label, instrument)]
    item = pd.factorize(labels["item"])[0]
    raters = np.bincount(item)
    yes = np.bincount(item[labels["label"].isin(saying_yes)], minlength=len(raters))
    rng, shape, figure = np.random.default_rng(subsampling.seed), (DRAWS, len(yes)), "fleiss_kappa"
    for n in subsampling.sizes:
        if subsampling.with_replacement:
            asked = np.full_like(raters, n)
            drawn = rng.binomial(asked, yes / raters, shape)
        else:
            asked = np.minimum(raters, n)
            drawn = rng.hypergeometric(yes, raters - yes, asked, shape)
        draws = Draws(pd.DataFrame({figure: [_kappa(row, asked) for row in drawn]}), "labels")
        yield str(n), figure, len(yes), draws.mean(figure), draws.deviation(figure)
    yield ALL, figure, len(yes), _kappa(yes, raters), None


def _kappa(yes: NDArray[np.integer], raters: NDArray[np.integer]) -> float:
    """Fleiss' kappa for two answers: 1 - pairs that disagree / pairs that would by chance."""
    share, paired = np.mean(yes / raters), raters > 1
    if share in (0, 1) or not paired.any():
        return np.nan
    yes, raters = yes[paired], raters[paired]
    disagreeing = np.mean(yes * (raters - yes) / (raters * (raters - 1)))
    return float(1 - disagreeing / (share * (1 - share)))
