"""How far each click is from where it should be: the rows behind the paper's Table 4."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import pandas as pd

from trocar.crowd.grading import PointError, point_errors, unpaired
from trocar.crowd.matching import Match, check_instruments, match_marks, recast
from trocar.dataset import Annotation, Marks, Record, category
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


def error_table(records: Sequence[Record], protocol: Protocol) -> pd.DataFrame:
    """A row for each annotation and each visible key point of what it is measured against.

    `frame` is the place in `records`. `against` is "reference" or, on a frame without one,
    "others": the consensus of the other workers. `instrument`, `keypoint` and `tip` describe that
    side. `error_px` is NaN where the worker called the point not visible.

    `wrong_instrument` says that the worker marked another instrument in its place. Such a mark has
    rows only for the points that can be compared: tips, and key points with the same id.
    """
    rows = []
    for place, record in enumerate(records):
        check_instruments(record, protocol)
        against = "others" if record.reference is None else "reference"
        for annotation, target in _targets(record, protocol):
            for error, wrong in _errors(annotation.marks, target, protocol):
                point = error.instrument, error.keypoint.id, error.keypoint.tip
                rows.append((place, annotation.worker, *point, error.error_px, against, wrong))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _targets(record: Record, protocol: Protocol) -> Iterator[tuple[Annotation, Marks]]:
    """Each annotation with the reference, else with the others' majority and median.

    If the others are tied and some of them agree with the worker, the worker is taken to be right.
    """

    @cache
    def matches(label: str) -> list[Match]:
        return match_marks(record.annotations, label, protocol)

    labels = [category(annotation.marks) for annotation in record.annotations]
    for at, annotation in enumerate(record.annotations):
        if record.reference is not None:
            yield annotation, record.reference
        elif votes := Counter(labels[:at] + labels[at + 1 :]):
            *_, label = max((count, name == labels[at], name) for name, count in votes.items())
            yield annotation, tuple(m.median(without=annotation.worker) for m in matches(label))


def _errors(marks: Marks, targets: Marks, protocol: Protocol) -> Iterator[tuple[PointError, bool]]:
    """The errors of rightly named marks, then those of the rest against what they stand for."""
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
