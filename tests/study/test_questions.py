"""Choices and scales get the whole machinery, in a study that has no instrument."""

import pytest

from tests.support.protocols import set_settings
from tests.support.questions import (
    BLINDING,
    BLUR,
    CHAIN,
    SMOKE,
    THICK,
    add_grey,
    asking,
    knowing,
    qualified,
    set_aside,
)
from tests.support.studies import Worker, client_for
from trocar import apply_protocol
from trocar.errors import InputError
from trocar.study.enums import Role, Use
from trocar.study.media.frames import get_frame
from trocar.study.review import disputes
from trocar.study.work import readiness

CLEAR, SMOKY = {"smoke": "no", "blur": 2}, {"smoke": "yes", "blur": 4}


@pytest.fixture
def study(tmp_path):
    with asking(tmp_path / "study", [SMOKE, BLUR], frames=2) as opened:
        set_aside(opened, CLEAR, SMOKY)
        yield opened


@pytest.fixture
def chained(tmp_path):
    with asking(tmp_path / "study", [SMOKE, THICK, BLINDING], frames=1) as opened:
        set_aside(opened, *CHAIN)
        yield opened


def work_once(study, answers):
    rule = knowing(lambda _: {"smoke": None, "thick": None, "blinding": None} | answers)
    assert qualified(study, rule).answer_all(rule)["passed"]


def test_it_says_what_it_needs_and_one_item_serves_all_its_questions(tmp_path):
    with asking(tmp_path / "study", [SMOKE, BLUR], frames=2) as study:
        assert {
            "a training frame with: smoke = yes",
            "a qualification frame with: blur below 3",
            "a gold frame",
        } <= set(readiness.missing(study))
        set_aside(study, CLEAR, SMOKY)
        assert (readiness.missing(study), readiness.qualification_length(study)) == ([], 2)


def test_training_and_practice_give_the_experts_explanation(study):
    why = "The haze at the <b>top</b> is smoke."
    body = SMOKY | {"use": "training", "about": why}
    client_for(study, Role.EXPERT).put("/api/references/4", json=body).raise_for_status()
    novice = Worker(study, qualified=False).client
    training = novice.get("/training").text
    assert "The haze at the &lt;b&gt;top&lt;/b&gt; is smoke." in training
    assert "4 (Foggy)" in training
    feedback = novice.post("/api/practice/4", json={"smoke": "yes", "blur": 1}).json()
    assert (feedback["passed"], feedback["about"]) == (False, why)
    assert (feedback["smoke"]["passed"], feedback["blur"]["words"]) == (True, "4 (Foggy)")


def test_the_qualification_allows_a_step_and_says_which_way_a_rating_was_off(study):
    assert Worker(study, qualified=False).answer_all(
        lambda frame: frame.in_force | {"blur": frame.in_force["blur"] + 1}
    )["passed"]
    harsh = Worker(study, qualified=False)
    assert not harsh.answer_all(lambda frame: frame.in_force | {"blur": 1})["passed"]
    assert "too low a rating for “How blurred is it?”" in harsh.client.get("/work").text


def test_always_the_middle_step_does_not_qualify(tmp_path):
    with asking(tmp_path / "study", [BLUR], frames=1) as study:
        set_aside(study, {"blur": 2}, {"blur": 4})
        lazy = Worker(study, qualified=False)
        assert not lazy.answer_all(lambda _: {"blur": 3})["passed"]
        assert "the same answers every time" in lazy.client.get("/work").text


def test_gold_catches_a_careless_worker(study):
    careless = qualified(study, lambda frame: frame.in_force)
    opposite = {"yes": CLEAR, "no": SMOKY}
    done = careless.answer_all(lambda frame: opposite[frame.in_force.get("smoke", "no")])
    assert (done["passed"], careless.progress()["step"]) == (False, "revoked")


def test_a_bad_answer_is_refused_and_the_earlier_one_stays(study):
    worker = qualified(study, lambda frame: frame.in_force)
    url = worker.claim()["frames"][0]["url"]
    worker.client.put(url, json=CLEAR).raise_for_status()
    for bad, reason in (
        (CLEAR | {"blur": 6}, "from 1 to 5"),
        ({"smoke": "no"}, "needs blur"),
        (CLEAR | {"instruction": "Go on."}, "'instruction' was not asked"),
        (CLEAR | {"marks": []}, "no question 'marks'"),
    ):
        refusal = worker.client.put(url, json=bad)
        assert (refusal.status_code, reason in refusal.json()["detail"]) == (422, True)
    assert CLEAR.items() <= worker.claim()["frames"][0].items()


def test_a_dispute_is_decided_and_what_all_agree_on_can_be_gold(study):
    for smoke in ("yes", "no", "yes"):
        rule = knowing(
            lambda frame, smoke=smoke: CLEAR | ({"smoke": smoke} if frame.id == 1 else {})
        )
        assert qualified(study, rule).answer_all(rule)["passed"]
    expert = client_for(study, Role.EXPERT, "expert")
    assert expert.get("/expert/disputes").url.path == "/expert/disputes/1/smoke"
    expert.put("/api/disputes/1", json={"smoke": "yes"}).raise_for_status()
    assert disputes.count(study) == 0
    assert "Gold: smoke: no; blur: 2 (Soft)" in expert.get("/expert/new-gold").text
    expert.put("/api/new-gold/2", json=CLEAR).raise_for_status()
    assert get_frame(study, 2).use is Use.GOLD


def test_a_question_that_was_not_asked_takes_no_answer(chained):
    worker = qualified(chained, knowing(lambda _: CHAIN[-1]))
    url = worker.claim()["frames"][0]["url"]
    for answers in CHAIN:
        assert worker.client.put(url, json=answers).status_code == 204
    refusal = worker.client.put(url, json=CHAIN[-1] | {"smoke": "no"})
    assert "'blinding' was not asked" in refusal.json()["detail"]
    assert "needs thick" in worker.client.put(url, json={"smoke": "yes"}).json()["detail"]
    worker.client.put(url, json={"smoke": "no", "thick": None}).raise_for_status()
    assert worker.claim()["frames"][0]["blinding"] is None


def test_a_decision_takes_the_later_questions_out_of_the_queue(chained):
    for answers in CHAIN[:3]:
        work_once(chained, answers)
    assert [disputes.following(chained, 0), disputes.following(chained, 1, "smoke")] == [
        (1, "smoke"),
        (1, "thick"),
    ]
    expert = client_for(chained, Role.EXPERT, "expert")
    expert.put("/api/disputes/1", json={"thick": "no"}).raise_for_status()
    expert.put("/api/disputes/1", json={"smoke": "no"}).raise_for_status()
    assert (disputes.count(chained), get_frame(chained, 1).in_force) == (0, {"smoke": "no"})


def test_a_second_opinion_does_not_tell_which_questions_the_first_expert_reached(chained):
    other = client_for(chained, Role.EXPERT, "other")
    assert '"questions": ["smoke", "thick", "blinding"]' in other.get("/expert/opinions/2").text
    assert other.put("/api/opinions/2", json=CHAIN[1]).status_code == 204


def test_adaptive_stopping_goes_by_the_least_settled_question(tmp_path):
    settings = {"task": {"workers_per_item": 6}, "adaptive.enabled": True}
    with asking(tmp_path / "study", [SMOKE, BLUR], frames=2, **settings) as study:
        set_aside(study, CLEAR, SMOKY)
        lengths = []
        for blur in (1, 2, 3, 2):
            rule = knowing(
                lambda frame, blur=blur: CLEAR | ({"blur": blur} if frame.id == 1 else {})
            )
            lengths.append(len(qualified(study, rule).answer_all(rule)["frames"]) - 1)
        assert lengths == [2, 2, 2, 1]
        assert qualified(study, rule).claim() is None


@pytest.mark.parametrize(
    "edit",
    [
        {"questions.0.options": ["yes", "no", "a little"]},
        {"questions.1.steps": ["Sharp", "Blurred"]},
        {"questions.1.asked_if": {"smoke": "yes"}},
        {"tasks.0.item_type": "clip"},
    ],
)
def test_an_edit_that_would_change_what_answers_mean_is_refused(study, edit):
    qualified(study, lambda frame: frame.in_force)
    set_settings(study.folder, {"questions.0.options": ["no", "yes"], "questions.1.help": "Look."})
    apply_protocol(study.folder)
    set_settings(study.folder, edit)
    with pytest.raises(InputError, match=r"was answered with other|has been asked as"):
        apply_protocol(study.folder)


def test_a_study_of_sentences_alone_has_no_test(tmp_path):
    risk = {"id": "risk", "kind": "text", "task": "view", "prompt": "What could go wrong?"}
    with asking(tmp_path / "study", [risk]) as study:
        add_grey(study)
        worker = Worker(study, qualified=False)
        assert worker.answer_all(lambda _: {"risk": "The duct could tear."})["task"] == "view"
