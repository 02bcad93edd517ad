import math
from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.inter_rater import fleiss_kappa

from tests.support.crowds import frame, mark, noisy_crowd, with_rules
from trocar.crowd.analysis import analyse
from trocar.crowd.analysis.frames import most_disputed
from trocar.crowd.analysis.instrument_agreement import sizes_for
from trocar.crowd.consensus import label_table
from trocar.dataset import Annotation, Mark


def figures(table, **wanted):
    for column, value in wanted.items():
        table = table[table[column] == value]
    return table.set_index("figure")["mean"].to_dict()


@pytest.fixture(scope="module")
def worked(protocol):
    records = [
        frame(protocol, "a", "phaco:3 phaco:3 phaco:6", reference="phaco"),
        frame(protocol, "untouched", "", reference="phaco"),
        frame(protocol, "b", "cystotome:2 ac_cannula:40 ac_cannula:20", reference="cystotome"),
        frame(protocol, "c", "cystotome+phaco cystotome+phaco:10 none"),
        frame(protocol, "d", "none none none"),
    ]
    return analyse(records, protocol, method="majority")


def test_the_headline_of_a_worked_example(worked):
    # Pairs agree on 2/3 of all; the five answers were given 3, 1, 2, 2 and 4 times in 12.
    chance = (9 + 1 + 4 + 4 + 16) / 144
    values = worked.headline["value"]
    assert values["percent_agreement"] == pytest.approx((1 + 2 / 3 + 2 / 3 + 1) / 4)
    assert values["fleiss_kappa"] == pytest.approx((2 / 3 - chance) / (1 - chance))
    assert values["accuracy"] == 0.5
    assert values["tip_error_px"] == pytest.approx((2 * (3 + 3 + 6) + 2) / 7)  # phaco has two tips
    assert list(worked.headline["frames"]) == [4, 4, 4, 2, 2]
    assert worked.against == "reference"


def test_frames_go_under_each_instrument_of_their_reference_else_their_consensus(worked):
    cystotome = figures(worked.instruments, instrument="cystotome")
    assert (cystotome["percent_agreement"], cystotome["accuracy"]) == pytest.approx((2 / 3, 0))
    phaco = figures(worked.instruments, instrument="phaco")
    assert (phaco["percent_agreement"], phaco["accuracy"]) == pytest.approx((5 / 6, 1))
    assert math.isnan(figures(worked.instruments, instrument="none")["accuracy"])
    assert set(worked.instruments["instrument"]) == {"cystotome", "phaco", "none"}


def test_an_instruments_kappa_asks_whether_it_was_named(worked):
    named_or_not = np.array([[0, 3], [1, 2], [2, 1], [0, 3]])
    found = figures(worked.instruments, instrument="cystotome")["fleiss_kappa"]
    assert found == pytest.approx(fleiss_kappa(named_or_not))


def test_errors_are_kept_apart_by_yardstick_and_by_wrong_instrument(worked):
    tips = worked.keypoints.query("instrument == 'cystotome' and keypoint == 'tip'")
    means = tips.set_index(["against", "wrong_instrument"])["mean_px"].to_dict()
    assert means == {("reference", False): 2, ("reference", True): 30, ("others", False): 10}


def test_a_point_called_hidden_is_counted_and_not_averaged(protocol):
    record = frame(protocol, "a", "cystotome:4", reference="cystotome")
    hidden = Mark("cystotome", {**mark(protocol, "cystotome").points, "tip": None})
    record = replace(record, annotations=(*record.annotations, Annotation("w", (hidden,))))
    tip = analyse([record], protocol).keypoints.iloc[0]
    assert (tip["keypoint"], tip["clicks"], tip["missed"], tip["mean_px"]) == ("tip", 1, 1, 4)


def test_confusion_and_workers(worked):
    row = worked.confusion.set_index(["expected", "named"]).loc["cystotome", "ac_cannula"]
    assert list(row) == pytest.approx([2, 2 / 3])
    assert worked.confusion["annotations"].sum() == 12
    assert list(worked.workers["accuracy"]) == [1, 0.5, 0.5]
    assert worked.workers["median_tip_error_px"]["worker-2"] == 6


def test_ties_come_first_and_a_stray_tip_is_a_dispute(protocol):
    records = [
        frame(protocol, "calm", "cystotome cystotome:14"),
        frame(protocol, "stray", "cystotome cystotome:16", reference="cystotome"),
        frame(protocol, "split", "none none phaco utrata keratome"),
        frame(protocol, "tied", "none phaco"),
    ]
    disputed = most_disputed(analyse(records, protocol).frames)
    assert list(disputed["image"]) == ["tied.jpg", "split.jpg", "stray.jpg"]
    assert list(disputed["tie"]) == [True, False, False]
    assert disputed["stray_tips"].iloc[-1] == 1


@pytest.mark.parametrize(("raters", "sizes"), [([9], (3, 5, 7)), ([5], (3,)), ([9, 2, 2], ())])
def test_only_as_many_workers_are_drawn_as_the_study_has(protocol, raters, sizes):
    records = [frame(protocol, at, "none " * count) for at, count in enumerate(raters)]
    assert sizes_for(label_table(records)) == sizes


@pytest.mark.parametrize("with_replacement", [False, True])
def test_drawing_with_replacement_lifts_kappa_by_the_chance_of_a_copy(protocol, with_replacement):
    records = [frame(protocol, n, "unlisted " * (n % 5) + "none " * (4 - n % 5)) for n in range(80)]
    analysis = analyse(records, protocol, with_replacement=with_replacement)
    whole = figures(analysis.overall, workers="all")["fleiss_kappa"]
    expected = whole + with_replacement * (1 - whole) / 4
    for table in analysis.overall, analysis.instruments.query("instrument == 'unlisted'"):
        assert figures(table, workers="3")["fleiss_kappa"] == pytest.approx(expected, abs=0.02)


def test_the_interval_of_the_tip_error_matches_the_standard_error(protocol):
    errors_px = np.random.default_rng(0).uniform(0, 10, 200)
    records = [frame(protocol, n, f"cystotome:{e}", "cystotome") for n, e in enumerate(errors_px)]
    headline = analyse(records, protocol).headline
    half = 1.96 * errors_px.std() / math.sqrt(200)
    assert list(headline.loc["tip_error_px", ["low", "high"]]) == pytest.approx(
        [errors_px.mean() - half, errors_px.mean() + half], abs=0.06
    )
    assert headline["value"]["accuracy"] == 1
    assert math.isnan(headline["low"]["accuracy"])  # "100% to 100%" would claim certainty


def test_each_figure_resamples_procedures_only_if_it_rests_on_several(protocol):
    records = noisy_crowd(protocol, 24, workers=3, procedures=12, referenced=0.04)
    assert list(analyse(records, protocol).headline["resampled"]) == (
        ["procedures"] * 3 + ["frames"] * 2
    )


def test_stopping_early_measures_the_first_annotations_and_counts_the_savings(protocol):
    adaptive = with_rules(protocol, adaptive={"enabled": True})
    records = [
        frame(protocol, "quick", "none none none"),
        frame(protocol, "slow", "phaco phaco none none none none none", reference="none"),
        frame(protocol, "disputed", "phaco none " * 4 + "utrata"),
        frame(protocol, "open", "phaco none none"),
    ]
    analysis = analyse(records, adaptive)
    assert analysis.agreement.percent_agreement == pytest.approx((1 + 3 * 2 / 3) / 4)
    assert list(analysis.frames["state"]) == ["settled", "settled", "disputed", "open"]
    saved = analysis.savings
    assert (saved.annotations_used, saved.annotations_saved) == (22, 6 + 2)
    assert saved.cents_saved == pytest.approx(8 * 100 / 29)
    assert (analysis.agreement.accuracy, saved.accuracy) == (0, 1)
    assert analyse(records, protocol).savings is None
