import json
import re
from dataclasses import asdict

import pytest
from PIL import Image

from tests.support.studies import Worker, add_frame, client_for, make_study, mark_of, marks_of
from trocar.dataset import Mark, Record
from trocar.study.enums import Role, Use
from trocar.study.media.frames import get_frame, list_frames
from trocar.study.media.storing import add_imported
from trocar.study.monitoring.alerts import gold_alerts
from trocar.study.people import links, roster
from trocar.study.results.records import read_records
from trocar.study.review import gold
from trocar.study.review.references import save_reference
from trocar.study.work import readiness


def gold_frame(study):
    return next(frame.id for frame in list_frames(study) if frame.use is Use.GOLD)


def set_reference(study, frame_id, marks, use=Use.GOLD):
    save_reference(study, links.expert_called(study, "staff"), frame_id, {"marks": marks}, use)


def failing(study, marks):
    worker = Worker(study)
    assert not worker.sit(lambda frame: marks)["passed"]
    return worker


def counts(study):
    return [len(record.annotations) for record in read_records(study) if record.annotations]


@pytest.mark.usefixtures("database")
def test_a_wrong_reference_is_noticed_and_its_victims_are_put_right(tmp_path):
    settings = {"frames": 3, "gold": 1, "workers_per_frame": 2, "pay_failed_gold": "false"}
    with make_study(tmp_path / "study", **settings) as study:
        frame_id, truth = gold_frame(study), (mark_of(study.protocol, "phaco", dx=60),)
        careless, wronged = failing(study, ()), [failing(study, truth)]
        assert gold.suspects(study) == []
        wronged += [failing(study, truth), failing(study, truth)]
        roster.revoke(study, wronged[2].id)
        owner = client_for(study, Role.OWNER)
        assert f"4 of 4 workers failed gold frame {frame_id}" in owner.get("/owner").text

        set_reference(study, frame_id, truth)
        assert "3 answers would pass now" in owner.get(f"/expert/gold/{frame_id}").text
        for _ in range(2):
            owner.post(f"/owner/gold/{frame_id}/regrade").raise_for_status()
        after = [worker.progress() for worker in (careless, *wronged)]
        assert [p["step"] for p in after] == ["revoked", "work", "work", "revoked"]
        assert [p["earned_cents"] for p in after] == [0, 110, 110, 110]
        assert counts(study) == [2, 2, 2]
        assert gold.suspects(study) == []


def test_a_frame_taken_out_of_gold_excuses_its_failures_and_pays_nobody_twice(tmp_path):
    with make_study(tmp_path / "study", frames=3, gold=1) as study:
        worker, frame_id = failing(study, ()), gold_frame(study)
        gold.regrade(study, frame_id)
        assert worker.progress()["step"] == "revoked"
        set_reference(study, frame_id, None, use=None)
        gold.regrade(study, frame_id)
        assert (worker.progress()["step"], worker.progress()["earned_cents"]) == ("work", 110)
        assert counts(study) == [1, 1, 1]


def test_a_regrade_that_would_pass_the_budget_changes_nothing(tmp_path):
    pay = {"pay_failed_gold": "false", "budget_cents": 150}
    with make_study(tmp_path / "study", frames=3, gold=1, **pay) as study:
        wronged, frame_id = failing(study, ()), gold_frame(study)
        Worker(study).sit()
        set_reference(study, frame_id, ())
        reply = client_for(study, Role.OWNER).post(f"/owner/gold/{frame_id}/regrade")
        assert (reply.status_code, "budget_cents" in reply.text) == (403, True)
        assert (wronged.progress()["step"], wronged.progress()["earned_cents"]) == ("revoked", 0)


def test_work_frames_of_a_size_that_no_gold_frame_has_are_pointed_out(study, tmp_path):
    assert list(gold_alerts(study)) == []
    for shade in (1, 200):
        Image.new("RGB", (800, 450), shade).save(tmp_path / "wide.jpg")
        frame = add_imported(study, Record(tmp_path / "wide.jpg"))
    assert "2 of the work frames (800x450)" in client_for(study, Role.EXPERT).get("/staff").text
    set_reference(study, frame.id, ())
    assert list(gold_alerts(study)) == []


def honest(study):
    """Sees every phaco 60 px from where the references have it."""
    return lambda frame: tuple(
        mark_of(study.protocol, mark.instrument, dx=60 * (mark.instrument == "phaco"))
        for mark in marks_of(frame) or ()
    )


def test_nobody_meets_a_gold_frame_twice_and_agreed_frames_are_offered_as_more(tmp_path):
    with make_study(tmp_path / "study", frames=9, gold=1, workers_per_frame=2) as study:
        assert readiness.missing(study) == ["2 more gold frames with an instrument"]
        add_frame(study, (), Use.GOLD)
        assert readiness.missing(study) == ["2 more gold frames with an instrument"]
        for _ in range(2):
            add_frame(study, (mark_of(study.protocol, "phaco"),), Use.GOLD)
        first, second, met = Worker(study), Worker(study), []

        def keratome(frame):
            met.extend([frame.id] * (frame.use is Use.GOLD))
            return marks_of(frame) or (mark_of(study.protocol, "keratome"),)

        while first.sit(keratome):
            pass
        assert len(met) == len(set(met)) == 3
        second.sit(keratome)
        add_frame(study)
        assert first.claim() is None
        expert = client_for(study, Role.EXPERT)
        assert "have met every gold frame" in expert.get("/staff").text
        assert readiness.missing(study) == ["a gold frame with an instrument"]

        page = expert.get("/expert/new-gold").text
        answer = json.loads(re.search(r'id="choices">(.*?)<', page)[1])[0]
        for _ in range(2):
            expert.put(re.search(r'data-decide="(.*?)"', page)[1], json=answer).raise_for_status()
        assert readiness.missing(study) == []


def test_a_gold_frame_whose_tips_are_hidden_is_graded_on_its_other_points(tmp_path):
    with make_study(tmp_path / "study", frames=3, gold=1) as study:
        mark, keypoints = (
            mark_of(study.protocol, "phaco"),
            study.protocol.instrument("phaco").keypoints,
        )
        points = {k.id: None if k.tip else mark.points[k.id] for k in keypoints}
        set_reference(study, gold_frame(study), (Mark("phaco", points),))
        failing(study, (Mark("phaco", dict.fromkeys(points, (1, 1))),))
        assert Worker(study).sit()["passed"]


@pytest.mark.slow
def test_gold_that_several_fail_alike_fails_no_more_of_them_until_an_expert_has_looked(tmp_path):
    with make_study(tmp_path / "study", frames=3, gold=1, workers_per_frame=9) as study:
        for _ in range(4):
            failing(study, ())  # The same answer to every frame raises no doubt.
        assert [Worker(study).sit(honest(study))["passed"] for _ in range(4)] == [False] * 3 + [
            True
        ]
        failing(study, ())
        expert, frame = client_for(study, Role.EXPERT), get_frame(study, gold_frame(study))
        expert.post(f"/expert/gold/{frame.id}/vouch?seen={frame.version}").raise_for_status()
        assert gold.suspects(study) == []
        assert not Worker(study).sit(honest(study))["passed"]


def test_a_wrong_qualification_frame_is_noticed_and_a_regrade_lets_its_victims_in(tmp_path):
    with make_study(tmp_path / "study", qualification_cents=50) as study:
        victims = [Worker(study, qualified=False) for _ in range(3)]
        for worker in (victims[0], *victims):
            assert not worker.sit(honest(study))["passed"]
        assert "too far off" in victims[0].client.get("/work").text
        victims[1].claim()
        assert Worker(study, qualified=False).sit(honest(study))["passed"]
        [suspect], owner = gold.suspects(study), client_for(study, Role.OWNER)
        assert f"failed qualification frame {suspect.frame}" in owner.get("/owner").text
        assert "regrade" in owner.post(f"/owner/workers/{victims[0].id}/reinstate").text

        set_reference(
            study, suspect.frame, (mark_of(study.protocol, "phaco", dx=60),), Use.QUALIFICATION
        )
        assert "3 workers can go on" in owner.post(f"/owner/gold/{suspect.frame}/regrade").text
        assert [(p["step"], p["earned_cents"]) for p in map(Worker.progress, victims)] == [
            ("work", 50)
        ] * 3
        assert victims[1].sit()["passed"]
        assert gold.suspects(study) == []


def test_one_failure_leads_from_the_list_of_workers_to_the_clicks(study):
    worker, owner = (
        failing(study, (mark_of(study.protocol, "keratome"),)),
        client_for(study, Role.OWNER),
    )
    [frame_id] = gold.failed_frames(study)[worker.id]
    assert f'href="/expert/gold/{frame_id}"' in owner.get("/owner/workers").text
    assert "Keratome" in owner.get(f"/expert/gold/{frame_id}").text


@pytest.mark.parametrize("keep", [False, True])
def test_a_frame_that_leaves_gold_loses_its_reference_unless_that_is_kept(tmp_path, keep):
    with make_study(tmp_path / "study", frames=3, gold=1) as study:
        failing(study, ())
        in_hand = (other := Worker(study)).claim()
        owner, frame = client_for(study, Role.OWNER), get_frame(study, gold_frame(study))
        unchanged = {"marks": [asdict(*marks_of(frame))], "use": None}
        owner.put(f"/api/references/{frame.id}?keep={keep}", json=unchanged).raise_for_status()
        assert (marks_of(get_frame(study, frame.id)) is not None) == keep
        assert "Regrade" in owner.get(f"/expert/gold/{frame.id}").text
        other.fill(in_hand["frames"], lambda _: ())
        assert other.finish(in_hand).json()["passed"]


def test_the_alert_ends_after_a_correction_though_careless_workers_stay_failed(tmp_path):
    with make_study(tmp_path / "study", frames=3, gold=1) as study:
        for _ in range(3):
            failing(study, ())
        Worker(study).sit(honest(study))
        owner, frame_id = client_for(study, Role.OWNER), gold_frame(study)
        set_reference(study, frame_id, (mark_of(study.protocol, "phaco", dx=60),))
        assert [suspect.would_pass for suspect in gold.suspects(study)] == [1]
        assert "1 more assignment passed" in owner.post(f"/owner/gold/{frame_id}/regrade").text
        assert gold.suspects(study) == []
