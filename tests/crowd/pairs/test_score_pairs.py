from dataclasses import replace

import choix
import numpy as np
import pandas as pd
import pytest

from tests.support.simulated_pairs import Crowd
from trocar.crowd.pairs import COLUMNS, TIE, bradley_terry, pair_agreement, score_pairs
from trocar.crowd.pairs.table import Comparisons
from trocar.crowd.pairs.uncertainty import drawn_variances, laplace_variances
from trocar.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def wins(*pairs):
    """One worker's answers, in which the first of each pair won."""
    return pd.DataFrame([("w", a, b, a) for a, b in pairs], columns=COLUMNS)


def test_with_reliabilities_fixed_and_no_doubt_the_scores_are_choixs():
    table = Crowd(30).answer_random(400)
    pairs = Comparisons.from_table(table)
    model = bradley_terry.Fit(np.zeros(30), np.zeros(30), np.ones(len(pairs.workers)), spread=2)
    for _ in range(15):
        model = bradley_terry.improve_scores(pairs, model)
    losers = table["left"] + table["right"] - table["label"]
    theirs = choix.opt_pairwise(
        30, list(zip(table["label"], losers, strict=True)), alpha=1 / (2 * 2**2), tol=1e-10
    )
    assert model.score == pytest.approx(theirs, abs=1e-6)


def test_workers_who_guess_or_answer_backwards_are_found_out():
    crowd = Crowd(60, workers=10, guessing=0.3)
    crowd.sharpness[0] = -1
    table = crowd.answer_random(2000)
    reliability = score_pairs(table).reliability
    assert reliability[0] < -0.5
    assert reliability[[1, 2]].abs().max() < 0.3 < 0.6 < reliability[3:].min()
    assert crowd.ranking_quality(table) > crowd.ranking_quality(table.assign(worker=9))


def test_intervals_cover():
    crowds = [Crowd(100, seed=seed) for seed in range(6)]
    assert 0.92 < np.mean([crowd.coverage(crowd.answer_random(800)) for crowd in crowds]) < 0.99


def test_variances_from_draws_are_near_the_exact_ones():
    pairs = Comparisons.from_table(Crowd(300).answer_chosen(900))
    given = pairs, replace(bradley_terry.fit(pairs), spread=3), pairs.groups(), 0
    ratio = np.sqrt(drawn_variances(*given) / laplace_variances(*given))
    assert ratio.mean() == pytest.approx(1, abs=0.01)
    assert ratio == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("times", [1, 10, 500])
def test_an_item_that_always_wins_has_a_finite_score(times):
    items = score_pairs(wins(*["ab", "ac", "bc"] * times)).items
    assert items["rank"].tolist() == [1, 2, 3]
    assert items[["score", "low", "high"]].abs().max(axis=None) < 25
    assert (items["low"] < items["score"]).all()


def test_groups_that_never_met_are_named_and_ranked_apart():
    table = wins("ab", "xy", "yz", "xy")
    found = score_pairs(table)
    assert found.items["group"].to_dict() == {"a": 2, "b": 2, "x": 1, "y": 1, "z": 1}
    assert found.items["rank"].tolist() == [1, 2, 1, 2, 3]
    assert found.items.groupby("group")["score"].mean().tolist() == pytest.approx([0, 0])
    assert np.isfinite(found.items[["low", "high"]]).all(axis=None)
    assert "Group 1: x, y, z. Group 2: a, b." in found.notes[0]
    assert pair_agreement(table).groups == 2


def test_a_tie_is_half_a_win_each():
    tied = pd.concat([wins("ab", "ab").assign(label=TIE), wins("bc")])
    pd.testing.assert_frame_equal(
        score_pairs(tied).items, score_pairs(wins("ab", "ba", "bc")).items
    )
    assert pair_agreement(tied).ties == 2
    assert score_pairs(tied[:2]).items["rank"].tolist() == [1, 1]


def test_rows_that_say_nothing_are_counted_and_left_out():
    found = score_pairs(pd.concat([wins("ab", "aa", "zz"), wins("bc").assign(label=None)]))
    pd.testing.assert_frame_equal(found.items, score_pairs(wins("ab")).items)
    assert found.notes == (
        "Rows left out because they compare an item with itself: 2.",
        "Rows left out because they have no label: 1.",
    )
    assert score_pairs(wins("aa")).items.empty


def test_neither_the_order_of_rows_nor_the_sides_matter():
    table = Crowd(20).answer_random(150)
    other = table.sample(frac=1, random_state=0).rename(columns={"left": "right", "right": "left"})
    pd.testing.assert_frame_equal(score_pairs(table).items, score_pairs(other).items)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (wins("ab").assign(label="c"), "compares 'a' with 'b', but its label is 'c'"),
        (wins("ab").assign(right=None), "Row 0 has nothing under 'right'"),
        (wins("ab").drop(columns="worker"), "no column 'worker'"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        score_pairs(table)


def test_real_comparisons_follow_the_experts_levels(data):
    found = score_pairs(pd.read_csv(data / "readability-pairs/pairs.csv"))
    levels = pd.read_csv(data / "readability-pairs/truth.csv", index_col="item")["level"]
    assert found.items["score"].corr(levels, method="spearman") >= 0.49


@pytest.mark.parametrize("guessing", [0.2, 1])
def test_split_half_foretells_how_well_a_second_study_agrees(guessing):
    crowd = Crowd(700, guessing=guessing)
    first, second = crowd.answer_random(7000), crowd.answer_random(7000)
    repeated = score_pairs(first).items["score"].corr(score_pairs(second).items["score"])
    assert pair_agreement(first).split_half == pytest.approx(repeated, abs=0.1)


def test_split_half_is_seeded(monkeypatch):
    monkeypatch.setattr("trocar.crowd.pairs.agreement.MOST_SPLITS", 2)
    table = Crowd(20).answer_random(200)
    assert pair_agreement(table) == pair_agreement(table) != pair_agreement(table, seed=1)


@pytest.mark.parametrize("table", [wins(), wins("ab", "ab"), wins("ab", "bc", "cd")])
def test_split_half_of_too_little_is_undefined(table):
    found = pair_agreement(table)
    assert found.split_half is None
    assert "undefined" in found.notes[-1]
