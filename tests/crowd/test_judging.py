"""The figures of blind judging, on simulated judges."""

from collections import Counter
from random import Random

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from trocar.crowd.judging import Candidate, Judged, Verdict, _share, analyse_judging, draw_matchups


def judged(frame, right, judge="j", better=0, metrics=(1, 0), procedure=None):
    sides = tuple(
        Candidate(s, f"{s} {frame}", {"cider_d": m}) for s, m in zip("ab", metrics, strict=True)
    )
    return Judged(
        str(frame), str(frame), procedure, judge, sides, Verdict(right, (False, None), better)
    )


def figure(table, **where):
    [row] = table.query(" and ".join(f"{k} == {v!r}" for k, v in where.items())).to_dict("records")
    return row


def test_one_judges_shares_are_binomial_and_nothing_harmful_still_has_a_limit():
    found = analyse_judging(
        [judged(at, (at < 30, True), better=[0, 1, None, 0][at % 4]) for at in range(40)]
    )
    right, exact = (
        figure(found.systems, system="a", figure="right"),
        binomtest(30, 40).proportion_ci(),
    )
    assert (right["value"], right["low"], right["high"]) == pytest.approx((0.75, *exact), abs=0.005)
    harmful = figure(found.systems, system="a", figure="harmful")
    assert (harmful["value"], harmful["high"]) == pytest.approx(
        (0, binomtest(0, 40).proportion_ci().high)
    )
    assert figure(found.systems, system="b", figure="harmful")["frames"] == 0
    assert figure(found.duels, system="a")["value"] == 0.625
    assert figure(found.duels, system="b")["value"] == 0.375
    assert figure(found.metrics, figure="better")["value"] == pytest.approx(2 / 3)
    assert figure(found.metrics, figure="right")["value"] == 0


def test_agreement_is_krippendorffs():
    said = np.random.default_rng(0).random((3, 20, 2)) < np.linspace(0, 1, 20)[:, None]
    verdicts = [judged(f, tuple(said[j, f].tolist()), f"j{j}") for j in range(3) for f in range(20)]
    wanted = krippendorff.alpha(said.reshape(3, -1).astype(int), level_of_measurement="nominal")
    assert figure(analyse_judging(verdicts).agreement, question="right")[
        "krippendorff_alpha"
    ] == pytest.approx(wanted)


def test_intervals_hold_where_operations_differ():
    rng, held = np.random.default_rng(0), 0
    frames = pd.DataFrame({"unit": np.arange(120) // 10, "frame": np.arange(120)})
    for _ in range(200):
        found = _share(
            frames.assign(right=1.0 * (rng.random(120) < rng.beta(3, 2, 12).repeat(10))), "right"
        )
        held += found["low"] <= 0.6 <= found["high"]
    assert held / 200 >= 0.93


@pytest.mark.parametrize("frames", [1, 7, 30])
def test_every_frame_and_pair_comes_once_and_any_start_is_balanced(frames):
    drawn = [*draw_matchups(range(frames), ["a", "b", "c"], Random(0))]
    assert len({*drawn}) == len(drawn) == 3 * frames
    assert len({frame for frame, _ in drawn[:frames]}) == frames
    counts = Counter(pair for _, pair in drawn[:frames]).values()
    assert max(counts) - min(counts) <= 1
