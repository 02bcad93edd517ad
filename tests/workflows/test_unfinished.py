"""Frames that want more answers or a decision, in exports, training, the status and the report."""

import json

import pandas as pd
import pytest
import yaml

from tests.support.protocols import set_settings
from tests.support.reports import Report
from tests.support.studies import add_frame, client_for, edit_protocol, mark_of
from trocar import apply_protocol, export_dataset, init_study, study_status, write_report
from trocar.dataset import Answer, category
from trocar.errors import InputError
from trocar.study.enums import Role
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.results.records import read_records
from trocar.study.review import disputes
from trocar.study.review.references import save_reference
from trocar.study.work.imported_annotations import add_answers
from trocar.workflows.datasets import read_dataset

AGREED, SPLIT, LONE = "phaco phaco phaco", "phaco keratome ia_cannula", "keratome"


def vote(study, frame_id, names):
    marks = [(mark_of(study.protocol, name),) for name in names.split()]
    add_answers(study, "marks", [(frame_id, Answer(f"w{n}", m)) for n, m in enumerate(marks)])


def refer(study, frame_id, name):
    marks = (mark_of(study.protocol, name),)
    save_reference(study, links.expert_called(study, "staff"), frame_id, {"marks": marks}, None)


def decide(study, frame_id, name):
    marks = (mark_of(study.protocol, name),)
    camps = disputes.get_dispute(study, frame_id, "marks").camps
    (chosen,) = [camp.answer for camp in camps if category(camp.answer) == category(marks)]
    disputes.decide(study, links.expert_called(study, "staff"), frame_id, {"marks": chosen})


def voted(folder, *frames, settings=None):
    """A study that wants three annotations a frame. Its frames' ids count from 1."""
    edit_protocol(init_study(folder), required="false", workers_per_frame=3)
    set_settings(folder, settings or {})
    with open_study(folder) as study:
        for names in frames:
            vote(study, add_frame(study).id, names)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two settled frames, one disputed, one decided, and one with a single annotation."""
    folder = voted(tmp_path_factory.mktemp("votes") / "study", AGREED, AGREED, SPLIT, SPLIT, LONE)
    with open_study(folder) as study:
        decide(study, 4, "keratome")
    return folder


def votes_in(done, format):
    if format == "coco":
        return pd.DataFrame(json.loads(done.path.read_text())["images"])
    table = pd.read_csv(done.path if format == "csv" else done.path.with_suffix(".votes.csv"))
    return table.drop_duplicates("item")


@pytest.mark.parametrize("format", ["coco", "yolo", "cvat", "csv"])
def test_unfinished_frames_go_only_when_asked_for_and_then_with_their_votes(
    folder, tmp_path, format
):
    done = export_dataset(folder, tmp_path, format=format)
    assert (done.frames, done.left_out, len(list(tmp_path.rglob("*.jpg")))) == (3, 2, 3)
    assert "Frames left out, until they have all their annotations: 1." in done.notes
    assert "Frames left out, until an expert decides their dispute: 1." in done.notes
    assert list(votes_in(done, format)["state"]) == ["settled", "settled", "decided"]

    found = votes_in(export_dataset(folder, tmp_path, format=format, include="unfinished"), format)
    assert list(found["votes"]) == [3, 3, 3, 3, 1]
    unfinished = found[found["source"] == "unfinished"]
    assert unfinished[["state", "tie"]].to_numpy().tolist() == [["disputed", True], ["open", False]]
    assert unfinished["confidence"].isna().all()


def test_a_consensus_that_an_expert_had_to_overrule_is_none(folder, tmp_path):
    done = export_dataset(folder, tmp_path, labels="consensus")
    assert (done.frames, done.left_out) == (2, 3)


def test_workers_own_answers_all_go_but_only_settled_ones_are_merged(folder, tmp_path):
    table = pd.read_csv(export_dataset(folder, tmp_path, format="csv", variant="answers").path)
    assert table.groupby("source")["item"].nunique().to_dict() == {
        "worker": 5,
        "consensus": 2,
        "reference": 1,
    }
    assert export_dataset(folder, tmp_path, format="csv", variant="annotations").frames == 5


def test_a_model_learns_no_unfinished_marks(folder):
    learnt = [category(record.marks) for record in read_dataset(folder).records]
    assert learnt == ["phaco", "phaco", "keratome"]


def test_a_study_that_will_get_no_more_answers_can_lower_its_quota(tmp_path):
    folder = voted(tmp_path / "study", "phaco phaco")
    with pytest.raises(InputError, match=r"lower rules\.workers_per_frame.*include='unfinished'"):
        export_dataset(folder, tmp_path / "out")
    set_settings(folder, {"rules.workers_per_frame": 2})
    assert export_dataset(folder, tmp_path / "out").frames == 1


@pytest.mark.parametrize("hidden", [False, True])
def test_stopping_early_settles_a_frame_whether_or_not_workers_may_see_it(tmp_path, hidden):
    settings = {"adaptive.enabled": True, "rules.workers_per_frame": 5}
    frames = AGREED, "phaco phaco keratome", f"{SPLIT} phaco keratome"
    folder = voted(tmp_path / "study", *frames, settings=settings)
    set_settings(folder, {"clearing.required": hidden})
    with open_study(folder) as study:
        assert [r.outcome for r in read_records(study)] == ["settled", "open", "disputed"]


def test_any_graded_question_has_its_own_outcome(tmp_path):
    smoke = {"id": "smoke", "kind": "choice", "prompt": "Smoke?", "options": ["no", "yes"]}
    folder = voted(tmp_path / "study", LONE, AGREED, AGREED)
    set_settings(folder, {"questions": [smoke], "tasks": [{"id": "smoke", "workers_per_item": 2}]})
    apply_protocol(folder)
    with open_study(folder) as study:
        for at, given in enumerate([["no", "no"], ["no", "yes"], ["yes"]], start=1):
            add_answers(study, "smoke", [(at, Answer(f"w{n}", a)) for n, a in enumerate(given)])
    done = export_dataset(folder, tmp_path, format="csv", variant="answers", include=["unfinished"])
    merged = pd.read_csv(done.path).query("question == 'smoke' and source != 'worker'")
    assert merged[["source", "state", "votes"]].to_numpy().tolist() == [
        ["consensus", "settled", 2],
        ["unfinished", "disputed", 2],
        ["unfinished", "open", 1],
    ]


def test_an_answer_to_one_question_of_a_task_is_no_vote_on_another(tmp_path):
    asked = {"kind": "choice", "prompt": "Any?", "options": ["no", "yes"], "task": "view"}
    settings = {
        "questions": [asked | {"id": name} for name in ("smoke", "blood")],
        "tasks": [{"id": "view", "workers_per_item": 2}],
    }
    with open_study(voted(tmp_path / "study", LONE, settings=settings)) as study:
        add_answers(study, "smoke", [(1, Answer(worker, "no")) for worker in "ab"])
        add_answers(study, "blood", [(1, Answer("a", "no"))])
        (answers,) = (record.answers for record in read_records(study))
    assert (answers["smoke"].outcome, answers["blood"].outcome) == ("settled", "open")


def test_decisions_are_counted_and_stay_out_of_the_accuracy(tmp_path):
    folder = voted(tmp_path / "study", AGREED, SPLIT, SPLIT, SPLIT)
    with open_study(folder) as study:
        refer(study, early := add_frame(study).id, "phaco")
        vote(study, early, "phaco phaco keratome")
        decide(study, 2, "keratome")
        refer(study, 3, "utrata")
        page = " ".join(client_for(study, Role.OWNER).get("/owner").text.split())
    assert 'decided by an expert</th><td class="figures">3<' in page
    status, report = study_status(folder), write_report(folder)
    assert (status.disputed, status.decided) == (1, 3)
    for figures in status.agreement, report.figures:
        assert (figures.accuracy, figures.references, figures.items) == (1, 1, 5)
    assert report.tables["headline"].set_index("figure")["frames"]["tip_error_px"] == 1
    assert list(report.tables["workers"]["accuracy"]) == [1, 1, 0]
    assert list(report.tables["frames"]["consensus"].notna()) == [True, *[False] * 4]
    text = Report(report.path).text
    assert "Decided by an expert: 3. Disputed, and waiting for an expert: 1." in text
    assert text.count("Needs an expert") == 1
    assert "against references | 1.000" in export_dataset(folder, tmp_path).card.read_text()


def test_an_expert_who_checks_every_frame_tests_the_crowd_on_disputed_ones_too(tmp_path):
    folder = voted(tmp_path / "study", AGREED, SPLIT)
    with open_study(folder) as study:
        refer(study, 1, "phaco")
        refer(study, 2, "utrata")
    assert study_status(folder).agreement.accuracy == 0.5


def test_one_worker_agrees_with_nobody(tmp_path):
    folder = voted(tmp_path / "study", LONE, LONE, "phaco")
    with open_study(folder) as study:
        refer(study, 1, "keratome")
    report = write_report(folder)
    for figures in study_status(folder).agreement, report.figures:
        assert figures.percent_agreement is figures.fleiss_kappa is figures.accuracy is None
    assert report.tables["instruments"]["mean"].isna().all()
    assert report.tables["frames"][["agreement", "consensus"]].isna().all(axis=None)


@pytest.fixture(scope="module")
def thin(tmp_path_factory):
    frames = [" ".join([name] * 3) for name in ("phaco", "cystotome", "utrata")]
    return voted(tmp_path_factory.mktemp("thin") / "study", *frames)


@pytest.mark.parametrize(("include", "outlined"), [((), 1), ("outlines", 3)])
def test_a_thin_instrument_is_outlined_only_when_asked_for(thin, tmp_path, include, outlined):
    points = json.loads(export_dataset(thin, tmp_path, include=include).path.read_text())
    assert [bool(a["bbox"][2] * a["bbox"][3]) for a in points["annotations"]] == [True] * 3
    assert sum(bool(a.get("segmentation")) for a in points["annotations"]) == outlined

    done = export_dataset(thin, tmp_path, variant="polygons", include=include)
    polygons = json.loads(done.path.read_text())
    assert len(polygons["images"]) == len(polygons["annotations"]) == outlined
    assert done.left_out == 3 - outlined

    done = export_dataset(thin, tmp_path / "y", format="yolo", variant="segment", include=include)
    names = yaml.safe_load(done.path.read_text())["names"]
    labels = [file.read_text().split()[0] for file in tmp_path.glob("y/labels/*/*.txt")]
    assert {names[int(at)] for at in labels} == {*["phaco", "cystotome", "utrata"][:outlined]}
    assert ("cystotome" in names.values()) == bool(include)


def test_with_thin_instruments_alone_the_outlines_are_refused(tmp_path):
    folder = voted(tmp_path / "study", "cystotome cystotome cystotome")
    with pytest.raises(InputError, match=r"too thin.*include='outlines'"):
        export_dataset(folder, tmp_path / "out", variant="polygons")
