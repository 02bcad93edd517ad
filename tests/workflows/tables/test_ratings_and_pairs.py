import krippendorff
import numpy as np
import pandas as pd
import pytest

from trocar.errors import InputError
from trocar.workflows.tables import find_consensus, measure_agreement

NUMBERS = pd.DataFrame({"ann": [1, 1, 2, 2, 5, 5], "bo": [1, 2, 1, 2, 5, 5]})
WORDS = pd.DataFrame(
    {
        "ann": ["low", "low", "medium", "medium", "high", "high"],
        "bo": ["low", "Medium", "low", "medium", "medium", "high"],
    }
)
PAIRS = "worker,left,right,label\nx,a,b,a\nx,c,a,a\nx,b,c,neither\ny,b,a,a\ny,b,c,b\n"


def long(wide, heading):
    return wide.rename_axis("item").reset_index().melt("item", None, "worker", heading)


def test_unused_steps_keep_their_distance():
    words = NUMBERS.replace({1: "a", 2: "b", 5: "e"})
    for result in (
        measure_agreement(NUMBERS, level="ordinal"),
        measure_agreement(words, order="a,b,c,d,e"),
    ):
        assert (result.level, round(result.ratings.weighted_kappa, 3)) == ("ordinal", 0.942)


def test_words_are_asked_for_their_order_and_then_follow_it():
    for function in (measure_agreement, find_consensus):
        with pytest.raises(InputError, match=r"words \(high, low, medium\).*`order="):
            function(WORDS, level="ordinal")
    order = ["Low", "medium", "high"]
    assert round(measure_agreement(WORDS, order=order).ratings.weighted_kappa, 3) == 0.571
    merged = find_consensus(WORDS, order=order)
    assert merged.table["score"].tolist() == [1, 1.5, 1.5, 2, 2.5, 3]
    assert merged.table[["low", "high"]].stack().between(1, 3).all()
    assert "The steps count as: Low = 1, medium = 2, high = 3." in merged.notes


def test_every_level_matches_krippendorff_with_ratings_missing(saved):
    rng = np.random.default_rng(0)
    ratings = rng.integers(0, 4, (25, 1)) + rng.choice([0, 0.5, 3], (25, 4))
    ratings[rng.random(ratings.shape) < 0.2] = np.nan
    wide = pd.DataFrame(ratings).add_prefix("judge")
    path = saved(wide.to_csv(sep=";", decimal=",", na_rep="NA"))
    together = measure_agreement(path)
    assert (together.level, list(together.alphas)) == (
        "nominal",
        ["nominal", "ordinal", "interval"],
    )
    for level, alpha in together.alphas.items():
        assert alpha == pytest.approx(krippendorff.alpha(ratings.T, level_of_measurement=level))
        alone = measure_agreement(long(wide, "label"), level=level)
        assert (alone.level, alone.figures.krippendorff_alpha) == (level, pytest.approx(alpha))
        assert (alone.ratings is None) == (level == "nominal")


def test_two_values_or_words_are_classes_unless_a_level_is_given():
    assert measure_agreement(WORDS).ratings is None
    assert measure_agreement(NUMBERS.clip(upper=2)).ratings is None
    assert measure_agreement(NUMBERS.clip(upper=2), level="interval").ratings


def test_the_nominal_alpha_s_interval_never_stands_beside_another_level_s():
    result = measure_agreement(NUMBERS, level="interval", intervals=True, subsamples=2)
    assert result.bootstrap.interval("krippendorff_alpha") is None
    assert result.subsamples[2].mean("krippendorff_alpha") is None
    assert result.bootstrap.interval("fleiss_kappa")


@pytest.mark.parametrize(
    ("table", "options", "method"),
    [
        (long(NUMBERS, "rating"), {}, "mean"),
        (long(NUMBERS, "Score"), {"level": "nominal"}, "hierarchical"),
        (long(NUMBERS, "rating"), {"method": "majority"}, "majority"),
        (long(NUMBERS, "label"), {}, "hierarchical"),
        (long(NUMBERS, "label"), {"level": "ordinal"}, "mean"),
        (long(NUMBERS / 2, "label"), {}, "mean"),
        (long(WORDS, "rating"), {}, "hierarchical"),
        (NUMBERS, {"method": "mean"}, "mean"),
    ],
)
def test_what_is_merged_by_its_mean(table, options, method):
    assert find_consensus(table, **options).method == method


def test_ratings_are_written_with_intervals_and_each_worker_s_bias(tmp_path):
    files = {"output": tmp_path / "out.csv", "workers_output": tmp_path / "workers.csv"}
    find_consensus(NUMBERS.assign(bo=NUMBERS["ann"] + 1), level="interval", **files)
    written = pd.read_csv(files["output"])
    assert list(written) == ["item", "score", "low", "high", "ratings"]
    assert written["score"].tolist() == (NUMBERS["ann"] + 0.5).tolist()
    assert (written["low"] < written["score"]).all()
    assert files["workers_output"].read_text() == "worker,bias\nann,-0.5\nbo,0.5\n"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (NUMBERS, {}, "ratings, or the codes of classes.*'interval'.*'nominal'"),
        (NUMBERS, {"order": "1,2,3,4"}, "row 4: '5' is not on the scale"),
        (WORDS, {"order": "low,high"}, "'medium' is not on the scale"),
        (WORDS, {"order": "low"}, "two or more steps"),
        (WORDS, {"order": "low,Low,high"}, "each named once"),
        (WORDS, {"order": "low,high", "level": "nominal"}, "no order"),
        (NUMBERS, {"level": "ordinal", "method": "majority"}, "for ratings. Use mean"),
        (NUMBERS, {"level": "ordinal", "truth": pd.Series([1])}, "take no references"),
        (long(NUMBERS.astype(object).assign(cy="3 or 4"), "rating"), {}, "'3 or 4' is not a num"),
    ],
)
def test_bad_ratings_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        find_consensus(table, **options)


def test_a_step_of_the_scale_is_never_a_missing_value():
    signs = NUMBERS.replace({1: "-", 2: "+", 5: "++"})
    assert measure_agreement(signs, order="-,+,++").figures.labels == 12


def test_an_item_that_always_wins_has_a_finite_score(saved):
    merged = find_consensus(saved(PAIRS)).table.set_index("item")
    assert merged["rank"].to_dict() == {"a": 1, "b": 2, "c": 3}
    assert np.isfinite(merged[["score", "low", "high"]]).all(axis=None)


def test_groups_that_never_met_are_named_and_ranked_apart(saved):
    path = saved(PAIRS + "x,p,q,q\n")
    merged = find_consensus(path)
    assert merged.table[["group", "rank"]].to_numpy().tolist()[3:] == [[2, 2], [2, 1]]
    assert "Group 1: a, b, c. Group 2: p, q." in merged.notes[0]
    assert measure_agreement(path).figures.groups == 2


@pytest.mark.parametrize(
    "text",
    [
        "Rater;Left;Right;Winner\nx;a;b;Left\nx;c;a;right\nx;b;c;tie\ny;b;a;A\ny;B;c;b\ny;a;c;.\n",
        "task,worker,left,right,label\n1,x,a,b,a\n2,x,c,a,a\n3,x,b,c,same\n1,y,b,a,a\n3,y,b,c,b\n",
    ],
)
def test_pairs_as_people_write_them(saved, text):
    clean = find_consensus(saved(PAIRS, "clean.csv")).table
    pd.testing.assert_frame_equal(find_consensus(saved(text)).table, clean)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PAIRS + "y,a,b,c\n", {}, "row 7: 'a' is compared with 'b', but the label is 'c'"),
        (PAIRS + "y,a,,a\n", {}, "row 7: the right item is empty"),
        (PAIRS, {"level": "ordinal"}, "take no level"),
        ("left,right,label\na,b,a\n", {}, "no column 'worker'"),
        ("worker,left,right,label\nx,a,b,\n", {}, "has no labels"),
        ("worker,left,right,label,domain\nx,a,b,a,p\nx,a,b,b,q\n", {}, "'domain' tells apart"),
    ],
)
def test_bad_pairs_are_refused(saved, text, options, message):
    for function in (measure_agreement, find_consensus):
        with pytest.raises(InputError, match=message):
            function(saved(text), **options)


def test_the_edges_of_boxes_are_no_pairs(saved):
    path = saved("item,worker,left,right,label\n1,a,10,90,hook\n1,b,12,88,hook\n")
    assert find_consensus(path).table["label"].tolist() == ["hook"]


def test_shrout_and_fleiss_table(data):
    icc = measure_agreement(data / "ratings" / "shrout-fleiss.csv").ratings.icc
    assert [round(each.value, 3) for each in icc.values()] == [
        *(0.166, 0.290, 0.715),
        *(0.443, 0.620, 0.909),
    ]


@pytest.mark.parametrize(
    ("table", "truth", "how", "least"),
    [
        ("ratings/emotion.csv", "ratings/emotion-truth.csv", "pearson", 0.725),
        ("readability-pairs/pairs.csv", "readability-pairs/truth.csv", "spearman", 0.49),
    ],
)
def test_public_tables_go_through_as_they_are(data, table, truth, how, least):
    scores = find_consensus(data / table).table.set_index("item")["score"]
    expert = pd.read_csv(data / truth, dtype={"item": str}).set_index("item").iloc[:, 0]
    assert round(scores.corr(expert, how), 3) >= least
