import itertools
import tracemalloc

import krippendorff
import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from tests.crowd.tables import table_of
from tests.support.simulated_ratings import Design, simulate, true_iccs
from trocar.crowd.ratings import FORMS, Estimate, rating_agreement
from trocar.errors import InputError

STEPS = [1, 2, 3, 4, 5]


def on_five_steps(design, seed=0):
    table, _ = simulate(design, seed=seed)
    return table.assign(label=(table["label"] + 3).round().clip(1, 5).astype(int))


def wide(table):
    return table.pivot(index="item", columns="worker", values="label")


def figures(found):
    iccs = [figure for icc in found.icc.values() for figure in (icc.value, icc.low, icc.high)]
    return [*iccs, found.weighted_kappa, found.ordinal_alpha, found.interval_alpha]


@pytest.mark.parametrize("design", [Design(8, 2), Design(30, 3), Design(12, 9)])
def test_iccs_and_their_intervals_match_pingouin(design, monkeypatch):
    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    table = on_five_steps(design)
    theirs = pingouin.intraclass_corr(table, "item", "worker", "label")
    ours = [(icc.value, icc.low, icc.high) for icc in rating_agreement(table).icc.values()]
    expected = np.column_stack([theirs["ICC"], np.stack(theirs["CI95"])])
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9)


def test_shrout_and_fleiss_table_comes_out(data):
    table = pd.read_csv(data / "ratings/shrout-fleiss.csv").rename(columns={"rating": "label"})
    found = rating_agreement(table)
    published = [0.17, 0.29, 0.71, 0.44, 0.62, 0.91]
    assert [round(found.icc[form].value, 2) for form in FORMS] == published
    assert (found.raters_needed, found.notes) == (10, ())


def test_with_ratings_missing_the_iccs_follow_from_a_general_linear_model():
    table = on_five_steps(Design(25, 6, missing=0.4))
    anova = anova_lm(ols("label ~ C(item) + C(worker)", table).fit(), typ=2)
    of_items, of_workers, error = anova["sum_sq"] / anova["df"]
    n, m = table["item"].nunique(), table["worker"].nunique()
    items = (of_items - error) * (n - 1) / (len(table) - m)
    workers = (of_workers - error) * (m - 1) / (len(table) - n)
    k = stats.hmean(table["item"].value_counts())

    icc = rating_agreement(table).icc
    assert icc["icc2"].value == pytest.approx(items / (items + workers + error), abs=1e-9)
    assert icc["icc3k"].value == pytest.approx(items / (items + error / k), abs=1e-9)


@pytest.mark.parametrize(
    "design", [Design(30, 8, missing=0.4), Design(150, 50, per_item=(1, 6))], ids=str
)
def test_intervals_cover_with_unequal_numbers_of_raters(design):
    covered = []
    for seed in range(60):
        table, _ = simulate(design, seed=seed)
        icc, truth = rating_agreement(table).icc, true_iccs(table)
        covered.append([icc[form].low < truth[form] < icc[form].high for form in FORMS])
    assert np.mean(covered, axis=0).min() >= 0.85
    assert 0.9 <= np.mean(covered) < 0.99


def test_two_teams_that_share_no_item_are_measured_together():
    one, other = (simulate(Design(200, 3), seed=seed)[0] for seed in (0, 1))
    other = other.assign(item=other["item"] + 200, worker=other["worker"] + 3)
    icc3 = rating_agreement(pd.concat([one, other])).icc["icc3"]
    assert icc3.low < true_iccs(one)["icc3"] < icc3.high


@pytest.mark.parametrize("design", [Design(30, 4), Design(60, 20, per_item=(1, 5))], ids=str)
@pytest.mark.parametrize("level", ["ordinal", "interval"])
def test_alpha_matches_krippendorff(design, level):
    table = on_five_steps(design).replace({"label": {5: 9}})
    expected = krippendorff.alpha(wide(table).T.to_numpy(float), level_of_measurement=level)
    assert getattr(rating_agreement(table), f"{level}_alpha") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_weighted_kappa_is_scikit_learns_averaged_over_pairs(missing, monkeypatch):
    monkeypatch.setattr("trocar.crowd.ratings.kappa._WORKERS_AT_ONCE", 2)
    table = on_five_steps(Design(50, 5, missing=missing))
    shared = (wide(table)[[a, b]].dropna() for a, b in itertools.combinations(range(5), 2))
    kappas = [
        cohen_kappa_score(*pair.to_numpy(int).T, labels=STEPS, weights="quadratic")
        for pair in shared
    ]
    assert rating_agreement(table).weighted_kappa == pytest.approx(np.mean(kappas), abs=1e-9)


def test_unused_steps_keep_their_distance():
    table = table_of("11", "12", "21", "22", "55", "55")
    assert round(rating_agreement(table).weighted_kappa, 3) == 0.942
    words = table.replace({"label": {"1": "a", "2": "b", "5": "e"}})
    assert round(rating_agreement(words, [*"abcde"]).weighted_kappa, 3) == 0.942


def test_words_go_by_the_scales_order_and_not_the_alphabets():
    words = {"l": "low", "m": "medium", "h": "high"}
    table = table_of("ll", "lm", "ml", "mm", "hm", "hh").replace({"label": words})
    assert round(rating_agreement(table, [*words.values()]).weighted_kappa, 3) == 0.571
    with pytest.raises(InputError, match=r"'high' is not a number.*order"):
        rating_agreement(table)


def test_workers_who_hardly_met_do_not_drag_kappa_down():
    panel = on_five_steps(Design(40, 2))
    visitors = pd.DataFrame({"item": range(40), "worker": range(2, 42), "label": 3})
    found = rating_agreement(pd.concat([panel, visitors]))
    assert found.weighted_kappa == pytest.approx(rating_agreement(panel).weighted_kappa)
    assert any("fewer than 10 items: 80 of 81" in note for note in found.notes)


def test_units_row_order_blanks_and_repeats_change_nothing():
    table = on_five_steps(Design(30, 4, missing=0.1))
    expected = figures(rating_agreement(table))
    blank = pd.DataFrame({"item": [0, 99], "worker": 0, "label": np.nan})
    for same in (
        table.sample(frac=1, random_state=0),
        table.assign(label=table["label"] * 1e-9),
        table.assign(label=table["label"] + 1e6),
        table.astype(str),
        pd.concat([table.assign(label=1), table, blank]),
    ):
        assert figures(rating_agreement(same)) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ((), "there are no ratings"),
        (("1", "2", "3"), "no item has ratings from two workers"),
        (("333", "333"), "every rating is the same"),
        (("123",), "two or more items"),
        (("12....", "..34..", "....55"), "workers share too few items"),
        (("12", "21"), "the items differ too little"),
    ],
)
def test_an_undefined_figure_is_none_with_its_reason(items, reason):
    found = rating_agreement(table_of(*items))
    assert found.icc["icc3k"] is None
    assert any(reason in note for note in found.notes)


def test_perfect_agreement_is_one_and_leniency_counts_only_against_absolute_agreement():
    perfect = rating_agreement(table_of("111", "33.", "555"))
    assert set(perfect.icc.values()) == {Estimate(1.0)}
    assert (perfect.weighted_kappa, perfect.interval_alpha, perfect.raters_needed) == (1, 1, 1)
    lenient = rating_agreement(table_of("13", "24", "35")).icc
    assert lenient["icc3"] == Estimate(1.0)
    assert lenient["icc2"].value == pytest.approx(1 / 3)


@pytest.mark.filterwarnings("error")
def test_tiny_tables_give_finite_figures_or_a_reason():
    rng = np.random.default_rng(0)
    for _ in range(150):
        cells = rng.choice([*"125."], rng.integers(1, 5, 2))
        found = rating_agreement(table_of(*cells))
        for icc in found.icc.values():
            if icc is None or icc.low is None:
                assert found.notes
            else:
                assert -np.inf < icc.low < icc.value < icc.high <= 1
            assert icc is None or -np.inf < icc.value <= 1


@pytest.mark.parametrize(
    ("label", "order", "message"),
    [
        ("inf", None, "'inf' is not a number"),
        ("6", ["1", "2"], "'6' is not on the scale, whose steps are: 1, 2"),
        ("1", ["1", "2", "1"], "the step '1' twice"),
    ],
)
def test_bad_ratings_are_refused(label, order, message):
    with pytest.raises(InputError, match=message):
        rating_agreement(table_of(["1", label]), order)


def test_a_sparse_crowd_is_never_made_dense():
    table, _ = simulate(Design(20_000, 2_500, per_item=(2, 3)))
    tracemalloc.start()
    found = rating_agreement(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000 * 2_500
    assert found.icc["icc3"].value == pytest.approx(true_iccs(table)["icc3"], abs=0.02)
