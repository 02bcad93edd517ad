from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from tests.support.studies import Worker, make_study, mark_of, marks_of
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.work import Assignment
from trocar.study.enums import Use
from trocar.study.results.records import read_records
from trocar.study.review import disputes

pytestmark = pytest.mark.usefixtures("database")


def let_leases_end(study):
    with study.db.writing() as session:
        session.execute(update(Assignment).values(expires_at=now() - timedelta(seconds=1)))


def annotation_counts(study):
    return Counter(len(r.annotations) for r in read_records(study) if r.reference is None)


def test_every_frame_gets_its_quota_from_different_workers(tmp_path):
    with make_study(tmp_path / "study", frames=7) as study:
        for worker in [Worker(study) for _ in range(4)]:
            while worker.sit():
                continue
        for record in read_records(study):
            workers = {annotation.worker for annotation in record.annotations}
            assert len(workers) == len(record.annotations) == (3 if record.reference is None else 0)


def test_one_gold_frame_falls_anywhere_and_never_repeats(tmp_path):
    with make_study(tmp_path / "study", frames=36) as study:
        worker, places, golds = Worker(study), set(), []
        while assignment := worker.claim():
            frames = [worker.frame(shown) for shown in assignment["frames"]]
            (place,) = [at for at, frame in enumerate(frames) if frame.use is Use.GOLD]
            places.add(place)
            golds.append(frames[place].id)
            worker.sit()
    assert len(places) >= 3
    assert len(set(golds)) == len(golds) == 10


@pytest.mark.slow
def test_one_free_place_and_twenty_claims_at_once(tmp_path):
    with make_study(tmp_path / "study", frames=1, workers_per_frame=1) as study:
        workers = [Worker(study) for _ in range(20)]
        with ThreadPoolExecutor(20) as pool:
            claims = list(pool.map(Worker.claim, workers))
    assert sum(claim is not None for claim in claims) == 1


def test_abandoned_frames_return_when_the_lease_ends(tmp_path):
    with make_study(tmp_path / "study", frames=3, workers_per_frame=1) as study:
        leaver, other = Worker(study), Worker(study)
        leaver.claim()
        assert other.claim() is None
        let_leases_end(study)
        assert other.sit()["passed"]
        assert leaver.claim() is None
        assert annotation_counts(study) == {1: 3}


def test_a_worker_who_comes_back_late_loses_nothing(study):
    late, other = Worker(study), Worker(study)
    assignment = late.claim()
    late.fill(assignment["frames"][:3])
    let_leases_end(study)
    other.claim()
    assert [frame["marks"] is not None for frame in late.claim()["frames"]] == [True] * 3 + [False]
    assert late.sit() == {"passed": True, "earned_cents": 110}
    assert annotation_counts(study) == {1: 3, 0: 3}


def test_late_answers_are_paid_but_never_overfill_a_frame(tmp_path):
    with make_study(tmp_path / "study", frames=3, workers_per_frame=1) as study:
        late, other = Worker(study), Worker(study)
        assignment = late.claim()
        late.fill(assignment["frames"])
        let_leases_end(study)
        other.sit()
        assert late.finish(assignment).json() == {"passed": True, "earned_cents": 110}
        assert annotation_counts(study) == {1: 3}


def test_the_qualification_is_one_sitting(study):
    worker = Worker(study, qualified=False)
    test = worker.claim()
    worker.fill(test["frames"][:6])
    let_leases_end(study)
    assert worker.answer(test["frames"][6], ()).status_code == 403
    assert all(frame["marks"] is None for frame in worker.claim()["frames"])
    assert worker.progress()["attempts_left"] == 2


def test_adaptive_redundancy_stops_at_agreement_and_hands_disputes_to_the_expert(tmp_path):
    with make_study(tmp_path / "study", frames=2, workers_per_frame=6, enabled="true") as study:
        hard = 17  # The last frame added.
        for number in range(7):
            guess = (mark_of(study.protocol, "phaco" if number % 2 else "ia_cannula"),)
            Worker(study).sit(lambda f, guess=guess: guess if f.id == hard else marks_of(f) or ())
        assert annotation_counts(study) == {3: 1, 6: 1}
        assert (disputes.count(study), disputes.following(study, after=0)) == (1, (hard, "marks"))


def test_no_work_is_handed_out_past_the_budget(tmp_path):
    with make_study(tmp_path / "study", frames=9, fee_percent=50, budget_cents=480) as study:
        one, two, three = (Worker(study) for _ in range(3))
        assert None not in (one.claim(), two.claim())  # 2 x (100 + 10) x 1.5 = 330
        assert three.claim() is None
        one.sit(), two.sit()
        assert one.sit()["earned_cents"] == 100
        assert two.claim() is None
        assert sum(worker.progress()["earned_cents"] for worker in (one, two)) * 1.5 == 480


def test_no_assignment_goes_out_without_its_gold_frame(study):
    worker = Worker(study)
    with study.db.writing() as session:
        session.execute(update(Item).filter_by(use=Use.GOLD).values(use=Use.PRACTICE))
    assert worker.claim() is None
