import re

import pytest
from sqlalchemy import select

from tests.support.studies import Worker, client_for, edit_protocol
from trocar.study import links
from trocar.study.folder import Study
from trocar.study.schema.base import now
from trocar.study.schema.people import Consent, ConsentText, Role
from trocar.web import expert, worker_api, worker_pages


def routes(*modules):
    return [
        (method, re.sub(r"\{\w+\}", "1", route.path))
        for module in modules
        for route in module.router.routes
        for method in route.methods
    ]


@pytest.mark.parametrize(
    ("role", "modules"),
    [
        (None, (expert, worker_api, worker_pages)),
        (Role.WORKER, (expert,)),
        (Role.EXPERT, (worker_api, worker_pages)),
    ],
)
def test_every_route_refuses_every_other_role(study, role, modules):
    client = client_for(study, role)
    replies = {route: client.request(*route, json={}).status_code for route in routes(*modules)}
    assert set(replies.values()) == {403}, replies


def test_a_link_of_another_study_is_refused(study, tmp_path):
    links.personal_token(study, Role.EXPERT)
    with Study.create(tmp_path / "other", "cataract") as other:
        foreign = links.personal_token(other, Role.EXPERT)
    assert client_for(study).get(f"/join/{foreign}").status_code == 403


def test_the_open_link_makes_one_worker_a_browser(study):
    def join(client):
        client.get(f"/join/{links.open_token(study)}")
        return client.get("/api/progress").json()["pseudonym"]

    browser = client_for(study)
    assert join(browser) == join(browser) != join(client_for(study))


def test_a_worker_can_not_reach_another_workers_assignment(study):
    assignment, other = Worker(study).claim(), Worker(study)
    assert other.client.get(assignment["frames"][0]["url"]).status_code == 404
    assert other.answer(assignment["frames"][0], ()).status_code == 404
    assert other.finish(assignment).status_code == 404


def test_steps_can_not_be_skipped(study):
    client = client_for(study, Role.WORKER)
    for method, url in (
        ("GET", "/training"),
        ("GET", "/training/phaco"),
        ("POST", "/api/training"),
    ):
        assert client.request(method, url).status_code == 403
    client.post("/api/consent", json={"version": study.protocol.consent.version})
    assert "training" in client.post("/api/assignments").json()["detail"]


def test_consent_is_recorded_and_asked_again_when_the_text_changes(study):
    before, worker = now(), Worker(study)
    with study.db.reading() as session:
        consent = session.scalars(select(Consent)).one()
        assert before <= consent.given_at <= now()
        assert session.get(ConsentText, consent.version).text == study.protocol.consent.text
    path = study.folder / "study.toml"
    path.write_text(path.read_text().replace("show blood", "show a lot of blood"))
    with Study(study.folder) as edited:
        worker.client.app.state.study = edited
        assert worker.progress()["step"] == "consent"
        assert (
            worker.client.post("/api/consent", json={"version": consent.version}).status_code == 403
        )


def test_nothing_sent_to_a_worker_holds_a_graded_reference_or_a_source_name(study):
    worker, replies = Worker(study, qualified=False), []
    worker.client.event_hooks["response"].append(replies.append)
    for _ in range(2):
        worker.client.get("/work"), worker.client.get("/training")
        worker.sit()
    sent = b"".join(reply.content + str(reply.headers).encode() for reply in replies)
    assert not re.search(rb"00\.37|patient-name|operation-", sent)


def test_a_gold_frame_looks_like_any_other(study):
    worker = Worker(study)
    frames = worker.claim()["frames"]
    assert len({str(frame | {"url": frame["url"][:-1]}) for frame in frames}) == 1
    assert len({tuple(worker.client.get(frame["url"]).headers) for frame in frames}) == 1
    assert len({(r.status_code, r.content) for r in (worker.answer(f, ()) for f in frames)}) == 1


def test_users_text_stays_text(study):
    edit_protocol(study.folder, title='"<script>alert(1)</script>"', written_by='"experts"')
    with Study(study.folder) as edited:
        client = client_for(edited, Role.EXPERT)
        client.put(
            "/api/frames/20", json={"instruction": "</script><script>alert(1)"}
        ).raise_for_status()
        page = client.get("/expert/frames/20")
    assert "<script>alert" not in page.text
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_another_site_and_a_huge_body_are_refused(study):
    client = Worker(study, qualified=False).client
    assert (
        client.post("/api/assignments", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    )
    assert client.post("/api/consent", json={"version": "x" * 20_000}).status_code == 413
