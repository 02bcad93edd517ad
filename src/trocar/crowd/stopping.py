"""Adaptive redundancy: stop asking about a frame once its instruments and tips are settled.

The rule only counts and compares, so it can run inside a request. It never asks for more than
could settle the frame, so asking for several annotations at once wastes none.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from trocar.crowd.grading import agree
from trocar.dataset import Annotation, Marks, Size, category
from trocar.protocol import Protocol
from trocar.protocol.sections import Adaptive

LEAST_LEAD = 2
"""A lead of one settles nothing: a single worker could undo it."""


@dataclass(frozen=True, slots=True)
class Demand:
    """How many annotations a frame wants in all. A disputed one has had the most it may get."""

    wanted: int
    disputed: bool


def labels_wanted(labels: Sequence[str], most: int, rule: Adaptive) -> Demand:
    """Ask for `first` labels, then until the commonest is `lead` ahead of the next, up to `most`.

    The lead needed falls, as far as LEAST_LEAD, to half the labels that could still be asked for:
    by then they would seldom change the answer.

    >>> [labels_wanted(labels, 9, Adaptive()).wanted for labels in ("", "aaa", "aab", "aabab")]
    [3, 3, 5, 6]
    """
    ahead, behind, *_ = *sorted(Counter(labels).values(), reverse=True), 0, 0
    for total in range(max(len(labels), min(rule.first, most)), max(len(labels), most) + 1):
        needed = min(rule.lead, most, max(LEAST_LEAD, math.ceil((most - total) / 2)))
        if ahead - behind + total - len(labels) >= needed:
            return Demand(min(total, most), disputed=False)
    return Demand(most, disputed=len(labels) >= most)


def annotations_wanted(annotations: Sequence[Annotation], size: Size, protocol: Protocol) -> Demand:
    """`labels_wanted` for a frame's instruments, and more while its tips are in doubt.

    Among those who name the leading instruments, the tips are settled when the workers within
    tolerance of one of them outnumber the rest by LEAST_LEAD.
    """
    most = protocol.rules.workers_per_frame
    labels = [category(annotation.marks) for annotation in annotations]
    demand = labels_wanted(labels, most, protocol.adaptive)
    if demand.disputed or demand.wanted > len(labels):
        return demand
    leader = max(sorted(set(labels)), key=labels.count)
    answers = [given.marks for given in annotations if category(given.marks) == leader]
    short = min(LEAST_LEAD, protocol.adaptive.lead, most) - _tip_lead(answers, size, protocol)
    if short <= 0:
        return demand
    return Demand(min(len(labels) + short, most), disputed=len(labels) >= most)


def first_labels(labels: pd.DataFrame, rule: Adaptive) -> pd.DataFrame:
    """Keep the labels on which agreement is measured.

    With early stopping, these are each item's first few, because hard items get more labels and
    that biases kappa.

    An item with one label would pass for full agreement, so it is left out, unless all are so.
    """
    first = labels.groupby("item").head(rule.first) if rule.enabled else labels
    paired = first["item"].duplicated(keep=False)
    return first[paired] if paired.any() else first


def _tip_lead(answers: Sequence[Marks], size: Size, protocol: Protocol) -> int:
    together = 0
    for one in answers:
        together = max(together, sum(agree(one, other, protocol, size) for other in answers))
        if together == len(answers):
            break
    return together - (len(answers) - together)
