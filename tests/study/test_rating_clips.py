"""Clips in the workers' hands: the time that it takes to watch them, and gold that blends in."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from tests.support.clips import add_clip
from tests.support.questions import BLUR, Panelist, asking, set_aside
from tests.support.studies import Worker
from trocar.study.db.schema.work import Assignment, Viewing
from trocar.study.enums import Use
from trocar.study.work import readiness

FRAMES, RATE = 20, 1
"""Twenty seconds, which take nine at the top speed."""


def clips_of(frames):
    return lambda study: add_clip(study, frames=frames, rate=RATE)


@pytest.fixture
def study(tmp_path):
    watched = BLUR | {"must_watch": True}
    with asking(tmp_path / "study", [watched], task={"item_type": "clip"}) as opened:
        add_clip(opened, frames=FRAMES, rate=RATE)
        uses = Use.TRAINING, Use.QUALIFICATION
        set_aside(opened, {"blur": 1}, {"blur": 5}, uses=uses, add=clips_of(FRAMES))
        yield opened


def add_gold(study, frames=FRAMES):
    set_aside(study, {"blur": 1}, uses=[Use.GOLD], add=clips_of(frames))


def let_pass(study, seconds):
    with study.db.writing() as session:
        for viewing in session.scalars(select(Viewing)):
            viewing.opened_at -= timedelta(seconds=seconds)
        for assignment in session.scalars(select(Assignment)):
            assignment.started_at -= timedelta(seconds=seconds)


def open_all(worker, assignment):
    return [worker.client.get(shown["media"][0]["video_url"]) for shown in assignment["frames"]]


def answer_all(worker, assignment):
    return [
        worker.client.put(shown["url"], json={"blur": worker.frame(shown).in_force["blur"]})
        for shown in assignment["frames"]
    ]


def test_a_gold_clip_of_an_unusual_length_is_no_gold(study):
    add_gold(study, FRAMES - 1)
    assert readiness.missing(study) == ["a gold clip with a length like that of the other clips"]
    add_gold(study)
    assert readiness.missing(study) == []


def test_no_answer_is_taken_sooner_than_its_clip_can_be_watched(study, monkeypatch):
    monkeypatch.setattr("trocar.study.work.watching.TOP_SPEED", 0.02)
    add_gold(study)
    worker = Worker(study, qualified=False)
    test = worker.claim()
    let_pass(study, 1)
    assert "Watch the whole clip" in answer_all(worker, test)[0].json()["detail"]
    open_all(worker, test)
    assert [reply.status_code for reply in answer_all(worker, test)] == [422, 422]
    let_pass(study, 900)
    assert [reply.status_code for reply in answer_all(worker, test)] == [204, 204]
    assert "longer to watch" in worker.finish(test).json()["detail"]
    let_pass(study, 900)
    assert worker.finish(test).json()["passed"]

    videos = open_all(worker, work := worker.claim())
    gold, other = ({**reply.headers, "content-length": "", "date": ""} for reply in videos)
    assert gold == other
    assert len({shown["media"][0]["duration_s"] for shown in work["frames"]}) == 1


def test_a_panelist_must_watch_too(study):
    client = Panelist(study, "Ada").client
    assert client.put("/api/panel/view/1", json={"blur": 2}).status_code == 422
    assert client.get("/api/panel/view/1/video", headers={"Range": "bytes=0-9"}).status_code == 206
    let_pass(study, 9)
    assert client.put("/api/panel/view/1", json={"blur": 2}).status_code == 204
