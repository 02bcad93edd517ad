"""A lab's own questions, added to a study that is running."""

from dataclasses import asdict
from datetime import timedelta

import pandas as pd
import pytest
from sqlalchemy import select

from tests.support.protocols import set_settings
from tests.support.studies import Worker, client_for, make_study, marks_of
from trocar import apply_protocol, export_dataset, study_status, write_report
from trocar.errors import InputError
from trocar.study.db.schema.base import now
from trocar.study.db.schema.work import Assignment
from trocar.study.enums import Role
from trocar.study.monitoring.forecast import Work
from trocar.study.results.records import read_records
from trocar.study.review.screening import list_screened

RISK = {"id": "risk", "kind": "text", "prompt": "What could go wrong?", "screened": False}
NEXT = {"id": "next", "kind": "text", "prompt": "Which instrument is needed next?"}
SAFETY = {
    "id": "safety",
    "workers_per_item": 2,
    "items_per_assignment": 6,
    "assignment_cents": 60,
    "lease_minutes": 600,
}


def add(study, **settings):
    set_settings(study.folder, settings)
    return apply_protocol(study.folder)


def answers(frame):
    marks = [asdict(mark) for mark in marks_of(frame) or ()]
    return {"marks": marks, "risk": f"The capsule tears ({frame.id})", "next": "no idea"}


def test_a_task_has_its_own_quota_length_lease_and_pay(database, study, tmp_path):
    worker = Worker(study)
    worker.sit(), worker.sit()
    assert worker.claim() is None
    add(study, questions=[RISK | {"task": "safety"}], tasks=[SAFETY])

    shown = worker.claim()["frames"][0]
    assert (shown["questions"], shown["risk"], shown["marks"]) == (["risk"], None, None)
    worker.client.put(shown["url"], json={"risk": "A tear"}).raise_for_status()
    with study.db.reading() as session:
        lease_end = session.scalar(select(Assignment.expires_at).filter_by(task="safety"))
    assert lease_end > now() + timedelta(minutes=500)
    done = worker.answer_all(answers)
    assert (done["task"], len(done["frames"]), done["earned_cents"]) == ("safety", 6, 60)
    assert worker.claim() is None

    status = study_status(study.folder)
    assert status.work["safety"] == Work(6, 0, wanted=12, counted=6, in_hand=0)
    assert status.cost.least_to_finish_cents == 400 + 60
    assert "The study has 6 answers, on 6 frames" in write_report(study.folder).path.read_text()
    assert (
        "that asks “What could go wrong?” pays" in client_for(study, Role.WORKER).get("/work").text
    )
    table = pd.read_csv(
        export_dataset(study.folder, tmp_path / "out", format="csv", variant="answers").path
    )
    risks = table[table["question"] == "risk"]
    assert sorted(risks["answer"]) == [f"The capsule tears ({at})" for at in range(16, 22)]
    assert set(risks["worker"]) == {f"worker-{worker.id}"}
    assert not any(record.sentences for record in read_records(study))


def test_questions_of_one_task_are_answered_together_and_screened_apart(tmp_path):
    with make_study(tmp_path / "study", frames=1) as study:
        add(study, questions=[RISK | {"task": "marks"}, NEXT | {"task": "marks"}])
        worker = Worker(study, qualified=False)
        assert worker.answer_all(answers)["passed"]
        shown = worker.claim()["frames"][0]
        assert "needs risk" in worker.answer(shown, ()).json()["detail"]
        assert "no question 'smoke'" in worker.client.put(shown["url"], json={"smoke": 1}).text
        worker.answer_all(answers)
        (doubted,) = list_screened(study)
        assert study_status(study.folder).work["marks"].in_doubt == 1
        client_for(study, Role.EXPERT).delete(f"/api/sentences/{doubted.annotation}/next")
        assert read_records(study)[-1].answers.keys() == {"marks", "risk"}
        assert study_status(study.folder).work["marks"].counted == 1


def test_a_question_can_not_join_or_leave_a_task_that_workers_have_had(study):
    add(study, questions=[RISK])
    add(study, questions=[])
    worker = Worker(study)
    with pytest.raises(InputError, match=r"without the question 'risk'.*Give it a task of its own"):
        add(study, questions=[RISK | {"task": "marks"}])
    add(study, questions=[RISK])
    while worker.answer_all(answers):
        pass
    with pytest.raises(InputError, match="'risk' has been asked"):
        add(study, questions=[])
    add(study, questions=[RISK], tasks=[{"id": "risk", "workers_per_item": 0}])
    risk = study_status(study.folder).work["risk"]
    assert risk.wanted == risk.counted
    assert "risk" in read_records(study)[-1].answers


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"questions": [RISK | {"kind": "essay"}]}, "kind must be one of: choice, scale"),
        ({"questions": [RISK | {"promt": "?"}]}, r"unknown key 'questions\[1\].promt'"),
        ({"questions": [RISK, RISK]}, "2 questions are called 'risk'"),
        ({"questions": [RISK | {"id": "url"}]}, "the id 'url' is taken"),
        ({"questions": [RISK | {"task": "safty"}]}, "task 'safty', which"),
        ({"tasks": [SAFETY]}, "no question is in the task 'safety'"),
        ({"questions": [RISK], "tasks": [{"id": "risk", "gold_per_assignment": 1}]}, "could grade"),
    ],
)
def test_a_faulty_question_or_task_is_named(study, settings, reason):
    with pytest.raises(InputError, match=reason):
        add(study, **settings)
