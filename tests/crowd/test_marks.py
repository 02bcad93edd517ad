from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.crowd.marks import merge_marks
from trocar.dataset import Annotation, Mark, Record, category
from trocar.errors import InputError


def cannula(y=200, **changes):
    return Mark("ac_cannula", {"tip": (100, y), "limbus": (300, y), "exit": (640, y)} | changes)


def forceps(*points):
    names = ["tip_left", "tip_right", "exit_left", "exit_right"]
    return Mark("utrata", dict(zip(names, points, strict=True)))


def frame(*answers, reference=None):
    annotations = tuple(Annotation(f"w{at}", tuple(marks)) for at, marks in enumerate(answers))
    return Record(Path("frame.png"), (640, 480), annotations=annotations, reference=reference)


def verdicts(*labels):
    return pd.DataFrame({"label": labels, "confidence": 0.75, "tie": False})


def consensus(protocol, label, *answers):
    return merge_marks([frame(*answers)], verdicts(label), protocol)[0].consensus


def near(mark, px=0.01):
    points = {name: point and pytest.approx(point, abs=px) for name, point in mark.points.items()}
    return Mark(mark.instrument, points)


def test_a_consensus_has_marks_spreads_and_the_verdict(protocol):
    merged = consensus(protocol, "ac_cannula", [cannula(198)], [cannula(200)], [cannula(202)])
    assert merged.marks == (near(cannula(200)),)
    assert merged.spreads_px == (pytest.approx({"tip": 2, "limbus": 2, "exit": 2}),)
    assert (merged.confidence, merged.tie) == (0.75, False)


def test_a_record_without_annotations_stays_as_it_is(protocol):
    records = [frame(), frame([], [])]
    merged = merge_marks(records, verdicts("none").set_axis([1]), protocol)
    assert merged[0] is records[0]
    assert merged[1].consensus.marks == ()


def test_two_instruments_of_one_kind_are_told_apart(protocol):
    answers = [cannula(99), cannula(401)], [cannula(399), cannula(101)], [cannula(400)]
    merged = consensus(protocol, "ac_cannula+ac_cannula", *answers)
    marks = sorted(merged.marks, key=lambda mark: mark.points["tip"][1])
    assert marks == [near(cannula(100), 1), near(cannula(400), 1)]


def test_a_spare_mark_is_left_out(protocol):
    answers = [cannula(400), cannula()], [cannula()], [cannula()]
    assert consensus(protocol, "ac_cannula", *answers).marks == (near(cannula()),)


@pytest.mark.parametrize("swaps", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_twins_come_out_left_first(protocol, swaps):
    tips, exits = [(100, 220), (100, 180)], [(640, 260), (640, 140)]
    one = forceps(*tips[:: swaps[0]], *exits[:: swaps[1]])
    other = forceps(*tips[:: -swaps[0]], *exits[:: swaps[1]])
    merged = consensus(protocol, "utrata", [one], [other], [one], [other])
    assert merged.marks == (near(forceps(*tips, *exits)),)


@pytest.mark.parametrize(("hiding", "visible"), [(1, True), (2, True), (3, False)])
def test_a_point_is_visible_if_half_of_the_workers_see_it(protocol, hiding, visible):
    answers = [[cannula(limbus=None)]] * hiding + [[cannula()]] * (4 - hiding)
    merged = consensus(protocol, "ac_cannula", *answers)
    assert (merged.marks[0].points["limbus"] is not None) == visible
    assert ("limbus" in merged.spreads_px[0]) == visible


def test_a_stray_click_moves_nothing(protocol):
    answers = [cannula(199)], [cannula(201)], [cannula(200)], [cannula(tip=(600, 20))]
    assert consensus(protocol, "ac_cannula", *answers).marks == (near(cannula(), 0.5),)


def test_a_pair_that_nobody_gave_is_made_of_its_halves(protocol):
    merged = consensus(protocol, "ac_cannula+unlisted", [cannula()], [Mark("unlisted")])
    assert merged.marks == (near(cannula()), Mark("unlisted"))


def test_an_instrument_that_nobody_named_borrows_what_can_be_compared(protocol):
    (mark,) = consensus(protocol, "keratome", [cannula()], [cannula()]).marks
    assert mark.points["tip"] == pytest.approx((100, 200))
    assert [name for name, point in mark.points.items() if point] == ["tip"]


def test_an_instrument_that_nobody_marked_has_no_points(protocol):
    merged = consensus(protocol, "ac_cannula+ac_cannula", [cannula()], [])
    assert merged.marks == (near(cannula()), cannula(tip=None, limbus=None, exit=None))


def test_references_show_whom_to_trust(protocol):
    gold = [frame([cannula(201)], [cannula(220)], reference=(cannula(),))] * 10
    records = [*gold, frame([cannula(100)], [cannula(120)])]
    merged = merge_marks(records, verdicts(*["ac_cannula"] * 11), protocol)
    assert merged[-1].consensus.marks == (near(cannula(100), 1),)
    assert merged[0].consensus.marks == (near(cannula(201), 0.6),)


@pytest.mark.parametrize(
    ("categories", "message"), [(verdicts(), "no category"), (verdicts("drill"), "'drill'")]
)
def test_bad_categories_are_refused(protocol, categories, message):
    with pytest.raises(InputError, match=message):
        merge_marks([frame([cannula()])], categories, protocol)


points = st.none() | st.tuples(st.integers(0, 640), st.integers(0, 480))
answers = st.lists(st.builds(forceps, points, points, points, points), max_size=2)


@given(st.lists(answers, min_size=1, max_size=4))
def test_any_answers_give_the_category_whatever_their_order(protocol, answers):
    record = frame(*answers)
    backwards = Record(record.image, annotations=record.annotations[::-1])
    merged = merge_marks([record, backwards], verdicts(*["utrata+utrata"] * 2), protocol)
    first, second = (record.consensus for record in merged)
    assert category(first.marks) == "utrata+utrata"
    assert first == second
