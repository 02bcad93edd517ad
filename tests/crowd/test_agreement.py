import json
import tracemalloc

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from statsmodels.stats.inter_rater import fleiss_kappa

from tests.crowd.tables import read_set, simulate, table_of, tables, truth_of
from trocar.crowd.agreement import FIGURES, agreement
from trocar.errors import InputError

SETS = ["bird", "dog", "face", "CF", "MS", "SP_amt", "product", "web", "trec", "fleiss1971"]


@pytest.mark.parametrize("name", SETS)
def test_real_sets_match_other_software(data, name):
    expected = json.loads((data / "crowd" / "reference.json").read_text())[name]
    table, truth = read_set(data, name)
    found = agreement(table, truth)
    for figure in ("percent_agreement", "fleiss_kappa", "krippendorff_alpha"):
        assert getattr(found, figure) == pytest.approx(expected[figure], abs=1e-9)
    if truth is not None:
        assert found.accuracy == pytest.approx(expected["accuracy"]["majority"], abs=1e-4)


def test_kappa_with_equal_raters_matches_statsmodels():
    table, _ = simulate([0.7] * 6)
    expected = fleiss_kappa(pd.crosstab(table["item"], table["label"]))
    assert agreement(table).fleiss_kappa == pytest.approx(expected, abs=1e-12)


@given(tables)
def test_alpha_matches_krippendorff(table):
    alpha = agreement(table).krippendorff_alpha
    assume(alpha is not None)
    counts = pd.crosstab(table["item"], table["label"]).to_numpy()
    expected = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    assert alpha == pytest.approx(expected, abs=1e-12)


def test_unequal_raters_step_by_step():
    found = agreement(table_of("aaab", "bb", "a"))
    observed = (6 / 12 + 2 / 2) / 2
    share_of_a = (3 / 4 + 0 + 1) / 3
    chance = share_of_a**2 + (1 - share_of_a) ** 2
    assert found.fleiss_kappa == pytest.approx((observed - chance) / (1 - chance))
    assert found.percent_agreement == pytest.approx((3 / 4 + 1 + 1) / 3)
    assert "Items with one label only: 1." in found.notes[0]


@pytest.mark.parametrize(
    ("items", "undefined", "why"),
    [
        (["aaa", "aaa"], {"fleiss_kappa", "krippendorff_alpha"}, "every label is the same"),
        (["a", "b"], set(FIGURES) - {"accuracy"}, "no item has labels from two"),
        (["aa", "b"], {"krippendorff_alpha"}, "Alpha is undefined"),
        ([], set(FIGURES), "no labels"),
    ],
)
def test_an_undefined_figure_says_why(items, undefined, why):
    found = agreement(table_of(*items), truth_of("aa"))
    assert {figure for figure in FIGURES if getattr(found, figure) is None} == undefined
    assert why in found.notes[0]


def test_accuracy_splits_ties_and_counts_what_it_could_not_use():
    found = agreement(table_of("ab", "abc", "aab", "aa", "bb"), truth_of("bcaz.a"))
    assert found.accuracy == pytest.approx((1 / 2 + 1 / 3 + 1 + 0) / 4)
    assert found.notes == (
        "Accuracy is over the 4 of 5 items with a reference.",
        "References for items that have no label: 1.",
    )


def test_the_last_of_a_workers_labels_counts():
    found = agreement(pd.concat([table_of("z"), table_of("aa", "bb")]))
    assert (found.fleiss_kappa, found.labels) == (1, 4)
    assert "Repeated labels left out: 1." in found.notes[0]


@given(tables)
def test_row_order_changes_nothing(table):
    assert agreement(table[::-1], truth_of("abc")) == agreement(table, truth_of("abc"))


def test_many_distinct_labels_need_little_memory():
    rows = np.arange(40_000)
    table = pd.DataFrame({"item": rows // 2, "worker": rows % 2, "label": rows // 2})
    tracemalloc.start()
    kappa = agreement(table).fleiss_kappa
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kappa == pytest.approx(1)
    assert peak < 50 * 2**20  # dense counts would take 3 GB


@pytest.mark.parametrize(
    ("table", "truth", "message"),
    [
        (table_of("a").drop(columns="worker"), None, "no column 'worker'"),
        (table_of("ab").replace("b", None), None, "Row 1 has no label"),
        (table_of("a"), pd.Series(["a", "b"], ["i0", "i0"]), "'i0' has more than one reference"),
    ],
)
def test_bad_tables_are_refused(table, truth, message):
    with pytest.raises(InputError, match=message):
        agreement(table, truth)
