from pathlib import Path

import pytest

from trocar.crowd.pixel_error import error_table
from trocar.dataset import Annotation, Mark, Record
from trocar.errors import InputError


def cannula(y=200, **changes):
    return Mark("ac_cannula", {"tip": (100, y), "limbus": (300, y), "exit": (640, y)} | changes)


def cystotome(y=200):
    return Mark("cystotome", {"tip": (100, y), "limbus": (300, y), "exit": (640, y)})


def frame(*answers, reference=None):
    annotations = tuple(Annotation(f"w{at}", tuple(marks)) for at, marks in enumerate(answers))
    return Record(Path("frame.png"), (640, 480), annotations=annotations, reference=reference)


def rows(table, *columns):
    return list(table[list(columns)].itertuples(index=False, name=None))


def test_errors_against_a_reference(protocol):
    answer = cannula(tip=(103, 204), exit=None)
    table = error_table([frame(), frame([answer], reference=(cannula(limbus=None),))], protocol)
    assert rows(table.fillna(-1), *table) == [
        (1, "w0", "ac_cannula", "tip", True, 5, "reference", False),
        (1, "w0", "ac_cannula", "exit", False, -1, "reference", False),
    ]


def test_without_a_reference_a_worker_is_left_out_of_their_own_target(protocol):
    table = error_table([frame([cannula(200)], [cannula(202)], [cannula(210)])], protocol)
    assert rows(table[table.tip], "error_px", "against") == [(e, "others") for e in (6, 3, 9)]


def test_a_wrong_instrument_is_compared_where_it_can_be(protocol):
    table = error_table([frame([cystotome(207)], reference=(cannula(),))], protocol)
    assert rows(table, "instrument", "keypoint", "error_px", "wrong_instrument") == [
        ("ac_cannula", "tip", 7, True),
        ("ac_cannula", "limbus", 7, True),
        ("ac_cannula", "exit", 7, True),
    ]


def test_two_tips_stand_for_one_by_their_middle(protocol):
    points = {"tip_left": (100, 210), "tip_right": (100, 194), "exit_left": (640, 1)}
    forceps = Mark("utrata", points | {"exit_right": None})
    table = error_table([frame([forceps], reference=(cannula(),))], protocol)
    assert rows(table, "keypoint", "error_px") == [("tip", 2)]


def test_a_wrong_instrument_takes_the_nearest_place_that_is_free(protocol):
    reference = (cannula(100), cannula(400))
    answers = [cystotome(398)], [cannula(401), cystotome(390)]
    table = error_table([frame(*answers, reference=reference)], protocol)
    assert rows(table[table.tip], "worker", "error_px", "wrong_instrument") == [
        ("w0", 2, True),
        ("w1", 1, False),
        ("w1", 290, True),
    ]


def test_when_the_others_are_tied_a_worker_with_support_is_right(protocol):
    table = error_table([frame([cannula()], [cannula()], [cystotome()])], protocol)
    assert table[table.tip].wrong_instrument.tolist() == [False, False, True]


def test_an_instrument_of_another_protocol_is_refused(protocol):
    with pytest.raises(InputError, match="names 'drill'"):
        error_table([frame([cannula()], reference=(Mark("drill"),))], protocol)


def test_nothing_to_compare_gives_no_rows_but_every_column(protocol):
    records = [
        frame([cannula()]),
        frame([], [Mark("unlisted")], reference=(cannula(),)),
        frame([cannula()], reference=()),
        frame([Mark("unlisted")], [Mark("unlisted")]),
    ]
    table = error_table(records, protocol)
    assert table.empty
    assert table.dtypes.equals(error_table([frame([cannula()], [cannula()])], protocol).dtypes)
