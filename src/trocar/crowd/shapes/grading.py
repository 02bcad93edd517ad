"""Grading an answer against a reference, object by object."""

from dataclasses import dataclass

from trocar.crowd import grading
from trocar.crowd.grading import Mistake
from trocar.crowd.shapes.instances import pair_up
from trocar.crowd.shapes.overlap import is_close
from trocar.dataset import Mark, Marks, Size
from trocar.protocol import Protocol
from trocar.protocol.instruments import IGNORE


@dataclass(frozen=True, slots=True)
class Grade:
    """The grade of one object. A missed one has no `mark`, and an extra one has no `target`."""

    mark: Mark | None
    target: Mark | None
    mistakes: set[Mistake]


def grade(
    marks: Marks, reference: Marks, protocol: Protocol, size: Size, *, tips_only: bool = False
) -> list[Grade]:
    given, wanted = ([m for m in own if m.instrument != IGNORE] for own in (marks, reference))
    pairs = dict(pair_up(given, wanted, protocol, size))
    grades = [
        Grade(given[at], wanted[to], _mistakes(given[at], wanted[to], protocol, size, tips_only))
        for at, to in pairs.items()
    ]
    missed = (target for at, target in enumerate(wanted) if at not in pairs.values())
    extra = (mark for at, mark in enumerate(given) if at not in pairs)
    return [
        *grades,
        *(Grade(None, target, {Mistake.MISSED_INSTRUMENT}) for target in missed),
        *(Grade(mark, None, {Mistake.EXTRA_INSTRUMENT}) for mark in extra),
    ]


def mistakes(
    marks: Marks, reference: Marks, protocol: Protocol, size: Size, *, tips_only: bool = False
) -> set[Mistake]:
    """The kinds of mistake in an answer.

    The set is empty if `rules.share_to_pass` of the objects are right, so a busy frame allows a
    slip.
    """
    grades = grade(marks, reference, protocol, size, tips_only=tips_only)
    right = sum(not each.mistakes for each in grades)
    if right >= protocol.rules.share_to_pass * len(grades) - 1e-9:
        return set()
    return {mistake for each in grades for mistake in each.mistakes}


def _mistakes(
    mark: Mark, target: Mark, protocol: Protocol, size: Size, tips_only: bool
) -> set[Mistake]:
    if mark.instrument != target.instrument:
        return {Mistake.WRONG_INSTRUMENT}
    if not protocol.instrument(target.instrument).is_drawn:
        return grading.mistakes((mark,), (target,), protocol, size, tips_only=tips_only)
    fits = is_close(mark, target, protocol.min_iou(target.instrument), protocol, size)
    return set() if fits else {Mistake.SHAPE_OFF}
