"""How well people agree on the objects of a frame, and on their shapes, class by class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from trocar.crowd.agreement import agreement
from trocar.crowd.shapes.consensus import vote_table
from trocar.crowd.shapes.instances import Instance, pair_up
from trocar.crowd.shapes.overlap import dice
from trocar.dataset import Mark, Marks, Size
from trocar.protocol import Protocol

COLUMNS = {"frame": int, "class": str, "both": int, "one": int, "dice": float}
"""The columns of a comparison of two answers, which has a row for each object.

`both` is 1 if both answers have the object with this class, and `one` is 1 if only one does.
`dice` is the overlap of their shapes, where both drew one."""

Row = tuple[int, str, int, int, float | None]


@dataclass(frozen=True, slots=True)
class ShapeAgreement:
    """`items` counts frames. Kappa is agreement on each instance's class, which may be "none"."""

    items: int
    instances: int
    fleiss_kappa: float | None
    found_by_both: float | None
    dice: float | None


def shape_agreement(
    instances: Sequence[tuple[int, Instance]], protocol: Protocol
) -> ShapeAgreement:
    """Measure agreement on instances, each of which is given with the index of its frame."""
    shared = [(frame, each) for frame, each in instances if len(each.workers) > 1]
    kappa = agreement(vote_table([each for _, each in shared])).fleiss_kappa
    figures = summarise(between_workers(shared, protocol))
    f1, overlap = (None if pd.isna(figures[name]) else figures[name] for name in ("f1", "dice"))
    return ShapeAgreement(len({frame for frame, _ in shared}), len(shared), kappa, f1, overlap)


def between_workers(instances: Sequence[tuple[int, Instance]], protocol: Protocol) -> pd.DataFrame:
    """Compare every pair of a frame's workers on each object in that frame."""
    return table(
        [
            row
            for frame, each in instances
            for a, b in combinations(each.workers, 2)
            for row in _rows(frame, each.marks.get(a), each.marks.get(b), protocol)
        ]
    )


def compare(frame: int, one: Marks, other: Marks, protocol: Protocol, size: Size) -> Iterator[Row]:
    pairs = dict(pair_up(one, other, protocol, size))
    for at, mark in enumerate(one):
        yield from _rows(frame, mark, other[pairs[at]] if at in pairs else None, protocol)
    for mark in (mark for at, mark in enumerate(other) if at not in pairs.values()):
        yield from _rows(frame, None, mark, protocol)


def table(rows: Sequence[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def summarise(comparisons: pd.DataFrame) -> dict[str, float]:
    """`f1` is the share of one answer's objects that the other has too, with the same class."""
    both, one = int(comparisons["both"].sum()), int(comparisons["one"].sum())
    f1 = 2 * both / (2 * both + one) if both + one else float("nan")
    return {"f1": f1, "dice": float(comparisons["dice"].mean())}


def _rows(frame: int, one: Mark | None, other: Mark | None, protocol: Protocol) -> list[Row]:
    if one and other and one.instrument == other.instrument:
        is_drawn = protocol.instrument(one.instrument).is_drawn
        return [(frame, one.instrument, 1, 0, dice(one, other) if is_drawn else None)]
    return [(frame, mark.instrument, 0, 1, None) for mark in (one, other) if mark]
