"""The state of a frame's votes, found by counting alone so that it can run inside a request."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from trocar.crowd.camps import Camp
from trocar.crowd.grading import agree
from trocar.crowd.matching import match_marks
from trocar.crowd.shapes import staple
from trocar.crowd.shapes.instances import Instance, match_instances
from trocar.crowd.shapes.overlap import is_close
from trocar.crowd.stopping import Demand, labels_wanted
from trocar.dataset import NO_INSTRUMENT, Annotation, Mark, MaskOrigin, Size
from trocar.protocol import Protocol

ALIKE_IOU = 0.5
"""Two workers whose shapes overlap less, even with the edge tolerance, mean different things."""


def annotations_wanted(annotations: Sequence[Annotation], size: Size, protocol: Protocol) -> Demand:
    """Ask for as many annotations as the least settled object needs.

    The frame is disputed if any object is.
    """
    most, rule = protocol.rules.workers_per_frame, protocol.adaptive
    instances = match_instances(annotations, protocol, size)
    votes = [each.votes for each in instances] or [[NO_INSTRUMENT] * len(annotations)]
    wanted = max(labels_wanted(own, most, rule).wanted for own in votes)
    if not any(is_disputed(each, size, protocol) for each in instances):
        return Demand(wanted, disputed=False)
    return Demand(max(wanted, min(len(annotations) + 1, most)), disputed=len(annotations) >= most)


def is_disputed(instance: Instance, size: Size, protocol: Protocol) -> bool:
    """No class has a majority, or no majority of those who give it draws much the same shape."""
    if (label := instance.majority) is None:
        return True
    named = instance.named(label)
    return bool(named) and 2 * len(_alike_groups(named, size, protocol)[0]) <= len(named)


def camps(annotations: Sequence[Annotation], size: Size, protocol: Protocol) -> list[Camp]:
    """Group the workers who agree on every disputed object, largest group first.

    Undisputed objects follow the majority in every group.
    """
    instances = match_instances(annotations, protocol, size)
    settled, choices = [], []
    for instance in instances:
        if is_disputed(instance, size, protocol):
            choices.append(_alike_groups(instance.marks, size, protocol))
        elif named := instance.named(instance.majority or NO_INSTRUMENT):
            settled.append(middle(named, protocol))
    members: dict[tuple[int | None, ...], list[Annotation]] = {}
    for annotation in sorted(annotations, key=lambda each: each.worker):
        sides = (
            next((at for at, g in enumerate(own) if annotation.worker in g), None)
            for own in choices
        )
        members.setdefault(tuple(sides), []).append(annotation)

    def marks(sides: tuple[int | None, ...]) -> list[Mark]:
        taken = zip(choices, sides, strict=True)
        return [middle(groups[at], protocol) for groups, at in taken if at is not None]

    ranked = sorted(members.items(), key=lambda pair: -len(pair[1]))
    return [Camp(own, (*settled, *marks(sides))) for sides, own in ranked]


def middle(named: Mapping[str, Mark], protocol: Protocol) -> Mark:
    """The median of some workers' marks of one object, or the pixels that half of them drew."""
    label = next(iter(named.values())).instrument
    match protocol.instrument(label).shape:
        case "mask":
            mask = staple.fuse({w: m.mask for w, m in named.items() if m.mask})
            return Mark(label, mask=mask, mask_origin=origin_of(named))
        case "box":
            return Mark(
                label, box=tuple(np.median([m.box or () for m in named.values()], 0).tolist())
            )
        case _:
            annotations = [Annotation(worker, (mark,)) for worker, mark in named.items()]
            return match_marks(annotations, label, protocol)[0].median()


def origin_of(named: Mapping[str, Mark]) -> MaskOrigin | None:
    """The origin of the mask merged from these marks.

    If they are all proposals that nobody changed, it was accepted and not drawn.
    """
    return MaskOrigin.ACCEPTED if all(mark.mask_origin for mark in named.values()) else None


def _alike_groups(
    marks: Mapping[str, Mark], size: Size, protocol: Protocol
) -> list[dict[str, Mark]]:
    """Group similar marks, largest group first.

    Each group is formed around the mark that most of the remaining ones resemble.
    """

    @cache
    def is_like(a: str, b: str) -> bool:
        return a == b or are_alike(marks[a], marks[b], size, protocol)

    groups, left = [], sorted(marks)
    while left:
        members: list[str] = []
        for centre in left:
            members = max(members, [w for w in left if is_like(*sorted((w, centre)))], key=len)
            if 2 * len(members) > len(left):
                break
        groups.append({worker: marks[worker] for worker in members})
        left = [worker for worker in left if worker not in members]
    return groups


def are_alike(one: Mark, other: Mark, size: Size, protocol: Protocol) -> bool:
    if one.instrument != other.instrument:
        return False
    if protocol.instrument(one.instrument).is_drawn:
        return is_close(one, other, ALIKE_IOU, protocol, size)
    return agree((one,), (other,), protocol, size)
