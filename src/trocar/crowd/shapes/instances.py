"""Finding which marks, by different people, are of the same object."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from trocar import masks
from trocar.crowd.shapes.overlap import box_ious, drawn_mask, extent
from trocar.crowd.votes import Floats
from trocar.dataset import NO_INSTRUMENT, Annotation, Mark, Size
from trocar.protocol import Protocol
from trocar.protocol.fields import frame_scale

SAME_OBJECT_IOU = 0.5
"""Marks of different classes must overlap this much to be two names for one object."""
NEARNESS = 0.3
"""Within a class, the IoU of the padded boxes counts this much. Thin masks may not touch at all."""
LEAST_LIKENESS = 0.15


@dataclass(frozen=True, slots=True)
class Instance:
    """One object in a frame. `marks` are by worker, and `workers` are all who had the frame."""

    marks: dict[str, Mark]
    workers: Sequence[str]

    @property
    def votes(self) -> list[str]:
        """Each worker's class for it, or "none" from one who did not mark it."""
        return [
            self.marks[w].instrument if w in self.marks else NO_INSTRUMENT for w in self.workers
        ]

    @property
    def majority(self) -> str | None:
        """The class that more than half of the workers give it, if there is one."""
        [(label, count)] = Counter(self.votes).most_common(1)
        return label if 2 * count > len(self.workers) else None

    def named(self, label: str) -> dict[str, Mark]:
        return {worker: mark for worker, mark in self.marks.items() if mark.instrument == label}


def likeness(
    ones: Sequence[Mark], others: Sequence[Mark], protocol: Protocol, size: Size
) -> Floats:
    """For each pair, about their IoU, or 0 if they can't be one object."""
    margin = np.array([-1, -1, 1, 1]) * protocol.rules.tolerance_px * frame_scale(size)
    nowhere = -3 * size[0], 0, -2 * size[0], 1  # So marks with no place match each other.
    boxes = [[tuple(margin + (extent(mark) or nowhere)) for mark in own] for own in (ones, others)]
    near = box_ious(*boxes)
    overlap = near.copy()
    rows, columns = (
        {at: m for at, mark in enumerate(own) if (m := drawn_mask(mark))} for own in (ones, others)
    )
    if rows and columns:
        overlap[np.ix_([*rows], [*columns])] = masks.ious([*rows.values()], [*columns.values()])
    same = np.equal.outer([m.instrument for m in ones], [m.instrument for m in others])
    return np.where(same, overlap + NEARNESS * near, overlap * (overlap >= SAME_OBJECT_IOU))


def pair_up(
    ones: Sequence[Mark], others: Sequence[Mark], protocol: Protocol, size: Size
) -> list[tuple[int, int]]:
    """The indices of the pairs of marks that show the same object. The rest have no partner."""
    return _best_pairs(likeness(ones, others, protocol, size)) if ones and others else []


def match_instances(
    annotations: Sequence[Annotation], protocol: Protocol, size: Size
) -> list[Instance]:
    """Group the marks by object. In two rounds, each worker's marks are matched to the others'.

    The most typical worker goes first. The result does not depend on the order of `annotations`.
    """
    workers = [annotation.worker for annotation in annotations]
    given = [
        (a.worker, mark) for a in sorted(annotations, key=lambda a: a.worker) for mark in a.marks
    ]
    if not given:
        return []
    marks = [mark for _, mark in given]
    alike = likeness(marks, marks, protocol, size)
    rows = {w: [at for at, (whose, _) in enumerate(given) if whose == w] for w in sorted(workers)}
    order = sorted(filter(None, rows.values()), key=lambda own: -alike[own].max(axis=0).sum())
    groups: list[list[int]] = []
    for own in order * 2:
        groups = [rest for group in groups if (rest := [at for at in group if at not in own])]
        means = np.array([alike[np.ix_(own, group)].mean(axis=1) for group in groups])
        joins = dict(_best_pairs(means.T)) if groups else {}
        for place, at in enumerate(own):
            if place in joins:
                groups[joins[place]].append(at)
            else:
                groups.append([at])
    return [Instance(dict(given[at] for at in own), workers) for own in sorted(map(sorted, groups))]


def _best_pairs(alike: Floats) -> list[tuple[int, int]]:
    usable = np.where(alike >= LEAST_LIKENESS, alike, 0)
    pairs = zip(*scipy.optimize.linear_sum_assignment(usable, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if usable[row, column]]
