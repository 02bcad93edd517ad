import math

import pytest

from tests.support.crowds import frame
from trocar.crowd.analysis import analyse
from trocar.crowd.analysis.comparison import compare
from trocar.errors import InputError


def overall(protocol, records, others):
    table = compare(analyse(records, protocol), analyse(others, protocol))
    return table[table["instrument"].isna()].set_index("figure")


def spread(protocol, names, worse_px=0):
    """Errors that differ by 40 px between frames, and by a fraction of one between studies."""
    return [
        frame(protocol, name, f"cystotome:{2 * n + worse_px * (1 + n % 2 / 5)}", "cystotome")
        for n, name in enumerate(names)
    ]


def test_frames_with_one_name_are_paired_whatever_their_order(protocol):
    first = spread(protocol, range(20), worse_px=1)
    paired = overall(protocol, first, spread(protocol, range(20))[::-1]).loc["tip_error_px"]
    apart = overall(protocol, first, spread(protocol, range(20, 40))).loc["tip_error_px"]
    assert paired["difference"] == apart["difference"] == pytest.approx(1.1)
    assert 1 < paired["low"] < 1.1 < paired["high"] < 1.2
    assert apart["low"] < 0 < apart["high"]


def test_each_instrument_is_compared_on_its_own_frames(protocol):
    first = [frame(protocol, "a", "phaco phaco", "phaco"), frame(protocol, "b", "none none")]
    second = [frame(protocol, "a", "phaco none", "phaco"), frame(protocol, "b", "none none")]
    table = compare(analyse(first, protocol), analyse(second, protocol))
    differences = table.fillna({"instrument": ""}).set_index(["instrument", "figure"])["difference"]
    assert differences["", "percent_agreement"] == 0.25
    assert differences["phaco", "percent_agreement"] == differences["phaco", "accuracy"] == 0.5
    assert differences["none", "percent_agreement"] == 0


def test_errors_against_different_things_are_not_subtracted(protocol):
    answers = "cystotome:1 cystotome:5"
    first, second = frame(protocol, "a", answers, "cystotome"), frame(protocol, "a", answers)
    row = overall(protocol, [first], [second]).loc["tip_error_px"]
    assert (row["value"], row["other"]) == (3, 4)
    assert math.isnan(row["difference"])


def test_two_frames_with_one_name_are_refused(protocol):
    with pytest.raises(InputError, match=r"called a\.jpg"):
        overall(protocol, [frame(protocol, "a", "none")] * 2, [])
