"""How far each click is from where it should be: the rows behind the paper's Table 4."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from trocar.crowd.grading import UNPLACED_PX, PointError, point_errors, unpaired
from trocar.crowd.matching import (
    Match,
    check_instruments,
    match_frames,
    median_clicks,
    recast,
    twin_places,
)
from trocar.dataset import Marks, Record, category
from trocar.protocol import Protocol

_COLUMNS = {
    "frame": "int64",
    "worker": "str",
    "instrument": "str",
    "keypoint": "str",
    "tip": "bool",
    "error_px": "float64",
    "against": "str",
    "wrong_instrument": "bool",
}


class _Plain(NamedTuple):
    """A match whose errors can be computed in bulk.

    `turns` has the index of each of its workers' annotations in the record, or -1 to leave that
    worker out.
    """

    frame: int
    turns: list[int]
    match: Match


def error_table(records: Sequence[Record], protocol: Protocol) -> pd.DataFrame:
    """A row for each annotation and each visible key point of what it is measured against.

    `frame` is the place in `records`. `against` is "reference" or, on a frame without one,
    "others": the consensus of the other workers. `instrument`, `keypoint` and `tip` describe that
    side. `error_px` is NaN where the worker called the point not visible.

    `wrong_instrument` says that the worker marked another instrument in its place. Such a mark has
    rows only for the points that can be compared: tips, and key points with the same id.
    """
    for record in records:
        check_instruments(record, protocol)
    labels = {at: _labels_of_others(r) for at, r in enumerate(records) if r.reference is None}
    asked = [(place, label) for place, own in labels.items() for label in {*own}]
    found = match_frames(((records[at].annotations, label) for at, label in asked), protocol)
    matches, rows = dict(zip(asked, found, strict=True)), []
    plain: dict[tuple[str, int], list[_Plain]] = defaultdict(list)
    for place, record in enumerate(records):
        rest = dict(enumerate(record.annotations)) if labels.get(place, True) else {}
        for label in {*labels.get(place, ())}:
            turns = _plain_turns(record, labels[place], label, matches[place, label])
            for match in matches[place, label] if turns else ():
                own = [turns.get(worker, -1) for worker in match.workers]
                plain[match.instrument.id, len(own)].append(_Plain(place, own, match))
            for turn in turns.values():
                del rest[turn]
        for turn, annotation in rest.items():
            target, against = record.reference, "reference"
            if target is None:
                others = matches[place, labels[place][turn]]
                target, against = tuple(m.median(annotation.worker) for m in others), "others"
            for error, wrong in _errors(annotation.marks, target, protocol):
                point = error.instrument, error.keypoint.id, error.keypoint.tip
                rows.append(
                    (place, annotation.worker, *point, error.error_px, against, wrong, turn)
                )
    tables = [pd.DataFrame(rows, columns=[*_COLUMNS, "turn"])]
    tables += [_plain_rows(plain[key]) for key in sorted(plain) if key[1]]
    table = pd.concat([each.astype(_COLUMNS | {"turn": "int64"}) for each in tables])
    return table.sort_values(["frame", "turn"], ignore_index=True).drop(columns="turn")


def _labels_of_others(record: Record) -> list[str]:
    """For each annotation, the other workers' majority. It is empty if there are no others.

    If the others are tied and some of them agree with the worker, the worker is taken to be right.
    """
    labels = [category(annotation.marks) for annotation in record.annotations]
    votes = Counter(labels)
    by_own = {
        own: max((count - (name == own), name == own, name) for name, count in votes.items())[2]
        for own in votes
    }
    return [by_own[label] for label in labels] if len(labels) > 1 else []


def _plain_turns(
    record: Record, expected: Sequence[str], label: str, matches: Sequence[Match]
) -> dict[str, int]:
    """By worker, the indices of the annotations whose marks are exactly those in the matches.

    That is true of most annotations, and their errors are computed in bulk.
    """
    names = [match.instrument.id for match in matches]
    if len({*names}) < len(names) or len({a.worker for a in record.annotations}) < record.votes:
        return {}
    return {
        annotation.worker: turn
        for turn, annotation in enumerate(record.annotations)
        if expected[turn] == label == category(annotation.marks)
    }


def _plain_rows(alike: Sequence[_Plain]) -> pd.DataFrame:
    """A faster `point_errors`, for matches that share an instrument and a number of workers."""
    instrument, turns = alike[0].match.instrument, np.array([each.turns for each in alike])
    clicks, twins = np.array([each.match.clicks for each in alike]), twin_places(instrument)
    workers = range(clicks.shape[1])
    targets = np.stack([median_clicks(np.delete(clicks, at, axis=1)) for at in workers], axis=1)
    offsets = np.stack([clicks, clicks[:, :, twins]]) - targets
    errors, visible = np.hypot(offsets[..., 0], offsets[..., 1]), ~np.isnan(targets[..., 0])
    costs = np.nan_to_num(errors, nan=UNPLACED_PX) ** 2 * visible
    straight, swapped = costs + costs[..., twins]
    frame, worker, point = places = np.nonzero(visible & (turns >= 0)[..., None])
    return pd.DataFrame(
        {
            "frame": np.array([each.frame for each in alike])[frame],
            "worker": np.array([each.match.workers for each in alike], object)[frame, worker],
            "instrument": instrument.id,
            "keypoint": np.array([k.id for k in instrument.keypoints], object)[point],
            "tip": np.array([k.tip for k in instrument.keypoints])[point],
            "error_px": np.where(swapped < straight, errors[1], errors[0])[places],
            "against": "others",
            "wrong_instrument": False,
            "turn": turns[frame, worker],
        }
    )


def _errors(marks: Marks, targets: Marks, protocol: Protocol) -> Iterator[tuple[PointError, bool]]:
    """Yield each error, and whether it is of a mark that names the wrong instrument."""
    yield from ((error, False) for error in point_errors(marks, targets, protocol))
    if category(marks) != category(targets):
        spare, missed = unpaired(marks, targets, protocol)
        yield from ((error, True) for error in _mistaken(spare, missed, protocol))


def _mistaken(marks: Marks, targets: Marks, protocol: Protocol) -> Iterator[PointError]:
    """Pair marks with targets of other instruments, nearest first."""
    pairs = []
    for (row, mark), (column, target) in product(enumerate(marks), enumerate(targets)):
        stand_in = recast(mark, protocol.instrument(target.instrument), protocol)
        errors = point_errors((stand_in,), (target,), protocol)
        if placed := [error for error in errors if error.error_px is not None]:
            mean_px = math.fsum(error.error_px or 0 for error in placed) / len(placed)
            pairs.append((mean_px, row, column, placed))
    while pairs:
        _, row, column, placed = min(pairs)
        yield from placed
        pairs = [pair for pair in pairs if pair[1] != row and pair[2] != column]
