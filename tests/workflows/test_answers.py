"""Choices, scales and comparisons from a table, into a study, and out to its report and exports."""

import json
import random

import pandas as pd
import pingouin
import pytest
from scipy.stats import pearsonr

import trocar
from tests.support.clips import add_clip, indices_in
from tests.support.questions import BLUR, BRIGHTER, SMOKE, THICK, Panelist, asking
from tests.support.reports import Report
from tests.support.studies import client_for
from trocar.errors import InputError
from trocar.study.enums import Role
from trocar.study.media.frames import get_frame, list_frames
from trocar.study.opening import open_study

SEEN = SMOKE | {"id": "seen", "options": ["duct", "artery"], "multiple": True, "cant_tell": True}


def load(study, text, **options):
    (table := study.folder.parent / "answers.csv").write_text(text)
    return trocar.import_frames(study, table, **options)


def exported(study, folder, **options):
    done = trocar.export_dataset(study, study.folder.parent / folder, **options)
    return done, pd.read_csv(done.path, keep_default_na=False, na_values=[""])


def figure(report, question, raters, name):
    table = (
        report.tables["questions"]
        .query("option.isna()")
        .set_index(["question", "raters", "figure"])
    )
    return table["value"][question, raters, name]


@pytest.fixture
def study(tmp_path):
    with asking(tmp_path / "study", [SMOKE, THICK, SEEN, BLUR], frames=3) as opened:
        yield opened


VOTES = """item,worker,smoke,thick,seen,blur
patient-name-0,ann,yes,no,duct | artery,2
patient-name-0,bo,Yes,no,Artery|Duct,3
patient-name-0,cy,yes,no,duct | artery,4
patient-name-1,ann,no,NA,none,1
"""


def test_only_finished_items_get_a_label(database, study):
    assert load(study, VOTES).new_annotations == 15
    assert load(study, VOTES).new_annotations == 0
    done, labels = exported(study, "out")
    (row,) = labels.to_dict("records")
    assert (row["smoke"], row["thick"], row["seen"], row["blur"]) == (
        "yes",
        "no",
        "duct | artery",
        3,
    )
    assert (row["blur_source"], row["blur_votes"]) == ("consensus", 3)
    assert 1 <= row["blur_low"] < 3 < row["blur_high"] <= 5
    assert (done.path.parent / row["item"]).read_bytes() == get_frame(study, 1).image.read_bytes()
    assert "Frames left out, until they have all their annotations: 1." in done.notes
    assert "patient-name" not in done.path.read_text() + done.card.read_text()
    _, every = exported(study, "out", include="unfinished")
    assert every[["smoke_source", "smoke_votes"]].to_numpy().tolist() == [
        ["consensus", 3],
        ["unfinished", 1],
    ]


def test_a_corrected_export_leaves_one_vote_a_worker(study, tmp_path):
    load(study, VOTES)
    done, answers = exported(study, "out", variant="answers")
    first = answers.query("question == 'smoke' and source == 'worker'").index[0]
    answers.loc[first, "answer"] = "no"
    thick = answers.query("question == 'thick' and source == 'worker'").index[0]
    answers.to_csv(done.path, index=False)
    with pytest.raises(InputError, match="'thick' is not asked after that answer to 'smoke'"):
        trocar.import_frames(study, done.path)
    answers.drop(thick).to_csv(done.path, index=False)
    assert trocar.import_frames(study, done.path).new_annotations == 1
    _, again = exported(study, "again", variant="answers")
    votes = again.query("source == 'worker'").groupby("question")["answer"].agg(list)
    assert (votes["smoke"], votes["thick"]) == (["no", "yes", "yes", "no"], ["no", "no"])

    with asking(tmp_path / "other", [SMOKE, THICK, SEEN, BLUR]) as other:
        assert trocar.import_frames(other, done.path).new_frames == 2
        assert trocar.study_status(other).work["view"].counted == 4


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("blur,6", "row 3: 'blur' takes a whole number from 1 to 5"),
        ("blur,soft", "row 3: 'blur' takes a number, not 'soft'"),
        ("smoke,perhaps", "row 3: 'smoke' has no option 'perhaps'"),
        ("fog,yes", "row 3: the study has no question 'fog'"),
    ],
)
def test_a_bad_answer_is_refused_and_nothing_comes_in(study, row, cause):
    with pytest.raises(InputError, match=cause):
        load(study, f"item,worker,question,answer\npatient-name-0,a,blur,2\npatient-name-1,a,{row}")
    assert trocar.study_status(study).work["view"].counted == 0


def test_a_question_that_is_unfinished_says_so_beside_those_that_are_not(study):
    load(study, VOTES.replace("cy,yes,no", "cy,yes,yes"))
    _, labels = exported(study, "out")
    assert labels["thick"].isna().all()
    assert labels.loc[0, ["smoke_source", "thick_source"]].tolist() == ["consensus", "disputed"]


def test_one_picture_under_two_names_can_not_have_two_answers(study, tmp_path):
    (tmp_path / "copy.jpg").write_bytes((tmp_path / "patient-name-0.jpg").read_bytes())
    with pytest.raises(InputError, match="'patient-name-0' and 'copy' are the same picture"):
        load(study, "item,worker,blur\npatient-name-0,ann,1\ncopy,ann,2")


def test_references_are_set_aside_only_if_they_are_whole(study):
    with pytest.raises(InputError, match="A gold item needs a reference for every question"):
        load(study, "item,smoke\npatient-name-0,no", use="gold")
    table = "item,C1,seen,blur\npatient-name-0,0,can't tell,2"
    assert load(study, table, use="gold", rename=["C1=smoke", "0=no"]).references == 1
    frame = get_frame(study, 1)
    assert (frame.use, frame.in_force) == ("gold", {"smoke": "no", "seen": "can't tell", "blur": 2})


def test_a_study_without_instruments_says_which_format_it_has(study):
    with pytest.raises(InputError, match=r"no instruments.*format"):
        exported(study, "out", format="coco")


@pytest.mark.slow
def test_the_report_sets_a_crowd_against_a_panel(tmp_path, cli):
    rng = random.Random(0)
    truth = [rng.uniform(1, 5) for _ in range(20)]
    raters = [*((name, "worker") for name in "abc"), *((name, "panel") for name in "xyz")]
    table = pd.DataFrame(
        [
            (f"patient-name-{at}", who, source, min(5, max(1, round(rng.gauss(value, 0.7)))))
            for at, value in enumerate(truth)
            for who, source in raters
        ],
        columns=["item", "worker", "source", "blur"],
    )
    table["smoke"] = table["blur"].gt(3).map({True: "yes", False: "no"})
    with asking(tmp_path / "study", [SMOKE, BLUR], frames=20) as study:
        load(study, table.to_csv(index=False))
        report = trocar.write_report(study)
        progress = client_for(study, Role.OWNER).get("/owner").text
    for raters, source in (("crowd", "worker"), ("panel", "panel")):
        own = table[table["source"] == source]
        expected = pingouin.intraclass_corr(own, "item", "worker", "blur")["ICC"]
        found = [
            figure(report, "blur", raters, f"icc{n}") for n in ("1", "2", "3", "1k", "2k", "3k")
        ]
        assert found == pytest.approx(expected.tolist(), abs=1e-9)
        assert f"{expected[1]:.2f}" in progress
    means = table.pivot_table("blur", "item", "source")
    r = pearsonr(means["worker"], means["panel"])
    row = report.tables["questions"].query("question == 'blur' and figure == 'correlation'")
    assert row[["value", "low", "high"]].iloc[0].tolist() == pytest.approx(
        [r.statistic, *r.confidence_interval()]
    )
    text = Report(report.path).text
    assert "Workers needed" in text
    assert "Limits of agreement" in text
    assert "instrument" not in text
    assert "ICC(2,1)" in cli("report", study.folder).stdout
    assert len(json.loads(cli("report", study.folder, "--json").stdout)["questions"]) > 20
    assert (
        json.loads(cli("status", study.folder, "--json").stdout)["panel"]["view"]["complete"] == 20
    )


def test_a_panels_difference_is_no_label_until_it_is_settled(tmp_path):
    with asking(tmp_path / "study", [SMOKE], frames=2, task={"workers_per_item": 0}) as study:
        for name, first in (("Ada", "yes"), ("Ben", "yes"), ("Cy", "no")):
            Panelist(study, name).rate_all(lambda at, a=first: {"smoke": a if at == 1 else "no"})
        done, labels = exported(study, "out")
        assert labels[["smoke", "smoke_source"]].to_numpy().tolist() == [["no", "panel"]]
        assert "Frames left out, until the panel settles its difference: 1." in done.notes
        _, every = exported(study, "out", include="unfinished")
        assert every.loc[0, ["smoke", "smoke_source"]].tolist() == ["yes", "unfinished"]
        done, answers = exported(study, "out", variant="answers")
        assert answers["worker"].str.startswith("panelist-").sum() == 6
        assert trocar.import_frames(study, done.path).new_annotations == 0


def test_comparisons_of_clips_come_in_either_way_round_and_go_out_as_a_ranking(tmp_path):
    task = {"item_type": "clip", "workers_per_item": 2, "pairs_per_item": 3}
    pairs = [(a, b) for a in range(4) for b in range(a)]
    rows = [f"ann,patient-name-{a},patient-name-{b},left" for a, b in pairs]
    rows += [f"bo,patient-name-{b},patient-name-{a},patient-name-{a}" for a, b in pairs]
    with asking(tmp_path / "study", [BRIGHTER], task=task) as study:
        for _ in range(4):
            add_clip(study, frames=3)
        load(study, "\n".join(["worker,left,right,label", *rows]))
        done, labels = exported(study, "out")
        assert (done.frames, done.clips) == (0, 4)
        assert labels["brighter_rank"].tolist() == [4, 3, 2, 1]
        assert indices_in(done.path.parent / labels["item"][3]) == [300, 301, 302]
        assert trocar.study_status(study).agreement.comparisons == 12
        assert "Split-half" in Report(trocar.write_report(study).path).text
        done, _ = exported(study, "answers", variant="answers")
    with asking(tmp_path / "other", [BRIGHTER], task=task) as other:
        assert trocar.import_frames(other, done.path).new_frames == 4
        _, theirs = exported(other, "theirs")
        assert sorted(theirs["brighter"]) == pytest.approx(sorted(labels["brighter"]), abs=1e-5)


@pytest.mark.slow
def test_three_surgeons_votes_replayed_as_a_panel_give_the_tables_figures(data, tmp_path):
    """The votes are those of Endoscapes2023's surgeons (Murali et al.)."""
    criteria = {"C1": "two_structures", "C2": "triangle", "C3": "cystic_plate"}
    distinct = {image.read_bytes(): image for image in sorted(data.glob("endoscapes/images/*"))}
    images = {image.stem: image for image in distinct.values()}
    votes = pd.read_csv(data / "endoscapes/cvs.csv")
    names = sorted(images.keys() & votes["item"])[::7]
    votes = votes[votes["item"].isin(names)]
    (frames := tmp_path / "frames").mkdir()
    for name in names:
        (frames / images[name].name).symlink_to(images[name])
    trocar.import_frames(trocar.init_study(tmp_path / "cvs", preset="cvs"), frames, approved=True)
    with open_study(tmp_path / "cvs") as study:
        shown = {frame.id: frame.imported_as.removesuffix(".jpg") for frame in list_frames(study)}
        for surgeon, own in votes.groupby("worker"):
            said = own.pivot(index="item", columns="criterion", values="label")
            said = said.rename(columns=criteria).replace({0: "no", 1: "yes"})
            Panelist(study, surgeon, "cvs").rate_all(lambda at, s=said: s.loc[shown[at]].to_dict())
        report = trocar.write_report(study)
    for criterion, expected in trocar.measure_agreement(votes, by="criterion").items():
        for name in ("fleiss_kappa", "krippendorff_alpha", "percent_agreement"):
            found = figure(report, criteria[criterion], "panel", name)
            assert found == pytest.approx(getattr(expected.figures, name), abs=1e-9)
