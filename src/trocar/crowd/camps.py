"""Sorting a frame's annotations into camps: groups of workers who gave the same answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from trocar.crowd.grading import agree
from trocar.crowd.matching import match_marks
from trocar.dataset import Annotation, Marks, Size, category
from trocar.protocol import Protocol


@dataclass(frozen=True, slots=True)
class Camp:
    """Workers who named the same instruments and clicked the same tips, and their median."""

    annotations: list[Annotation]
    marks: Marks


def camps(annotations: Sequence[Annotation], size: Size, protocol: Protocol) -> list[Camp]:
    """List the camps, largest first.

    Each is formed around the annotation that most of the remaining workers agree with.
    """
    left = sorted(annotations, key=lambda given: (category(given.marks), given.worker))
    allies = {
        one.worker: {b.worker for b in left if agree(one.marks, b.marks, protocol, size)}
        for one in left
    }
    found = []
    while left:
        members = max(([a for a in left if a.worker in allies[b.worker]] for b in left), key=len)
        matches = match_marks(members, category(members[0].marks), protocol)
        found.append(Camp(members, tuple(match.median() for match in matches)))
        left = [given for given in left if given not in members]
    return found
