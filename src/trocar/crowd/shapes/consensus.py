"""A study's consensus: first each object's class, then its shape, each by workers' reliability."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from trocar.crowd.clicks import merge_clicks
from trocar.crowd.labels import infer_labels
from trocar.crowd.matching import check_instruments, match_marks
from trocar.crowd.shapes import staple
from trocar.crowd.shapes.instances import Instance, match_instances
from trocar.crowd.shapes.votes import middle, origin_of
from trocar.crowd.twins import left_first
from trocar.dataset import NO_INSTRUMENT, Annotation, Consensus, Mark, Point, Record
from trocar.progress import track
from trocar.protocol import Protocol


@dataclass(frozen=True, slots=True)
class MergedShapes:
    """The records with their `consensus`, and how good each worker is at naming classes."""

    records: list[Record]
    reliability: "pd.Series[float]"


class _Object(NamedTuple):
    """An instance that the consensus has. `named` are the marks that give it its class."""

    place: int
    label: str
    named: dict[str, Mark]


def instances_of(records: Sequence[Record], protocol: Protocol) -> list[tuple[int, Instance]]:
    """Match each record's marks into instances, and give each with the index of its record."""
    for record in records:
        check_instruments(record, protocol)
    return [
        (place, instance)
        for place, record in enumerate(track(records, "Matching marks"))
        for instance in match_instances(record.annotations, protocol, record.size)
    ]


def vote_table(instances: Sequence[Instance]) -> pd.DataFrame:
    """A row for each instance and each worker who had its frame. An item is an instance's place."""
    rows = [
        (at, worker, label)
        for at, instance in enumerate(instances)
        for worker, label in zip(instance.workers, instance.votes, strict=True)
    ]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def merge_shapes(records: Sequence[Record], protocol: Protocol, method: str) -> MergedShapes:
    """A frame's confidence is that of its least certain object."""
    found = instances_of(records, protocol)
    labels = infer_labels(vote_table([instance for _, instance in found]), method)
    verdicts = labels.items.sort_index()
    objects = [
        _Object(place, label, instance.named(label))
        for (place, instance), label in zip(found, verdicts["label"], strict=True)
        if label != NO_INSTRUMENT
    ]
    marks = _merged_marks(objects, protocol)
    by_place: dict[int, list[Mark]] = {at: [] for at, r in enumerate(records) if r.annotations}
    for each, mark in zip(objects, marks, strict=True):
        by_place[each.place].append(mark)
    frames = verdicts.groupby(pd.Index([place for place, _ in found]))
    confidence, ties = frames["confidence"].min().to_dict(), frames["tie"].any().to_dict()
    merged = list(records)
    for at, own in by_place.items():
        consensus = Consensus(tuple(own), confidence.get(at, 1.0), ties.get(at, False))
        merged[at] = replace(records[at], consensus=consensus)
    return MergedShapes(merged, labels.reliability)


def _merged_marks(objects: Sequence[_Object], protocol: Protocol) -> list[Mark]:
    """A box is merged as two clicks, on its corners."""
    drawn = {
        at: {worker: mark.mask for worker, mark in each.named.items() if mark.mask}
        for at, each in enumerate(objects)
        if protocol.instrument(each.label).shape == "mask"
    }
    reliability = staple.fit(track(drawn.values(), "Weighing the workers' masks"))
    rows = [
        (at, name, worker, *point)
        for at, each in enumerate(objects)
        if at not in drawn
        for worker, name, point in _clicks(each, protocol)
    ]
    clicks = merge_clicks(pd.DataFrame(rows, columns=["item", "keypoint", "worker", "x", "y"]))
    points = {(at, name): (x, y) for at, name, x, y, _ in clicks.points.itertuples(index=False)}
    return [
        Mark(
            each.label, mask=staple.fuse(drawn[at], reliability), mask_origin=origin_of(each.named)
        )
        if at in drawn
        else _at_points(middle(each.named, protocol), at, points, protocol)
        for at, each in enumerate(track(objects, "Merging marks"))
    ]


def _clicks(found: _Object, protocol: Protocol) -> Iterator[tuple[str, str, Point]]:
    if protocol.instrument(found.label).shape == "box":
        for worker, box in ((w, mark.box) for w, mark in found.named.items() if mark.box):
            yield worker, "top left", box[:2]
            yield worker, "bottom right", box[2:]
        return
    annotations = [Annotation(worker, (mark,)) for worker, mark in found.named.items()]
    [match] = match_marks(annotations, found.label, protocol)
    for worker, own in zip(match.workers, match.clicks.tolist(), strict=True):
        for keypoint, (x, y) in zip(match.instrument.keypoints, own, strict=True):
            if pd.notna(x):
                yield worker, f"{found.label}.{keypoint.id}", (x, y)


def _at_points(
    median: Mark, at: int, points: Mapping[tuple[int, str], Point], protocol: Protocol
) -> Mark:
    """Move the median mark to the merged points. The median decides which ones are visible."""
    if median.box:
        (left, top), (right, bottom) = points[at, "top left"], points[at, "bottom right"]
        return (
            replace(median, box=(left, top, right, bottom))
            if left < right and top < bottom
            else median
        )
    visible = {k: p and points[at, f"{median.instrument}.{k}"] for k, p in median.points.items()}
    sources = left_first(visible, protocol.instrument(median.instrument))
    return replace(median, points={name: visible[old] for name, old in sources.items()})
