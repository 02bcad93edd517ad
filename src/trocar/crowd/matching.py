"""Finding which of a frame's marks, by different workers, mean the same instrument."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np
from scipy.optimize import linear_sum_assignment

from trocar.crowd.votes import Floats
from trocar.dataset import Annotation, Mark, Record, instruments_in
from trocar.errors import InputError
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument

_HIDDEN = (np.nan, np.nan)
_UNSEEN_PX = 100
"""What it costs, when matching, that one mark shows a point and the other hides it."""


@dataclass(frozen=True, slots=True)
class Match:
    """One instrument in a frame, as each worker who marked it saw it, with twins in one order."""

    instrument: Instrument
    workers: list[str]
    clicks: Floats
    """Shape (workers, key points, 2). NaN means not visible."""

    def median(self, without: str | None = None) -> Mark:
        """The median of each point that at least half of the workers saw."""
        kept = [worker != without for worker in self.workers]
        medians = _median(self.clicks[kept]).tolist()
        points = {
            keypoint.id: None if isnan(x) else (x, y)
            for keypoint, (x, y) in zip(self.instrument.keypoints, medians, strict=True)
        }
        return Mark(self.instrument.id, points)


def check_instruments(record: Record, protocol: Protocol, also: Iterable[str] = ()) -> None:
    """Refuse a record that names an instrument which the protocol lacks."""
    answers = [record.reference or (), *(annotation.marks for annotation in record.annotations)]
    named = {mark.instrument for marks in answers for mark in marks}.union(also)
    if unknown := named - {instrument.id for instrument in protocol.classes}:
        raise InputError(
            f"{record.image} names '{min(unknown)}', which is no instrument of the protocol. "
            "Was it annotated under another one?"
        )


def match_marks(annotations: Sequence[Annotation], label: str, protocol: Protocol) -> list[Match]:
    """A match for each instrument in the category `label`, in that order.

    Any mark of that instrument counts, whatever else its worker named. If nobody named it, the
    marks of instruments outside the category stand in, with the points that can be compared.
    """
    wanted = Counter(instruments_in(label))
    by_worker = {annotation.worker: annotation.marks for annotation in annotations}
    given = [(worker, mark) for worker in sorted(by_worker) for mark in by_worker[worker]]
    matches = []
    for name, count in wanted.items():
        instrument = protocol.instrument(name)
        named = [(worker, mark) for worker, mark in given if mark.instrument == name] or [
            (worker, recast(mark, instrument, protocol))
            for worker, mark in given
            if mark.instrument not in wanted
        ]
        matches += _match(named, instrument, count)
    return matches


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


def _match(named: Sequence[tuple[str, Mark]], instrument: Instrument, count: int) -> list[Match]:
    """Match the marks to the most typical annotation, then again to the medians that gives."""
    matches: list[Match] = []
    if named and instrument.keypoints:
        workers = [worker for worker, _ in named]
        ids = [keypoint.id for keypoint in instrument.keypoints]
        twins = [ids.index(keypoint.twin or keypoint.id) for keypoint in instrument.keypoints]
        clicks = np.array([[mark.points[k] or _HIDDEN for k in ids] for _, mark in named], float)
        rows = {worker: [at for at, w in enumerate(workers) if w == worker] for worker in workers}
        targets = _typical(clicks, rows.values(), twins, count)
        for _ in range(2):
            ordered, costs = _compare(clicks, targets, twins)
            matches = [
                Match(instrument, [workers[row] for row in chosen], ordered[chosen, target])
                for target, chosen in enumerate(_assign(costs, rows.values()))
            ]
            targets = np.array([_median(match.clicks) for match in matches])
    unmarked = Match(instrument, [], np.empty((0, len(instrument.keypoints), 2)))
    return matches + [unmarked] * (count - len(matches))


def _typical(clicks: Floats, rows: Iterable[list[int]], twins: list[int], count: int) -> Floats:
    """Up to `count` marks of one worker: as many as can be, and those nearest to all the rest."""
    costs = _compare(clicks, clicks, twins)[1]
    totals = costs.sum(axis=0)
    offers = [sorted(own, key=lambda row: totals[row])[:count] for own in rows]
    return clicks[min(offers, key=lambda own: (-len(own), costs[:, own].min(axis=1).sum()))]


def _compare(clicks: Floats, targets: Floats, twins: list[int]) -> tuple[Floats, Floats]:
    """Each mark with its twins the way round that suits each target, and what that pair costs.

    The shapes are (marks, targets, key points, 2) and (marks, targets). The cost is in plain
    distances: with squares, one stray click would decide where its twin goes.
    """
    orders = np.stack([clicks, clicks[:, twins]])[:, :, None]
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
        for row, target in zip(*linear_sum_assignment(costs[own]), strict=True):
            chosen[target].append(own[row])
    return chosen


def _median(clicks: Floats) -> Floats:
    """The median over workers, and NaN for a point that most of them hid."""
    if not len(clicks):
        return np.full(clicks.shape[1:], np.nan)
    ranked = np.sort(clicks, axis=0)  # NaN goes last
    seen = len(clicks) - np.isnan(clicks[..., 0]).sum(axis=0)
    points = np.arange(len(seen))
    medians: Floats = (ranked[(seen - 1) // 2, points] + ranked[seen // 2, points]) / 2
    medians[2 * seen < len(clicks)] = np.nan
    return medians
