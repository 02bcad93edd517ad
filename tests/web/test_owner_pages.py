"""The owner's pages as a whole, and the steps that the walk through the whole job leaves out."""

import re

import httpx
import pytest

import trocar
from tests.support.owners import job_of, upload
from tests.support.pages import AXE, accessibility_faults, photograph
from tests.support.starting import Started
from tests.support.studies import Worker, client_for, edit_protocol, make_study, mark_of
from tests.support.videos import picture, write_video
from trocar.study.enums import Role
from trocar.study.media.sources import list_sources
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.web.server import serving
from trocar.workflows.videos import prepare_video

OWNERS = (
    "home design protocol add privacy sample people workers pay results upkeep models jobs ethics"
)
STAFFS = (
    "/owner /staff /staff/videos /staff/clearing /expert/drafts /expert/disputes /expert/opinions"
)
EVERY_STUDYS = [*(f"/owner/{page}" for page in OWNERS.split()), *STAFFS.split()]


@pytest.fixture
def busy(tmp_path):
    """A study with a video, a dispute, pay, a report and a download."""
    with make_study(tmp_path / "study", frames=3, required="false") as study:
        owner = client_for(study, Role.OWNER)
        video = write_video(tmp_path / "case.mp4", [picture(n) for n in range(20)])
        upload(owner, "<b>case.mp4", video.read_bytes())
        upload(owner, "case.vtt", b"WEBVTT\n\n00:00.000 --> 00:00.500\nMake the side incision.\n")
        trocar.add_videos(study, [*study.folder.glob("trocar-uploads/*.mp4")])
        prepare_video(study, *list_sources(study))
        for at, each in enumerate(study.protocol.taught[:3]):
            own = (mark_of(study.protocol, each.id),)
            Worker(study, name=f"<b>{at}").sit(lambda f, own=own: f.in_force.get("marks", own))
            if not at:
                trocar.pay(study, trocar.plan_payments(study))
        trocar.write_report(study)
        job_of(study, owner.post("/api/owner/export", json={"layout": "coco-keypoints"}))
        yield study


@pytest.mark.parametrize("state", ["empty", "busy"])
def test_every_page_is_accessible_fits_a_phone_and_names_no_command(
    state, open_page, request, tmp_path
):
    if not AXE.is_file():
        pytest.skip(f"needs axe-core: npm install --prefix {AXE.parents[2]} axe-core")
    paths, found = EVERY_STUDYS, []
    if state == "busy":
        study = request.getfixturevalue("busy")
        more = (
            "/owner/jobs/1 /owner/report /owner/workers/3/withdraw /staff/frames/1 /expert/new-gold"
        )
        paths = [*paths, *more.split(), *(f"/staff/videos/{at}" for at in list_sources(study))]
    else:
        study = open_study(trocar.init_study(tmp_path / "study", preset="blank"))
    with study, serving(study) as address:
        page = open_page(f"{address}/join/{links.personal_token(study, Role.OWNER)}")
        page.context.add_init_script(path=AXE)
        for path in paths:
            page.set_viewport_size({"width": 1366, "height": 650})
            assert page.goto(address + path).ok, path
            page.locator("main:visible").wait_for()
            photograph(page, name := f"{state}{path.replace('/', '-')}")
            page.set_viewport_size({"width": 390, "height": 750})
            photograph(page, f"{name}-phone")
            page.evaluate(
                "for (const each of document.querySelectorAll('main > .card')) each.open = true"
            )
            faults = accessibility_faults(page)
            faults += ["too wide"] * page.evaluate("document.documentElement.scrollWidth > 390")
            faults += re.findall(r"\btrocar [a-z].*|.*study\.toml.*", page.inner_text("body"))
            found += [f"{path}: {fault}" for fault in faults]
    assert not found, "\n".join(found)


def test_a_paused_study_lets_work_in_hand_be_finished_and_gives_no_more(study):
    owner, early, late = client_for(study, Role.OWNER), Worker(study), Worker(study)
    in_hand = early.claim()
    owner.post("/api/owner/notes", json={"note": "paused"}).raise_for_status()
    assert "paused" in late.client.get("/work").text
    assert late.claim() is None
    early.fill(in_hand["frames"])
    assert early.finish(in_hand).json()["passed"]
    owner.post("/api/owner/notes", json={"note": "paused", "value": False})
    assert late.sit()["passed"]


def test_links_get_the_studys_address_and_an_owner_can_not_shut_themselves_out(study):
    owner = client_for(study, Role.OWNER, "fellow")
    assert owner.post("/api/owner/address", json={"address": "http://example.org"}).is_client_error
    owner.post("/api/owner/address", json={"address": "https://study.example.org"})
    for _ in range(2):
        owner.post("/api/owner/links", json={"names": ["<b>ada"], "role": "worker"})
    page = owner.get("/owner/people?search=ADA").text
    assert (page.count("https://study.example.org/join/"), page.count("<b>ada")) == (1, 0)
    *_, own, adas = links.invitations(study)
    assert owner.post(f"/api/owner/links/{own.number}/revoke").status_code == 403
    assert owner.post(f"/api/owner/links/{adas.number}/revoke").is_success


def test_a_withdrawal_takes_the_report_and_the_downloads_with_it(study):
    owner, worker = client_for(study, Role.OWNER), Worker(study)
    worker.sit()
    trocar.write_report(study)
    job_of(
        study,
        owner.post(
            "/api/owner/export", json={"layout": "coco-keypoints", "include": ["unfinished"]}
        ),
    )
    paths = "/owner/report", "/owner/downloads/coco-keypoints.zip"
    assert [owner.get(path).status_code for path in paths] == [200, 200]
    worker.client.post("/withdraw")
    assert [owner.get(path).status_code for path in paths] == [404, 404]


def test_without_torch_the_page_says_what_to_install(study, monkeypatch):
    monkeypatch.setattr("trocar.web.owner.models.find_spec", lambda _: None)
    page = client_for(study, Role.OWNER).get("/owner/models").text
    assert "trocar[train]" in page
    assert "data-api" not in page


@pytest.mark.slow
def test_the_link_of_start_works_once_and_a_second_start_keeps_the_study(tmp_path):
    (tmp_path / "case.mp4").touch()
    with Started(tmp_path) as server, httpx.Client(trust_env=False, follow_redirects=True) as owner:
        assert "Choose what to ask" in owner.get(server.link).text
        assert httpx.get(server.link, trust_env=False).status_code == 403
        assert owner.get(server.link).url.path == "/owner/home"
        edit_protocol(tmp_path / "trocar-study", title='"Ours"')
        server.kill_and_restart()
        assert "Ours" in owner.get(server.address).text
        assert "case.mp4" not in owner.get(f"{server.address}/owner/add").text
