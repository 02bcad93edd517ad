"""Frame by frame: what the crowd decided, how firmly, and what stopping early saved."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import cast

import numpy as np
import pandas as pd

from trocar.crowd.agreement import agreement
from trocar.crowd.stopping import annotations_wanted
from trocar.dataset import Outcome, Record, category, instruments_in, tests_the_crowd
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS

_COLUMNS = {
    "frame": "int64",
    "image": "str",
    "procedure": "str",
    "phase": "str",
    "time_s": "float64",
    "annotations": "int64",
    "agreement": "float64",
    "tie": "bool",
    "reference": "str",
    "state": "str",
    "in_accuracy": "bool",
}


@dataclass(frozen=True, slots=True)
class Savings:
    """How many frames are in each state, and how many annotations stopping early saved.

    `accuracy` is that of the mode of all the annotations that were asked for.
    """

    settled: int
    disputed: int
    open: int
    annotations_used: int
    annotations_saved: int
    cents_saved: float
    accuracy: float | None
    decided: int


def frame_table(
    records: Sequence[Record], consensus: pd.DataFrame, errors: pd.DataFrame, protocol: Protocol
) -> pd.DataFrame:
    """A row for each frame with annotations, indexed by its place in `records`.

    `agreement` is the share of workers who gave the commonest answer. `tie` says that the vote,
    or the consensus method, left two answers level. `stray_tips` counts the clicks on a tip that
    are out of tolerance. `state` is its Outcome. `leading` is the consensus method's answer so far,
    which is the `consensus` once it is settled. `in_accuracy` says that the crowd is measured
    against its reference.
    """
    rows = [
        (place, *_row(record, protocol))
        for place, record in enumerate(records)
        if record.annotations
    ]
    frames = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS).set_index("frame")
    settled = frames["state"].isna() | (frames["state"] == Outcome.SETTLED)
    return frames.assign(
        tie=frames["tie"] | consensus["tie"],
        consensus=consensus["label"].astype("str").where(settled),
        confidence=consensus["confidence"].where(settled),
        stray_tips=_stray_tips(records, errors, protocol).reindex(frames.index, fill_value=0),
        leading=consensus["label"].astype("str"),
    )


def expected_labels(frames: pd.DataFrame) -> "pd.Series[str]":
    """Each frame's reference or, without one, its leading answer.

    A frame with one annotation and no reference is left out, since that annotation would be
    compared with itself.
    """
    leading = frames["leading"].where(frames["annotations"] > 1)
    return frames["reference"].fillna(leading).dropna()


def truth_of(frames: pd.DataFrame) -> "pd.Series[str]":
    """The references that accuracy is measured against."""
    return frames["reference"][frames["in_accuracy"]]


def frames_showing(frames: pd.DataFrame, instrument: str) -> pd.Index:
    """The frames that are expected to show `instrument`. NO_INSTRUMENT finds the empty frames."""
    labels = expected_labels(frames)
    return labels.index[labels.isin([name for name in labels.unique() if names(name, instrument)])]


def names(label: str, instrument: str) -> bool:
    return instrument in (instruments_in(label) or [label])


def most_disputed(frames: pd.DataFrame) -> pd.DataFrame:
    """Frames with any disagreement: ties first, then by least agreement and by most stray tips."""
    differ = (frames["agreement"] < 1) | (frames["stray_tips"] > 0)
    return frames[differ | (frames["state"] == Outcome.DISPUTED)].sort_values(
        ["tie", "agreement", "stray_tips", "image"], ascending=[False, True, False, True]
    )


def savings(frames: pd.DataFrame, labels: pd.DataFrame, protocol: Protocol) -> Savings:
    rules, states = protocol.rules, Counter(frames["state"])
    settled = frames.loc[frames["state"] == "settled", "annotations"]
    saved = int((rules.workers_per_frame - settled).clip(lower=0).sum())
    return Savings(
        settled=states["settled"],
        disputed=states["disputed"],
        open=states["open"],
        annotations_used=int(frames["annotations"].sum()),
        annotations_saved=saved,
        cents_saved=protocol.all_tasks[MARKS].cost_cents(saved),
        accuracy=agreement(labels, truth_of(frames)).accuracy,
        decided=states["decided"],
    )


def _row(record: Record, protocol: Protocol) -> tuple[object, ...]:
    votes = Counter(category(annotation.marks) for annotation in record.annotations)
    ahead, behind, *_ = *sorted(votes.values(), reverse=True), 0
    return (
        *(record.image.name, record.procedure, record.phase, record.time_s),
        *(votes.total(), ahead / votes.total() if votes.total() > 1 else None, ahead == behind),
        None if record.reference is None else category(record.reference),
        _state(record, protocol),
        record.reference is not None and tests_the_crowd(record),
    )


def _state(record: Record, protocol: Protocol) -> str | None:
    """A record from a study has its state. For any other, apply the stopping rule if it is on."""
    if record.outcome or not protocol.adaptive.enabled:
        return record.outcome and record.outcome.value
    demand = annotations_wanted(record.annotations, record.size, protocol)
    if demand.disputed:
        return "disputed" if record.reference is None else "decided"
    return "open" if demand.wanted > record.votes else "settled"


def _stray_tips(
    records: Sequence[Record], errors: pd.DataFrame, protocol: Protocol
) -> "pd.Series[int]":
    keypoints = {(i.id, point.id): point for i in protocol.classes for point in i.keypoints}
    tips = errors.loc[errors["tip"], ["frame", "instrument", "keypoint", "error_px"]]
    tolerances_px = np.empty(len(tips))
    for key, rows in tips.groupby(["instrument", "keypoint"]).indices.items():
        places = tips["frame"].to_numpy()[rows].tolist()
        of_size = cache(partial(protocol.tolerance_px, keypoints[cast("tuple[str, str]", key)]))
        tolerances_px[rows] = [of_size(records[place].size) for place in places]
    return tips.loc[tips["error_px"] >= tolerances_px, "frame"].value_counts()
