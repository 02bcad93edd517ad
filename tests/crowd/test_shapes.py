"""Grading and merging boxes and masks, by simulated workers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support.shapes import SIZE, block, protocol_of
from tests.support.simulated_masks import Drawer
from trocar import masks
from trocar.crowd.consensus import merge_annotations
from trocar.crowd.grading import Mistake
from trocar.crowd.shapes import grading, votes
from trocar.crowd.shapes.instances import match_instances
from trocar.crowd.shapes.overlap import iou
from trocar.dataset import Annotation, Mark, Record

PROTOCOL = protocol_of()
TEN = {f"class{at}": "mask" if at % 2 else "box" for at in range(10)}


def mistakes(marks, reference):
    return grading.mistakes(tuple(marks), tuple(reference), PROTOCOL, SIZE)


def test_a_thin_object_may_be_as_far_off_as_a_large_one():
    needle, beside, far = (Mark("duct", mask=block(x, 50, x + 3, 400)) for x in (100, 103, 108))
    assert iou(needle, beside) == 0
    assert not mistakes([beside], [needle])
    assert mistakes([far], [needle]) == {Mistake.SHAPE_OFF}


def test_each_kind_of_mistake_is_named():
    duct, box = Mark("duct", mask=block(0, 0, 99, 99)), Mark("grasper", box=(200, 200, 300, 300))
    assert not mistakes([box, duct], [duct, box])
    assert mistakes([duct], [duct, box]) == {Mistake.MISSED_INSTRUMENT}
    assert mistakes([duct, duct], [duct]) == {Mistake.EXTRA_INSTRUMENT}
    assert mistakes([replace(duct, instrument="gallbladder")], [duct]) == {Mistake.WRONG_INSTRUMENT}
    assert mistakes([replace(box, box=(200, 200, 300, 250))], [box]) == {Mistake.SHAPE_OFF}


def busy_frame(rng):
    """Eight marks, of which some share a class."""
    marks = []
    for at, name in enumerate(rng.choice([*TEN], 8)):
        left, top = 20 + 155 * (at % 4), 30 + 230 * (at // 4)
        box = left, top, left + int(rng.integers(60, 120)), top + int(rng.integers(60, 170))
        marks.append(Mark(name, mask=block(*box)) if TEN[name] == "mask" else Mark(name, box=box))
    return marks


def attempt(worker, truth, rng):
    """One mark in twelve is missed, and as many are misnamed."""
    marks = []
    for mark in truth:
        alike = [name for name in TEN if TEN[name] == TEN[mark.instrument]]
        name = rng.choice(alike) if (luck := rng.random()) < 1 / 12 else mark.instrument
        box = mark.box and tuple(rng.normal(mark.box, 2).tolist())
        if luck < 11 / 12:
            marks.append(
                Mark(str(name), box=box, mask=mark.mask and Drawer(2).draw(mark.mask, rng))
            )
    return Annotation(worker, tuple(marks[at] for at in rng.permutation(len(marks))))


def test_busy_frames_are_settled_object_by_object():
    rng, protocol = np.random.default_rng(0), protocol_of(TEN)
    truths = [busy_frame(rng) for _ in range(10)]
    records = [
        Record(Path(), SIZE, annotations=tuple(attempt(w, truth, rng) for w in "abcdefg"))
        for truth in truths
    ]
    whole_sets_agree = [
        len({tuple(sorted(m.instrument for m in a.marks)) for a in r.annotations}) < 3
        for r in records
    ]
    assert not any(whole_sets_agree)
    rules = protocol.rules.model_copy(update={"workers_per_frame": 7})
    protocol = protocol.model_copy(update={"rules": rules})
    demands = [votes.annotations_wanted(r.annotations, SIZE, protocol) for r in records]
    assert sum(demand.disputed for demand in demands) <= 1
    for truth, record in zip(truths, merge_annotations(records, protocol), strict=True):
        grades = grading.grade(record.marks, tuple(truth), protocol, SIZE)
        assert [each.mistakes for each in grades] == [set()] * 8
        assert min(iou(each.mark, each.target) for each in grades) > 0.88


def test_matching_does_not_depend_on_who_came_first():
    rng, protocol = np.random.default_rng(1), protocol_of(TEN)
    truth = busy_frame(rng)
    given = [attempt(worker, truth, rng) for worker in "abcde"]
    one, other = (match_instances(own, protocol, SIZE) for own in (given, given[::-1]))
    assert [each.marks for each in one] == [each.marks for each in other]


@pytest.mark.parametrize("each", [3, 5])
def test_merged_masks_are_no_worse_than_a_majority_or_simpleitks_staple(data, each):
    from benchmarks.mask_consensus import mean_ious, simulate, true_masks

    rng = np.random.default_rng(0)
    truths = true_masks("train", rng, 25, data)
    found = mean_ious(truths, simulate(truths, [Drawer.random(rng) for _ in range(6)], each, rng))
    assert found["Trocar"] >= max(found.values()) - 0.003


def test_two_careful_workers_outweigh_three_careless_ones():
    rng = np.random.default_rng(0)
    truths = [block(100 + 9 * at, 100, 300 + 9 * at, 260) for at in range(12)]
    crowd = dict(zip("abcde", [Drawer(1)] * 2 + [Drawer(12)] * 3, strict=True))
    records = [
        Record(
            Path(),
            SIZE,
            annotations=tuple(
                Annotation(w, (Mark("duct", mask=d.draw(t, rng)),)) for w, d in crowd.items()
            ),
        )
        for t in truths
    ]
    merged = [r.marks[0].mask for r in merge_annotations(records, PROTOCOL)]
    majorities = [
        masks.encode(sum(np.uint8(masks.decode(a.marks[0].mask)) for a in r.annotations) >= 3)
        for r in records
    ]
    assert masks.ious(merged, truths).trace() > masks.ious(majorities, truths).trace()


def test_twins_get_the_same_order_when_the_study_also_has_shapes(protocol):
    mixed = protocol.model_copy(
        update={"instruments": [*protocol.instruments, PROTOCOL.instrument("duct")]}
    )
    keypoints = protocol.instrument("utrata").keypoints
    places = {k.id: (100.0 + 60 * at, 100.0 + 9 * at**2) for at, k in enumerate(keypoints)}
    swapped = {k.id: places[k.twin or k.id] for k in keypoints}
    found = []
    for points in (places, swapped):
        given = (Annotation("w", (Mark("utrata", points),)),)
        record = Record(Path("a.jpg"), SIZE, annotations=given)
        found += [merge_annotations([record], p)[0].marks for p in (protocol, mixed)]
    assert mixed.has_shapes
    assert all(marks == found[0] for marks in found)
