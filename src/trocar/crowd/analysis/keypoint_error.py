"""How well workers place key points: the paper's Table 4, from the rows of `error_table`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trocar.crowd.resampling import ENOUGH_GROUPS, Draws, effective_units
from trocar.protocol import Protocol

TIP_ERROR = "tip_error_px"


def keypoint_table(errors: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Errors by key point, by what they are measured against, and by `wrong_instrument`.

    `missed` counts the times that a worker called a visible point not visible.
    """
    order = pd.DataFrame(
        [(i.id, point.id, point.tip) for i in protocol.classes for point in i.keypoints],
        columns=["instrument", "keypoint", "tip"],
    )
    keys = ["instrument", "keypoint", "against", "wrong_instrument"]
    figures = errors.groupby(keys)["error_px"].agg(
        clicks="count", missed="size", mean_px="mean", deviation_px="std", median_px="median"
    )
    figures["missed"] -= figures["clicks"]
    return order.merge(figures.reset_index(), on=["instrument", "keypoint"])


def measured_against(errors: pd.DataFrame) -> str:
    """What the headline error is measured against: "reference" if it can be, else "others"."""
    return "reference" if len(tip_errors(errors, "reference")) else "others"


def tip_errors(errors: pd.DataFrame, against: str | None = None) -> pd.DataFrame:
    """The clicks on tips of rightly named instruments."""
    chosen = errors["tip"] & ~errors["wrong_instrument"] & errors["error_px"].notna()
    return errors[chosen & (errors["against"] == against) if against else chosen]


def bootstrap_error(
    errors: pd.DataFrame,
    other: pd.DataFrame | None = None,
    *,
    groups: "pd.Series[str]",
    draws: int = 1000,
    seed: int = 0,
) -> Draws:
    """Resample the mean error, minus that of `other` if given, as `resampling.bootstrap` does."""
    tables = [errors] if other is None else [errors, other]
    by_item = _resample(tables, groups[:0], draws, seed)
    if any(table["frame"].map(groups).nunique() < ENOUGH_GROUPS for table in tables):
        return by_item
    return replace(_resample(tables, groups, draws, seed), by_item=by_item)


def _resample(
    tables: Sequence[pd.DataFrame], groups: "pd.Series[str]", draws: int, seed: int
) -> Draws:
    sums = [_sums(table, groups) for table in tables]
    units = pd.concat(sums, axis=1).fillna(0).sort_index().to_numpy(float)
    rng, size = np.random.default_rng(seed), len(units)
    totals = np.array(
        [np.bincount(rng.integers(size, size=size), minlength=size) @ units for _ in range(draws)]
    )
    means = pd.DataFrame(totals[:, 0::2]) / totals[:, 1::2]  # draws x tables
    values, least = (means[0], 0.0) if len(tables) == 1 else (means[0] - means[1], -math.inf)
    return Draws(
        values.to_frame(TIP_ERROR),
        "groups" if len(groups) else "items",
        {TIP_ERROR: min(map(effective_units, units[:, 1::2].T))},
        {TIP_ERROR: (least, math.inf)},
    )


def _sums(errors: pd.DataFrame, groups: "pd.Series[str]") -> pd.DataFrame:
    """The sum and count of the errors of each group, and of each frame that has no group."""
    group = "group " + errors["frame"].map(groups).astype("str")
    units = group.fillna("frame " + errors["frame"].astype("str"))
    return errors["error_px"].groupby(units).agg(["sum", "count"])
