import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.crowd.tables import table_of
from tests.support.simulated_ratings import Design, simulate
from trocar.crowd.ratings import compare_with_panel, mean_ratings, raters_needed, rating_agreement
from trocar.errors import InputError


def test_intervals_of_means_cover():
    table, truth = simulate(Design(3000, 500, per_item=(1, 6)), leniency=0)
    items = mean_ratings(table).items
    assert items["score"].to_numpy() == pytest.approx(table.groupby("item")["label"].mean())
    assert 0.95 <= truth.between(items["low"], items["high"]).mean() < 0.99


def test_an_item_alone_gets_students_interval():
    item = mean_ratings(table_of("2345")).items.iloc[0]
    expected = stats.ttest_1samp([2, 3, 4, 5], 0).confidence_interval()
    assert (item["low"], item["high"]) == pytest.approx(tuple(expected))


def test_neither_one_rating_nor_equal_ratings_are_certain():
    items = mean_ratings(table_of("3", "333", "333333", "135", "122")).items
    one, three, six, disputed, _ = items["high"] - items["low"]
    assert one > disputed > three > six > 0
    unanimous = mean_ratings(table_of("111", "333", "555")).items
    assert (unanimous["high"] > unanimous["low"]).all()


def test_a_table_without_variation_knows_only_the_scale():
    table = table_of("33", "3")
    assert mean_ratings(table).items[["low", "high"]].isna().all(axis=None)
    assert "No two ratings differ" in mean_ratings(table).notes[0]
    assert mean_ratings(table, limits=(1, 5)).items.loc["i0"].tolist() == [3, 1, 5, 2]
    assert mean_ratings(table_of()).items.empty


def test_intervals_stay_on_the_scale_and_ratings_must():
    items = mean_ratings(table_of("aab", "ccc"), [*"abc"]).items
    assert (items["low"].min(), items["high"].max()) == (1, 3)
    with pytest.raises(InputError, match="The rating 6 is off the scale, 1 to 5"):
        mean_ratings(table_of("16"), limits=(1, 5))


def test_means_of_real_ratings_follow_the_experts(data):
    table = pd.read_csv(data / "ratings/emotion.csv").rename(columns={"rating": "label"})
    truth = pd.read_csv(data / "ratings/emotion-truth.csv", index_col="item")["truth"]
    assert mean_ratings(table).items["score"].corr(truth) >= 0.725


def test_crowd_against_panel_matches_scipy():
    table, _ = simulate(Design(41, 9))
    panel = table.query("worker < 3 and item < 40")
    crowd = table.query("worker >= 3").assign(label=lambda rows: rows["label"] + 1)
    found = compare_with_panel(crowd, panel)

    x, y = (side.groupby("item")["label"].mean()[:40] for side in (crowd, panel))
    r, paired = stats.pearsonr(x, y), stats.ttest_rel(x, y)
    correlation, bias = found.correlation, found.bias
    assert correlation.value == pytest.approx(r.statistic)
    assert (correlation.low, correlation.high) == pytest.approx(tuple(r.confidence_interval()))
    assert (bias.low, bias.high) == pytest.approx(tuple(paired.confidence_interval()))
    limits = np.mean(x - y) + np.array([-1.96, 1.96]) * (x - y).std()
    assert found.limits_of_agreement == pytest.approx(limits)
    assert found.items["mean"].to_numpy() == pytest.approx((x + y) / 2)
    assert found.crowd == rating_agreement(crowd.query("item < 40"))
    assert found.notes == ("Items left out because only one side rated them: 1.",)


@pytest.mark.parametrize(
    ("crowd", "reason"), [("", "four or more"), ("123", "four or more"), ("3333", "same mean")]
)
def test_an_undefined_correlation_has_its_reason(crowd, reason):
    found = compare_with_panel(table_of(*crowd), table_of(*"1245"))
    assert found.correlation is None
    assert reason in found.notes[0]


@pytest.mark.parametrize("reliability", [0.05, 0.25, 0.5, 2 / 3, 0.79, 0.8, 1])
def test_the_raters_needed_are_the_fewest_that_reach_the_target(reliability):
    reached = (k for k in range(1, 99) if k / (k + 1 / reliability - 1) > 0.8 - 1e-12)
    assert raters_needed(reliability) == next(reached)
