import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.intervals import coverage
from tests.crowd.tables import read_set, simulate, table_of, truth_of
from trocar.crowd.agreement import FIGURES, agreement
from trocar.crowd.resampling import bootstrap, bootstrap_difference, subsample
from trocar.errors import InputError


def width(draws, figure="accuracy"):
    low, high = draws.interval(figure)
    return high - low


def test_drawing_every_label_changes_nothing():
    table, truth = table_of("aab", "bb", "a"), truth_of("aab")
    draws, whole = subsample(table, 3, truth, draws=5), agreement(table, truth)
    for figure in FIGURES:
        assert draws.mean(figure) == pytest.approx(getattr(whole, figure))
        assert draws.deviation(figure) == pytest.approx(0)


@pytest.mark.parametrize(("with_replacement", "pairs_agree"), [(False, 1 / 3), (True, 5 / 9)])
def test_two_of_three_labels_agree_as_often_as_they_should(with_replacement, pairs_agree):
    draws = subsample(table_of(*["aab"] * 200), 2, with_replacement=with_replacement, draws=50)
    assert draws.mean("percent_agreement") == pytest.approx((1 + pairs_agree) / 2, abs=0.01)
    assert ("without" not in draws.resampled) == with_replacement


def test_replacement_lifts_kappa_on_real_labels(data):
    table, _ = read_set(data, "dog")
    kappas = [subsample(table, 5, with_replacement=r).mean("fleiss_kappa") for r in (False, True)]
    assert kappas == pytest.approx([0.52, 0.57], abs=0.005)


def test_a_subsample_needs_a_label():
    with pytest.raises(InputError, match="1 or more"):
        subsample(table_of("ab"), 0)


@pytest.mark.parametrize("resample", [lambda t, **k: subsample(t, 2, **k), bootstrap])
def test_draws_follow_the_seed_and_not_the_row_order(resample):
    table, _ = simulate([0.6] * 4, items=30)
    first = resample(table, draws=5, seed=1).values
    assert first.equals(resample(table[::-1], draws=5, seed=1).values)
    assert not first.equals(resample(table, draws=5, seed=2).values)


def test_the_interval_of_an_accuracy_is_the_binomial_one():
    draws = bootstrap(table_of(*"a" * 300, *"b" * 100), truth_of("a" * 400))
    reach = 1.96 * np.sqrt(0.75 * 0.25 / 400)
    assert draws.interval("accuracy") == pytest.approx((0.75 - reach, 0.75 + reach), abs=0.006)
    assert draws.interval("fleiss_kappa") is None


@pytest.mark.parametrize(("size", "resampled"), [(20, "groups"), (200, "items")])
def test_groups_are_resampled_when_there_are_enough(size, resampled):
    table, truth = table_of(*"a" * 100, *"b" * 100), truth_of("a" * 200)
    groups = pd.Series(np.arange(200) // size, truth.index)
    draws = bootstrap(table, truth, groups=groups, draws=300)
    assert draws.resampled == resampled
    assert (width(draws) > 0.4) == (resampled == "groups")


@pytest.mark.parametrize("procedures", [2, 5])
def test_intervals_from_few_procedures_hold_the_populations_value(procedures):
    held = coverage(procedures, studies=30, draws=40)["held"]
    assert held["Trocar"].mean() >= 0.9
    assert held["frames"].mean() < 0.7


def test_the_interval_over_equal_groups_is_students():
    right = [14, 10, 17, 6, 13]
    table = table_of(*"".join("a" * n + "b" * (20 - n) for n in right))
    truth = truth_of("a" * 100)
    draws = bootstrap(table, truth, groups=pd.Series(np.arange(100) // 20, truth.index))
    expected = stats.ttest_1samp(np.divide(right, 20), 0).confidence_interval()
    assert draws.interval("accuracy") == pytest.approx(expected, abs=0.02)


def test_an_item_with_no_group_stands_alone():
    table, truth = table_of(*"a" * 100, *"b" * 100), truth_of("a" * 200)
    groups = pd.Series(range(10), truth.index[:10])
    assert width(bootstrap(table, truth, groups=groups)) == pytest.approx(0.14, abs=0.02)


def test_a_difference_is_paired_on_shared_items_only():
    table, _ = simulate([0.7] * 5)
    elsewhere = table.assign(item=table["item"] + 1000)
    assert bootstrap_difference(table, table, draws=50).interval("fleiss_kappa") == (0, 0)
    low, high = bootstrap_difference(table, elsewhere, draws=200).interval("fleiss_kappa")
    assert low < -0.03 < 0.03 < high


def test_a_better_crowd_shows_as_a_positive_difference():
    (better, truth), (worse, _) = simulate([0.9] * 3), simulate([0.5] * 3)
    draws = bootstrap_difference(better, worse, truth, truth, draws=200)
    assert all(draws.interval(figure)[0] > 0 for figure in FIGURES)


def test_an_empty_table_has_no_figures():
    for draws in subsample(table_of(), 3, draws=2), bootstrap(table_of(), draws=2):
        assert draws.mean("percent_agreement") is draws.interval("percent_agreement") is None
