"""Finding which of a frame's marks, by different workers, mean the same instrument."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import isnan
from typing import NamedTuple

import numpy as np
import scipy

from trocar.crowd.votes import Floats
from trocar.dataset import Annotation, Mark, Record, instruments_in
from trocar.errors import InputError
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument

_HIDDEN = (np.nan, np.nan)
_PAIRS_AT_ONCE = 20_000
_UNSEEN_PX = 100
"""What it costs, when matching, that one mark shows a point and the other hides it."""


@dataclass(frozen=True, slots=True)
class Match:
    """One instrument in a frame, as each worker who marked it saw it, with twins in one order."""

    instrument: Instrument
    workers: list[str]
    clicks: Floats
    """Shape (workers, key points, 2). NaN means not visible."""
    centre: Floats
    """The median of each point that at least half of the workers saw."""

    def median(self, without: str | None = None) -> Mark:
        centre = self.centre
        if without in self.workers:
            centre = median_clicks(self.clicks[[worker != without for worker in self.workers]])
        points = {
            keypoint.id: None if isnan(x) else (x, y)
            for keypoint, (x, y) in zip(self.instrument.keypoints, centre.tolist(), strict=True)
        }
        return Mark(self.instrument.id, points)


class _Wanted(NamedTuple):
    """A frame is to have `number` of this instrument. `named` has each worker's marks of it."""

    instrument: Instrument
    number: int
    named: list[tuple[str, Mark]]

    @property
    def is_plain(self) -> bool:
        """Whether there is one such instrument and nobody marked two, so only twins need order."""
        once_each = len(dict(self.named)) == len(self.named) > 0
        return self.number == 1 and once_each and bool(self.instrument.keypoints)


def check_instruments(record: Record, protocol: Protocol, also: Iterable[str] = ()) -> None:
    """Refuse a record that names an instrument which the protocol lacks."""
    answers = [record.reference or (), *(annotation.marks for annotation in record.annotations)]
    named = {mark.instrument for marks in answers for mark in marks}.union(also)
    if unknown := named - {instrument.id for instrument in protocol.classes}:
        raise InputError(
            f"{record.image} names '{min(unknown)}', which is not an instrument in the protocol. "
            "Was it annotated under another protocol?"
        )


def match_marks(annotations: Sequence[Annotation], label: str, protocol: Protocol) -> list[Match]:
    """A match for each instrument in the category `label`, in that order.

    Any mark of that instrument counts, whatever else its worker named. If nobody named it, the
    marks of instruments outside the category stand in, with the points that can be compared.
    """
    return match_frames([(annotations, label)], protocol)[0]


def match_frames(
    frames: Iterable[tuple[Sequence[Annotation], str]], protocol: Protocol
) -> list[list[Match]]:
    """Run `match_marks` for many frames. Cases of the same shape are computed together."""
    cases = [[*_wanted(annotations, label, protocol)] for annotations, label in frames]
    alike = defaultdict(list)
    for case in (case for own in cases for case in own if case.is_plain):
        alike[case.instrument.id, len(case.named)].append(case)
    plain = {
        id(c): [m] for own in alike.values() for c, m in zip(own, _match_plain(own), strict=True)
    }
    return [[m for case in own for m in plain.get(id(case)) or _match(case)] for own in cases]


def twin_places(instrument: Instrument) -> list[int]:
    """For each key point, the index of its twin, or its own index if it has none."""
    ids = [keypoint.id for keypoint in instrument.keypoints]
    return [ids.index(keypoint.twin or keypoint.id) for keypoint in instrument.keypoints]


def median_clicks(clicks: Floats) -> Floats:
    """The median over the workers, given an array of shape (..., workers, key points, 2).

    A point is NaN if most workers called it hidden.
    """
    if not (workers := clicks.shape[-3]):
        return np.full(clicks.shape[:-3] + clicks.shape[-2:], np.nan)
    ranked = np.sort(clicks, axis=-3)  # NaN goes last
    seen = workers - np.isnan(clicks).sum(axis=-3, keepdims=True)
    low, high = (np.take_along_axis(ranked, at, axis=-3) for at in ((seen - 1) // 2, seen // 2))
    return np.where(2 * seen < workers, np.nan, (low + high) / 2).squeeze(-3)


def recast(mark: Mark, instrument: Instrument, protocol: Protocol) -> Mark:
    """Read a mark of another instrument as one of `instrument`.

    A key point takes the place of its namesake. A tip with no namesake takes the middle of the
    mark's tips. The rest can't be compared, and are None.
    """
    keypoints = protocol.instrument(mark.instrument).keypoints
    tips = [point for k in keypoints if k.tip and (point := mark.points[k.id])]
    xs, ys = [x for x, _ in tips], [y for _, y in tips]
    middle = (sum(xs) / len(xs), sum(ys) / len(ys)) if tips else None
    points = {k.id: mark.points.get(k.id, middle if k.tip else None) for k in instrument.keypoints}
    return Mark(instrument.id, points)


def _wanted(annotations: Sequence[Annotation], label: str, protocol: Protocol) -> Iterator[_Wanted]:
    names = instruments_in(label)
    by_worker = {annotation.worker: annotation.marks for annotation in annotations}
    given = [(worker, mark) for worker in sorted(by_worker) for mark in by_worker[worker]]
    for name in dict.fromkeys(names):
        instrument = protocol.instrument(name)
        named = [pair for pair in given if pair[1].instrument == name] or [
            (worker, recast(mark, instrument, protocol))
            for worker, mark in given
            if mark.instrument not in names
        ]
        yield _Wanted(instrument, names.count(name), named)


def _clicks(cases: Sequence[_Wanted]) -> Floats:
    """The cases' clicks, as an array of shape (cases, marks, key points, 2)."""
    ids = [keypoint.id for keypoint in cases[0].instrument.keypoints]
    points = (mark.points[k] or _HIDDEN for case in cases for _, mark in case.named for k in ids)
    return np.fromiter(chain.from_iterable(points), float).reshape(len(cases), -1, len(ids), 2)


def _match(case: _Wanted) -> list[Match]:
    """Match the marks to the most typical annotation, and then again to the resulting medians."""
    (instrument, count, named), matches = case, []
    if named and instrument.keypoints:
        workers, twins, [clicks] = [w for w, _ in named], twin_places(instrument), _clicks([case])
        rows = {worker: [at for at, w in enumerate(workers) if w == worker] for worker in workers}
        targets = _typical(clicks, rows.values(), twins, count)
        for _ in range(2):
            ordered, costs = _compare(clicks, targets, twins)
            matches = [
                Match(instrument, [workers[row] for row in chosen], own, median_clicks(own))
                for target, chosen in enumerate(_assign(costs, rows.values()))
                for own in [ordered[chosen, target]]
            ]
            targets = np.array([match.centre for match in matches])
    nothing = np.empty((0, len(instrument.keypoints), 2))
    return matches + [Match(instrument, [], nothing, median_clicks(nothing))] * (
        count - len(matches)
    )


def _match_plain(cases: Sequence[_Wanted]) -> Iterator[Match]:
    """A faster `_match`, for plain cases that share an instrument and a number of marks."""
    instrument, at_once = cases[0].instrument, max(1, _PAIRS_AT_ONCE // len(cases[0].named) ** 2)
    twins = twin_places(instrument)
    for own in (cases[at : at + at_once] for at in range(0, len(cases), at_once)):
        ordered = clicks = _clicks(own)
        if twins != sorted(twins):
            typical = _compare(clicks, clicks, twins)[1].sum(axis=1).argmin(axis=1)
            ordered = _compare(clicks, clicks[range(len(own)), typical, None], twins)[0][:, :, 0]
            ordered = _compare(clicks, median_clicks(ordered)[:, None], twins)[0][:, :, 0]
        for case, theirs, centre in zip(own, ordered, median_clicks(ordered), strict=True):
            yield Match(instrument, [worker for worker, _ in case.named], theirs, centre)


def _typical(clicks: Floats, rows: Iterable[list[int]], twins: list[int], count: int) -> Floats:
    """Choose up to `count` marks by one worker, to match the others to.

    The worker with the most marks wins, and then the one whose marks are nearest to all the rest.
    """
    costs = _compare(clicks, clicks, twins)[1]
    totals = costs.sum(axis=0)
    offers = [sorted(own, key=lambda row: totals[row])[:count] for own in rows]
    return clicks[min(offers, key=lambda own: (-len(own), costs[:, own].min(axis=1).sum()))]


def _compare(clicks: Floats, targets: Floats, twins: list[int]) -> tuple[Floats, Floats]:
    """Order each mark's twins to suit each target, and give the cost of each such pairing.

    The shapes are (..., marks, targets, key points, 2) and (..., marks, targets). The cost is
    in plain distances: with squares, one stray click would decide where its twin goes.
    """
    orders = np.stack([clicks, clicks[..., twins, :]])[..., None, :, :]
    targets = targets[..., None, :, :, :]
    offsets = orders - targets
    distances = np.hypot(offsets[..., 0], offsets[..., 1])
    disputed = np.isnan(orders[..., 0]) != np.isnan(targets[..., 0])
    distances = np.fmax(distances, disputed * _UNSEEN_PX)
    straight, swapped = distances + distances[..., twins]
    swap = swapped < straight
    costs = np.where(swap, distances[1], distances[0]).sum(axis=-1)
    return np.where(swap[..., None], orders[1], orders[0]), costs


def _assign(costs: Floats, rows: Iterable[list[int]]) -> list[list[int]]:
    """For each target, the rows that go with it: at most one of each worker."""
    chosen: list[list[int]] = [[] for _ in costs.T]
    for own in rows:
        for row, target in zip(*scipy.optimize.linear_sum_assignment(costs[own]), strict=True):
            chosen[target].append(own[row])
    return chosen
