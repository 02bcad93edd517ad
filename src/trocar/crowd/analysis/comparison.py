"""Replication: two studies side by side, with intervals on their differences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from trocar.crowd.agreement import agreement
from trocar.crowd.analysis import Analysis
from trocar.crowd.analysis.frames import frames_showing, truth_of
from trocar.crowd.analysis.instrument_agreement import AGREEMENT
from trocar.crowd.analysis.intervals import interval_cells
from trocar.crowd.analysis.keypoint_error import TIP_ERROR, bootstrap_error, tip_errors
from trocar.crowd.resampling import Draws, bootstrap_difference
from trocar.errors import InputError

_NUMBERS = ["value", "other", "difference", "low", "high"]


@dataclass(frozen=True, slots=True)
class _Side:
    """One study's rows. Frames are indexed by image name, so that two studies can be aligned."""

    frames: pd.DataFrame
    labels: pd.DataFrame
    tips: pd.DataFrame

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        image, tips = analysis.frames["image"], tip_errors(analysis.errors, analysis.against)
        if len(repeated := image[image.duplicated()]):
            raise InputError(
                f"Two frames of one study are called {repeated.iloc[0]}. Studies are compared by "
                "the names of their images, so give each its own."
            )
        return cls(
            analysis.frames.set_index("image"),
            analysis.labels.assign(item=analysis.labels["item"].map(image).astype("str")),
            tips.assign(frame=tips["frame"].map(image).astype("str")),
        )

    @property
    def truth(self) -> "pd.Series[str]":
        return truth_of(self.frames)

    def showing(self, instrument: str) -> Self:
        labels = self.labels[self.labels["item"].isin(frames_showing(self.frames, instrument))]
        return replace(self, labels=labels, tips=self.tips[self.tips["instrument"] == instrument])

    def referenced(self) -> Self:
        return replace(self, labels=self.labels[self.labels["item"].isin(self.truth.index)])


def compare(analysis: Analysis, other: Analysis, *, seed: int = 0) -> pd.DataFrame:
    """Give each figure in both studies, and the first minus the second with its 95% interval.

    Rows with no `instrument` are over all frames. A frame or procedure that is in both studies is
    resampled for both at once. Tip errors against different things have no difference.
    """
    first, second = _Side.of(analysis), _Side.of(other)
    groups = first.frames["procedure"].combine_first(second.frames["procedure"])
    rows = [(None, *row) for row in _rows(first, second, AGREEMENT, groups, seed)]
    shared = set(other.instruments["instrument"])
    for instrument in analysis.instruments["instrument"].unique():
        if instrument in shared:
            sides = first.showing(instrument), second.showing(instrument)
            rows += [(instrument, *r) for r in _rows(*sides, ("percent_agreement",), groups, seed)]
    table = pd.DataFrame(rows, columns=["instrument", "figure", *_NUMBERS, "resampled"])
    table = table.astype({"instrument": "str", **dict.fromkeys(_NUMBERS, float)})
    if analysis.against != other.against:
        table.loc[table["figure"] == TIP_ERROR, ["difference", "low", "high"]] = None
    return table


def _rows(
    first: _Side, second: _Side, figures: tuple[str, ...], groups: "pd.Series[str]", seed: int
) -> Iterator[tuple[object, ...]]:
    """The `figures` of agreement, then accuracy and tip error."""
    known = first.referenced(), second.referenced()
    for (one, two), wanted in (((first, second), figures), (known, ("accuracy",))):
        draws = bootstrap_difference(
            one.labels, two.labels, one.truth, two.truth, groups=groups, seed=seed
        )
        ours, theirs = agreement(one.labels, one.truth), agreement(two.labels, two.truth)
        for figure in wanted:
            yield _row(figure, getattr(ours, figure), getattr(theirs, figure), draws)
    draws = bootstrap_error(first.tips, second.tips, groups=groups, seed=seed)
    yield _row(TIP_ERROR, first.tips["error_px"].mean(), second.tips["error_px"].mean(), draws)


def _row(figure: str, value: float | None, other: float | None, draws: Draws) -> tuple[object, ...]:
    difference = None if value is None or other is None else value - other
    return figure, value, other, difference, *interval_cells(draws, figure)
