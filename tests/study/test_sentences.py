import pytest

from tests.support.studies import Worker, client_for, make_study, mark_of
from trocar import write_report
from trocar.study.enums import Role
from trocar.study.results.records import read_records
from trocar.study.review.screening import list_screened

GOOD = ["Advance the phaco probe.", "Aspirate the cortex gently.", "Hold the probe steady."]


@pytest.fixture
def study(tmp_path):
    """Three frames whose marks are done, and which each want two sentences."""
    settings = {"written_by": '"workers"', "per_frame": 2, "workers_per_frame": 2}
    with make_study(tmp_path / "study", frames=3, **settings) as opened:
        for _ in range(2):
            Worker(opened).sit(lambda _: (mark_of(opened.protocol, "phaco"),))
        yield opened


def write(study, sentences):
    """As a new worker, in the order of the frames' ids. Gives the assignment."""
    assignment = (worker := Worker(study)).claim()
    frames = sorted(assignment["frames"], key=lambda shown: worker.frame(shown).id)
    for shown, sentence in zip(frames, sentences, strict=True):
        worker.client.put(shown["url"], json={"instruction": sentence}).raise_for_status()
    worker.finish(assignment).raise_for_status()
    return assignment


def accepted(study):
    return [record.sentences for record in read_records(study)[-3:]]


def test_a_frame_gets_its_number_of_writers_who_are_told_the_consensus(study):
    told = {shown["about"] for shown in write(study, GOOD)["frames"]}
    assert told == {f"Most workers saw: {study.protocol.instrument('phaco').name}"}
    write(study, GOOD)
    assert Worker(study).claim() is None
    assert accepted(study) == [(sentence, sentence) for sentence in GOOD]
    writers = write_report(study.folder).tables["writers"].set_index("metric")["value"]
    assert writers["rouge_l"] == pytest.approx(1)


@pytest.mark.usefixtures("database")
def test_doubted_sentences_wait_for_the_expert_who_accepts_edits_or_rejects(study):
    write(study, [GOOD[0], GOOD[0], "no idea"])
    write(study, ["Lovely weather for golf today", GOOD[1], GOOD[2]])
    assert accepted(study) == [(GOOD[0],), (GOOD[1],), (GOOD[2],)]
    pasted, empty, off_topic = doubted = [each for each in list_screened(study) if each.doubt]
    assert [each.doubt for each in doubted] == ["pasted", "empty", "off_topic"]

    expert = client_for(study, Role.EXPERT)
    assert "the same words for another frame" in expert.get("/expert/sentences").text
    expert.put(
        f"/api/sentences/{pasted.annotation}/instruction", json={"text": pasted.answer.value}
    ).raise_for_status()
    expert.put(
        f"/api/sentences/{empty.annotation}/instruction", json={"text": "Withdraw it."}
    ).raise_for_status()
    expert.delete(f"/api/sentences/{off_topic.annotation}/instruction").raise_for_status()
    assert accepted(study) == [(GOOD[0],), (GOOD[0], GOOD[1]), ("Withdraw it.", GOOD[2])]
    write(study, [GOOD[2]])
    assert accepted(study)[0] == (GOOD[0], GOOD[2])


def test_rejecting_a_sentence_does_not_let_its_copy_through(study):
    write(study, [GOOD[0], GOOD[0], GOOD[1]])
    client_for(study, Role.EXPERT).delete(
        f"/api/sentences/{list_screened(study)[0].annotation}/instruction"
    )
    assert [sentence.doubt for sentence in list_screened(study)] == ["pasted", None]
