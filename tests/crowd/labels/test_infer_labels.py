import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from tests.crowd.tables import read_set, simulate, table_of, tables, truth_of
from trocar.crowd.agreement import agreement
from trocar.crowd.labels import METHODS, dawid_skene, infer_labels
from trocar.crowd.votes import Votes
from trocar.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
every_method = pytest.mark.parametrize("method", METHODS)
fitted_methods = pytest.mark.parametrize("method", ["hierarchical", "dawid-skene"])


def accuracy(table, truth, method="hierarchical", known=None):
    labels = infer_labels(table, method, known).items["label"]
    both = labels.index.intersection(truth.index)
    return (labels[both] == truth[both]).mean()


def test_majority_reports_shares():
    merged = infer_labels(table_of("aab", "bb."), "majority")
    assert merged.items.to_numpy().tolist() == [["a", pytest.approx(2 / 3), False], ["b", 1, False]]
    assert merged.reliability.tolist() == pytest.approx([5 / 6, 5 / 6, 1 / 3])


def test_one_round_of_dawid_skene_step_by_step():
    # The votes' shares of class a are 1, 1/2 and 0, so each class holds 1.5 items.
    # Worker 0 says a in 1.5 of class a's and 0.5 of b's; worker 1 says b in 0.5 and 1.5.
    belief = dawid_skene.fit(Votes.from_table(table_of("aa", "ab", "bb")), rounds=1).toarray()
    first = (1 * 2 / 3) / (1 * 2 / 3 + 1 / 3 * 0)
    second = (1 * 1 / 3) / (1 * 1 / 3 + 1 / 3 * 1)
    assert belief == pytest.approx(np.array([[first, 0], [second, 1 - second], [0, 1]]))


def test_sparse_dawid_skene_agrees_with_plain_loops():
    table, _ = simulate([0.9, 0.7, 0.5, 0.3], items=40, classes=3, per_item=3)
    votes = Votes.from_table(table)
    belief = votes.counts().toarray() / 3
    for _ in range(4):
        confusion = np.zeros((4, 3, 3))  # worker, label given, class
        for item, worker, label in table.itertuples(index=False):
            confusion[worker, label] += belief[item]
        confusion /= confusion.sum(axis=1, keepdims=True)
        belief = np.tile(belief.mean(axis=0), (40, 1))
        for item, worker, label in table.itertuples(index=False):
            belief[item] *= confusion[worker, label]
        belief /= belief.sum(axis=1, keepdims=True)
    found = dawid_skene.fit(votes, rounds=4, tolerance=0).toarray()
    assert found == pytest.approx(belief * (votes.counts().toarray() > 0), abs=1e-6)


@every_method
@pytest.mark.parametrize("votes", ["ab", "ba", "cab"])
def test_a_tie_is_flagged_and_goes_the_same_way(method, votes):
    (row,) = infer_labels(table_of(votes), method).items.itertuples()
    assert (row.label, row.tie) == ("a", True)
    assert row.confidence == pytest.approx(1 / len(votes))


@every_method
@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([], ""),
        (["a"], "a"),
        (["aaa", "aaa"], "aa"),
        (["a", "b", "c"], "abc"),
        (["aab"], "a"),
        (["aab", "bba", "cca"], "abc"),
        (["aaa"] * 50 + ["..z"], "a" * 50 + "z"),
    ],
)
def test_tiny_and_degenerate_tables(method, items, expected):
    merged = infer_labels(table_of(*items), method).items
    assert merged["label"].to_dict() == truth_of(expected).to_dict()
    assert not merged["tie"].any()


@every_method
@settings(max_examples=25)
@given(table=tables)
def test_any_table_gets_labels_that_were_given_whatever_the_row_order(method, table):
    merged, backward = (infer_labels(t, method, truth_of(".z")) for t in (table, table[::-1]))
    assert merged.items.equals(backward.items)
    assert merged.reliability.equals(backward.reliability)
    assert set(merged.items["label"].items()) <= set(table.set_index("item")["label"].items())
    assert merged.items["confidence"].between(0, 1).all()
    assert merged.reliability.between(0, 1).all()


@fitted_methods
def test_good_workers_outweigh_guessers(method):
    table, truth = simulate([0.95, 0.8, 0.1, 0.1, 0.1], items=400)
    reliability = infer_labels(table, method).reliability
    assert accuracy(table, truth, method) > agreement(table, truth).accuracy + 0.1
    assert reliability[:2].min() > 0.65 > 0.45 > reliability[2:].max()


@fitted_methods
def test_references_expose_a_wrong_majority_but_are_not_copied(method):
    table, truth = table_of(*["abb", "baa"] * 20, "aaa"), truth_of("ab" * 20 + "b")
    assert accuracy(table, truth, method) == 0
    merged = infer_labels(table, method, truth.iloc[10:])
    assert merged.items["label"].to_dict() == truth_of("ab" * 20 + "a").to_dict()
    assert merged.reliability["w0"] > 0.9


def test_busy_workers_earn_subtypes_which_keep_references_and_ignore_row_order():
    table, truth = simulate([0.95, 0.8, 0.5, 0.1, 0.1], items=1000, classes=2)
    merged, backward = (infer_labels(t, truth=truth[:50]) for t in (table, table[::-1]))
    assert merged.items.equals(backward.items)
    assert (merged.items["label"] == truth).mean() > agreement(table, truth).accuracy + 0.03


def test_subtypes_help_where_real_workers_err_together(data):
    table, truth = read_set(data, "ZC_us")
    assert accuracy(table, truth) > accuracy(table, truth, "dawid-skene") + 0.05


@pytest.mark.parametrize(("workers", "per_item"), [(3, 3), (30, 3), (30, 5), (11, 9)])
def test_a_study_with_many_rare_categories_is_no_worse_than_majority(workers, per_item):
    skills = np.linspace(0.5, 0.95, workers)
    studies = [simulate(skills, classes=36, per_item=per_item, seed=seed) for seed in range(5)]
    gains = [accuracy(table, truth) - agreement(table, truth).accuracy for table, truth in studies]
    assert np.mean(gains) > -0.003


def test_the_default_beats_the_others_on_real_labels(data):
    reference = json.loads((data / "crowd" / "reference.json").read_text())
    others = pd.DataFrame({k: v["accuracy"] for k, v in reference.items() if "accuracy" in v}).T
    ours = pd.Series({name: accuracy(*read_set(data, name)) for name in others.index})
    assert ours.mean() > others.mean().max()
    assert (ours > others["majority"] - 0.015).all()


def test_free_text_is_left_to_majority():
    rows = np.arange(8000)
    table = pd.DataFrame({"item": rows, "worker": 0, "label": rows})
    with pytest.raises(InputError, match=r"8,000 different labels.*'majority'"):
        infer_labels(table)
    assert infer_labels(table, "majority").items["label"].tolist() == rows.tolist()


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="Use hierarchical, dawid-skene, majority"):
        infer_labels(table_of("a"), "median")
