import re

import pytest
from sqlalchemy import delete, select

from tests.support.studies import Worker, client_for, edit_protocol
from trocar.study.db.schema.base import now
from trocar.study.db.schema.people import Consent, ConsentText, Link, Person
from trocar.study.enums import Role
from trocar.study.opening import create_study, open_study
from trocar.study.people import links
from trocar.web import access

STAFF = {Role.STUDENT, Role.EXPERT, Role.OWNER}

# Who may call what, by how its path starts. The first match holds. A new route must fit one.
AUDIENCES = {
    r"/$|/join/|/enter/|/prolific/|/instruments/|/start/": {None, *Role},
    r"(/api)?/owner": {Role.OWNER},
    r"(/api)?/(panel|judge)": {Role.PANELIST},
    r"/expert|/api/(references|disputes|approvals|opinions|sentences)": {Role.EXPERT, Role.OWNER},
    r"/api/(new-gold|instructions|masks|frames/1/follow)|/staff/frames/1/reveal": {
        Role.EXPERT,
        Role.OWNER,
    },
    r"/staff|/api/(frames|drafts|clearing|procedures|pairs)": {
        Role.STUDENT,
        Role.EXPERT,
        Role.OWNER,
    },
    r"/work|/training|/practice|/withdraw$|/payee$|/done$": {Role.WORKER},
    r"/api/(progress|consent|payee|training|practice|assignments)": {Role.WORKER},
}


@pytest.fixture
def at_once(monkeypatch):
    """A running server notices an ended pass within a second. Here it does so at once."""
    monkeypatch.setattr(access, "RECHECK_S", 0)


def routes(app):
    return [
        (method.upper(), re.sub(r"\{\w+\}", "1", path))
        for path, methods in app.openapi()["paths"].items()
        for method in methods
    ]


def audience(path):
    found = [roles for start, roles in AUDIENCES.items() if re.match(start, path)]
    assert found, f"Say in AUDIENCES who may call {path}"
    return found[0]


def joined(study, token, client=None):
    client = client or client_for(study)
    client.get(f"/join/{token}")
    return client


def pseudonym(client):
    return client.get("/api/progress").json().get("pseudonym")


@pytest.mark.parametrize("role", [None, *Role])
@pytest.mark.slow
def test_every_route_admits_its_audience_and_nobody_else(study, role):
    client = client_for(study, role)
    every = sorted(routes(client.app), key=lambda route: route == ("POST", "/withdraw"))
    assert len(every) > 30
    for method, path in every:
        reply = client.request(method, path, json={})
        turned_away = reply.status_code == 403 and (
            method == "HEAD" or "This page is for" in reply.text
        )
        assert turned_away == (role not in audience(path)), (method, path, reply.text)
        assert reply.status_code < 500
        assert re.match("default-src '(self|none)'", reply.headers["Content-Security-Policy"])


def test_a_workers_pass_in_the_staffs_cookie_opens_nothing(study):
    client = client_for(study, Role.WORKER)
    ((name, signed_pass),) = client.cookies.items()
    client.cookies.set(name.replace("worker", "staff"), signed_pass)
    assert client.get("/staff").status_code == client.get("/owner").status_code == 403


def test_a_browser_can_be_owner_and_worker_at_once(study):
    client = joined(study, links.open_token(study), client_for(study, Role.OWNER))
    assert client.get("/owner").status_code == client.get("/work").status_code == 200


@pytest.mark.usefixtures("at_once", "database")
def test_revoking_a_link_ends_its_passes_and_a_new_link_is_the_same_person(study):
    token = links.personal_token(study, Role.WORKER, "ada")
    ada, bystander = joined(study, token), client_for(study, Role.WORKER)
    before = pseudonym(ada)
    links.revoke(study, links.invitations(study)[0].number)
    assert "no longer works" in ada.get("/api/progress").json()["detail"]
    assert "revoked" in ada.get(f"/join/{token}").text
    assert pseudonym(bystander)
    assert pseudonym(joined(study, links.personal_token(study, Role.WORKER, "ada"))) == before
    assert pseudonym(ada) is None
    assert pseudonym(joined(study, links.open_token(study), ada)) not in (before, None)


@pytest.mark.usefixtures("at_once")
def test_a_new_open_link_brings_back_the_workers_of_a_revoked_one(study):
    client = joined(study, links.open_token(study))
    before = pseudonym(client)
    links.revoke(study, links.invitations(study)[0].number)
    assert pseudonym(client) is None
    assert pseudonym(joined(study, links.open_token(study), client)) == before


def test_a_known_pass_costs_no_query(study, monkeypatch):
    monkeypatch.setattr(access, "RECHECK_S", 3600)
    client = client_for(study, Role.WORKER)
    monkeypatch.delattr(links, "holder")
    monkeypatch.delattr(links, "ended_passes")
    assert pseudonym(client)


@pytest.mark.usefixtures("at_once")
def test_a_number_given_again_after_a_restore_is_not_the_old_link_or_pass(study):
    token = links.personal_token(study, Role.EXPERT, "after the backup")
    cookies = joined(study, token).cookies
    with study.db.writing() as session:
        session.execute(delete(Link))
        session.execute(delete(Person).filter_by(name="after the backup"))
    links.personal_token(study, Role.OWNER, "after the restore")
    client = client_for(study)
    client.cookies = cookies
    assert client.get("/staff").status_code == client.get(f"/join/{token}").status_code == 403


def test_a_link_of_another_study_is_refused(study, tmp_path):
    links.personal_token(study, Role.EXPERT)
    with create_study(tmp_path / "other", "cataract") as other:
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
        ("GET", "/training/1"),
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
    with open_study(study.folder) as edited:
        worker.reconnect(edited)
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
    with open_study(study.folder) as edited:
        client = client_for(edited, Role.EXPERT)
        client.put(
            "/api/references/20", json={"instruction": "</script><script>alert(1)"}
        ).raise_for_status()
        page = client.get("/staff/frames/20")
    assert "<script>alert" not in page.text
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
