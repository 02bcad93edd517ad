import numpy as np
import pytest
from scipy import stats

from trocar.errors import InputError
from trocar.scoring import Difference, score

WORDS = list("abcdefghij")
REFERENCES = {item: [" ".join(WORDS)] for item in range(60)}


def scored(right, metric="rouge", **options):
    """A system that gets this many of each item's ten words right, and so a tenth each in ROUGE."""
    candidates = {at: " ".join(WORDS[:n] + ["x"] * (10 - n)) for at, n in enumerate(right)}
    return score(REFERENCES, candidates, [metric], **options)


def test_the_interval_is_scipys_percentile_bootstrap():
    right = np.random.default_rng(0).integers(11, size=60)
    expected = stats.bootstrap([right / 10], np.mean, method="percentile", random_state=0)
    assert scored(right).intervals["rouge_l"] == pytest.approx(
        tuple(expected.confidence_interval), abs=0.01
    )


def test_the_seed_alone_sets_the_interval():
    right = np.arange(60) % 11
    first, again, other = (scored(right, "bleu", seed=seed).intervals for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("count", "resampled", "widening"), [(10, "groups", 6**0.5 * 2.38 / 1.96), (9, "items", 1)]
)
def test_like_items_are_resampled_together_where_there_are_enough_groups(
    count, resampled, widening
):
    right = np.arange(60) % 10
    grouped = scored(right, groups={item: f"case {item % count}" for item in REFERENCES})
    widths = [np.ptp(scores.intervals["rouge_l"]) for scores in (grouped, scored(right))]
    assert grouped.resampled == resampled
    assert widths[0] / widths[1] == pytest.approx(widening, rel=0.15)


def test_an_interval_over_ten_procedures_is_as_wide_as_students():
    means = np.array([1, 3, 4, 4, 5, 5, 6, 6, 7, 9])
    found = scored(np.tile(means, 6), groups={item: item % 10 for item in REFERENCES})
    expected = stats.ttest_1samp(means / 10, 0).confidence_interval()
    assert found.intervals["rouge_l"] == pytest.approx(tuple(expected), abs=0.015)


def test_the_p_value_is_scipys_paired_permutation_test():
    ours, theirs = np.random.default_rng(4).integers(11, size=(2, 60))
    expected = stats.permutation_test(
        [ours / 10, theirs / 10],
        lambda a, b: np.mean(a - b),
        permutation_type="samples",
        random_state=0,
    )
    found = scored(ours).against(scored(theirs))["rouge_l"]
    assert found.value == pytest.approx(expected.statistic)
    assert found.p_value == pytest.approx(expected.pvalue, abs=0.05)


def test_pairing_finds_a_small_steady_gain_that_the_intervals_hide():
    right = np.arange(60) % 10
    better, worse = scored(right + (right % 2), "bleu"), scored(right, "bleu")
    assert better.intervals["bleu_4"][0] < worse.intervals["bleu_4"][1]
    difference = better.against(worse)["bleu_4"]
    assert 0 < difference.interval[0] < difference.value < difference.interval[1]
    assert difference.p_value < 0.01


def test_a_system_does_not_differ_from_itself():
    scores = scored(np.arange(60) % 11)
    assert scores.against(scores) == {"rouge_l": Difference(0, (0, 0), 1)}


def test_scores_of_other_items_cannot_be_paired():
    with pytest.raises(InputError, match="same items"):
        scored([5] * 60).against(scored([5] * 59, subset=True))
