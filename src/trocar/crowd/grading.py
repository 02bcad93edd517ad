"""Comparing one answer with another: pair the marks, put twins in order, measure each point."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import scipy

from trocar.dataset import Mark, Marks, Point, Size
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument, Keypoint

UNPLACED_PX = 1e6
"""What leaving out a visible point costs when pairing: more than any click could."""


class Mistake(StrEnum):
    """The ways in which an answer can fail. None of them names an instrument or a place."""

    WRONG_INSTRUMENT = "wrong_instrument"
    MISSED_INSTRUMENT = "missed_instrument"
    EXTRA_INSTRUMENT = "extra_instrument"
    TIP_OFF = "tip_off"
    POINT_OFF = "point_off"
    POINT_LEFT_OUT = "point_left_out"
    SHAPE_OFF = "shape_off"


@dataclass(frozen=True, slots=True)
class PointError:
    """How far an answer is from one visible point of a reference. None: it was not placed."""

    instrument: str
    keypoint: Keypoint
    error_px: float | None


def order_twins(mark: Mark, target: Mark, instrument: Instrument) -> Mark:
    """Return `mark`, with each pair of twins swapped if that brings it nearer to `target`."""
    points = dict(mark.points)
    for keypoint in instrument.keypoints:
        if (twin := keypoint.twin) and keypoint.id < twin:
            one, other = given = points[keypoint.id], points[twin]
            wanted = target.points[keypoint.id], target.points[twin]
            if _cost((other, one), wanted) < _cost(given, wanted):
                points[keypoint.id], points[twin] = other, one
    return Mark(mark.instrument, points)


def pair_marks(marks: Marks, targets: Marks, protocol: Protocol) -> Iterator[tuple[Mark, Mark]]:
    """Pair each target with the nearest mark of the same instrument, its twins put in order.

    A mark or a target with no partner is left out.
    """
    for _, target, ordered in _pairs(marks, targets, protocol):
        yield ordered, targets[target]


def unpaired(marks: Marks, targets: Marks, protocol: Protocol) -> tuple[Marks, Marks]:
    """The marks, and the targets, that `pair_marks` leaves out."""
    pairs = list(_pairs(marks, targets, protocol))
    used, met = {mark for mark, _, _ in pairs}, {target for _, target, _ in pairs}
    return (
        tuple(mark for at, mark in enumerate(marks) if at not in used),
        tuple(target for at, target in enumerate(targets) if at not in met),
    )


def point_errors(marks: Marks, reference: Marks, protocol: Protocol) -> Iterator[PointError]:
    """The error at each visible point of the reference, for instruments that both name."""
    for mark, target in pair_marks(marks, reference, protocol):
        for keypoint in protocol.instrument(target.instrument).keypoints:
            given, wanted = mark.points[keypoint.id], target.points[keypoint.id]
            if wanted is not None:
                error_px = None if given is None else math.dist(given, wanted)
                yield PointError(target.instrument, keypoint, error_px)


def passes(
    marks: Marks, reference: Marks, protocol: Protocol, size: Size, *, tips_only: bool = False
) -> bool:
    """Whether every instrument is right, and every key point is within its tolerance."""
    return not mistakes(marks, reference, protocol, size, tips_only=tips_only)


def agree(one: Marks, other: Marks, protocol: Protocol, size: Size) -> bool:
    """Whether two answers have the same instruments and tips.

    Each is graded against the other, so a hidden tip differs from a visible one.
    """
    pairs = (one, other), (other, one)
    return (
        one == other
        or _are_close(one, other, protocol, size)
        or all(passes(*pair, protocol, size, tips_only=True) for pair in pairs)
    )


def mistakes(
    marks: Marks, reference: Marks, protocol: Protocol, size: Size, *, tips_only: bool = False
) -> set[Mistake]:
    """The kinds of mistake in an answer.

    A point that the reference can't see is not graded: there is nothing to measure it against.
    """
    named, wanted = (Counter(mark.instrument for mark in side) for side in (marks, reference))
    found = {
        Mistake.WRONG_INSTRUMENT: bool(named - wanted and wanted - named),
        Mistake.MISSED_INSTRUMENT: len(marks) < len(reference),
        Mistake.EXTRA_INSTRUMENT: len(marks) > len(reference),
    }
    return {kind for kind, made in found.items() if made} | {
        kind
        for error in point_errors(marks, reference, protocol)
        if (error.keypoint.tip or not tips_only) and (kind := point_mistake(error, protocol, size))
    }


def point_mistake(error: PointError, protocol: Protocol, size: Size) -> Mistake | None:
    if error.error_px is None:
        return Mistake.POINT_LEFT_OUT
    if error.error_px < protocol.tolerance_px(error.keypoint, size):
        return None
    return Mistake.TIP_OFF if error.keypoint.tip else Mistake.POINT_OFF


def _are_close(one: Marks, other: Marks, protocol: Protocol, size: Size) -> bool:
    """A shortcut for `agree`. True means that the answers agree, and False settles nothing.

    Twins that are within tolerance / sqrt(2) are within tolerance whichever way round they go.
    """
    names = [mark.instrument for mark in one]
    if names != [mark.instrument for mark in other] or len({*names}) < len(names):
        return False
    for mark, partner in zip(one, other, strict=True):
        for keypoint in protocol.instrument(mark.instrument).keypoints:
            if keypoint.tip:
                here, there = mark.points[keypoint.id], partner.points[keypoint.id]
                reach_px = protocol.tolerance_px(keypoint, size) / (1.5 if keypoint.twin else 1)
                if not (here and there and math.dist(here, there) < reach_px):
                    return False
    return True


def _pairs(marks: Marks, targets: Marks, protocol: Protocol) -> Iterator[tuple[int, int, Mark]]:
    """Yield the index of a mark, the index of its target, and the mark with its twins in order."""
    for name in dict.fromkeys(target.instrument for target in targets):
        instrument = protocol.instrument(name)
        wanted = {at: target for at, target in enumerate(targets) if target.instrument == name}
        given = {at: mark for at, mark in enumerate(marks) if mark.instrument == name}
        if not given:
            continue
        ordered = [[order_twins(m, t, instrument) for m in given.values()] for t in wanted.values()]
        if len(wanted) == len(given) == 1:
            yield next(iter(given)), next(iter(wanted)), ordered[0][0]
            continue
        costs = [
            [_cost([mark.points[k] for k in t.points], list(t.points.values())) for mark in row]
            for t, row in zip(wanted.values(), ordered, strict=True)
        ]
        for row, column in zip(*scipy.optimize.linear_sum_assignment(np.array(costs)), strict=True):
            yield list(given)[column], list(wanted)[row], ordered[row][column]


def _cost(given: Sequence[Point | None], wanted: Sequence[Point | None]) -> float:
    """Squared distances, so that two near misses beat one hit and one far miss."""
    total = 0.0
    for point, target in zip(given, wanted, strict=True):
        if target is not None:
            total += (UNPLACED_PX if point is None else math.dist(point, target)) ** 2
    return total
