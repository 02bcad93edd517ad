import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.crowd.grading import mistakes, passes, point_errors
from trocar.dataset import Mark

SIZE = (640, 480)


def cannula(tip=(100, 200), limbus=(300, 200), leaves=(640, 200)):
    return Mark("ac_cannula", {"tip": tip, "limbus": limbus, "exit": leaves})


def forceps(*points):
    names = ["tip_left", "tip_right", "exit_left", "exit_right"]
    return Mark("utrata", dict(zip(names, points, strict=True)))


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ((cannula(),), True),
        ((cannula(tip=(114.9, 200)),), True),
        ((cannula(tip=(115, 200)),), False),
        ((cannula(tip=(300, 200)),), False),
        ((cannula(limbus=None, leaves=None),), False),
        ((), False),
        ((cannula(), cannula()), False),
        ((cannula(), Mark("unlisted")), False),
    ],
)
def test_a_horizontal_instrument(protocol, marks, expected):
    assert passes(marks, (cannula(),), protocol, SIZE) is expected


@pytest.mark.parametrize(
    ("marks", "kinds"),
    [
        ((), {"missed_instrument"}),
        ((Mark("unlisted"),), {"wrong_instrument"}),
        ((Mark("unlisted"), Mark("unlisted")), {"wrong_instrument", "extra_instrument"}),
        ((cannula(), cannula()), {"extra_instrument"}),
        ((cannula(tip=(300, 200)),), {"tip_off"}),
        ((cannula(limbus=(0, 0), leaves=None),), {"point_off", "point_left_out"}),
    ],
)
def test_the_kinds_of_mistake(protocol, marks, kinds):
    assert mistakes(marks, (cannula(),), protocol, SIZE) == kinds


def test_tolerance_grows_with_the_diagonal(protocol):
    assert passes((cannula(tip=(129, 200)),), (cannula(),), protocol, (1280, 960))
    assert not passes((cannula(tip=(131, 200)),), (cannula(),), protocol, (1280, 960))


def test_grading_on_tips_forgives_other_points_only(protocol):
    assert passes((cannula(limbus=(0, 0)),), (cannula(),), protocol, SIZE, tips_only=True)
    assert not passes((cannula(tip=None),), (cannula(),), protocol, SIZE, tips_only=True)


def test_a_point_hidden_in_the_reference_is_not_graded(protocol):
    assert passes((cannula(),), (cannula(limbus=None),), protocol, SIZE)


def test_two_instruments_of_one_kind_pair_by_distance(protocol):
    near, far = cannula(), cannula((100, 400), (300, 400), (640, 400))
    errors = point_errors((far, cannula(tip=(103, 204))), (near, far), protocol)
    assert [error.error_px for error in errors] == [5, 0, 0, 0, 0, 0]


points = st.none() | st.tuples(st.integers(0, 640), st.integers(0, 480))


@given(st.tuples(points, points, points, points))
def test_twins_are_interchangeable(protocol, clicks):
    a, b, c, d = clicks
    assert passes((forceps(b, a, c, d),), (forceps(a, b, d, c),), protocol, SIZE)
