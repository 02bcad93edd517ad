"""Three real videos with no phase file, through the staff's pages to an open study."""

import json
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from tests.support.archives import switch_context_on
from tests.support.pages import (
    check_accessible,
    click_marks,
    open_timeline,
    photograph,
    press,
    seek,
    settle_screenful,
)
from tests.support.studies import Worker, client_for, edit_protocol, mark_of
from tests.web.test_access import routes
from trocar import init_study
from trocar.errors import NotFoundError
from trocar.study.db.schema.items import Item
from trocar.study.enums import Clearance, Role
from trocar.study.media.frames import count_frames, get_frame, list_frames
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.web.server import serving

EXCLUDED_S = 10, 20


def mark_timelines(page):
    for procedure in ("microscope", "cataract-screen", "laparoscopy"):
        open_timeline(page, procedure)
        press(page, "3")
        seek(page, 2)
        press(page, "5")
        expect(page.locator("#entries li")).to_have_count(2)
        expect(page.locator("#saved")).to_have_text("Saved.")
    seek(page, 15)
    press(page, "a")
    expect(page.locator("#saved")).to_contain_text("Frame 375 is in the study")
    seek(page, EXCLUDED_S[0])
    press(page, "x", *["Shift+ArrowRight"] * (EXCLUDED_S[1] - EXCLUDED_S[0]), "ArrowLeft", "x")
    expect(page.locator("#banner")).to_have_text("Never shown")
    press(page, "ArrowRight", "a")
    expect(page.locator("#saved")).to_contain_text("Frame 500 is in the study")
    photograph(page, "timeline")


def clear_one_screenful(page):
    """Gives the frame that it refuses."""
    page.get_by_role("link", name="Clearing").click()
    cell = page.locator("[data-frame]").nth(3)
    refused = int(cell.get_attribute("data-frame"))
    cell.get_by_role("button").click()
    expect(page.locator("#save")).to_have_text("Clear 19, refuse 1 (Enter)")
    photograph(page, "clearing")
    settle_screenful(page)
    return refused


def draft_references(page, address, study, frames):
    """The clips don't show the cataract instruments, so these marks only stand in for true ones."""
    taught = [(mark_of(study.protocol, each.id),) for each in study.protocol.taught]
    wanted = [("training", m) for m in taught] + [("qualification", m) for m in (*taught, ())]
    page.goto(f"{address}/staff/frames/{frames[0].id}")
    click_marks(page, study.protocol, taught[0])
    press(page, "g")
    photograph(page, "drafting")
    with page.expect_navigation():
        press(page, "Enter")
    student = client_for(study, Role.STUDENT, "student")
    for frame, (use, marks) in zip(frames[1:], wanted, strict=False):
        draft = {"marks": [asdict(mark) for mark in marks], "use": use}
        student.put(f"/api/drafts/{frame.id}", json=draft).raise_for_status()


def approve(page):
    page.reload()
    page.get_by_role("link", name="Drafts (14)").click()
    expect(page.locator("#save")).to_be_enabled()
    photograph(page, "drafts")
    check_accessible(page)
    press(page, "2")
    expect(page.locator("#annotator")).to_contain_text("A draft by student")
    expect(page.locator("#saved")).to_contain_text("saved answer")
    photograph(page, "correcting")
    press(page, "Enter")
    expect(page.get_by_role("link", name="Drafts (13)")).to_be_visible()
    for _ in range(3):
        settle_screenful(page)
    page.get_by_role("link", name="Frames").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The study is open")
    photograph(page, "open")


def all_that_a_worker_can_fetch(study):
    """Do all the work, and ask every route for every number that could be a frame."""
    worker, pictures = Worker(study, qualified=False), set()
    paths = [path for method, path in routes(worker.client.app) if method == "GET"]
    paths = [path for path in paths if "/owner" not in path]  # `test_access` has these.
    numbers = range(count_frames(study) + 3)
    guesses = {path.replace("/1", f"/{n}") for path in paths for n in numbers}
    guesses |= {f"/training/{instrument.id}" for instrument in study.protocol.taught}
    while assignment := worker.claim():
        own = {f"{assignment['url']}/frames/{n}{end}" for n in numbers for end in ("", "/clip")}
        replies = [worker.client.get(url) for url in guesses | own]
        kinds, guesses = ("image/jpeg", "video/mp4"), set()
        pictures |= {reply.content for reply in replies if reply.headers["Content-Type"] in kinds}
        worker.fill(assignment["frames"])
        assert worker.finish(assignment).json()["passed"]
    return pictures


def test_from_a_raw_archive_to_an_open_study(cli, data, open_page, tmp_path):
    edit_protocol(folder := init_study(tmp_path / "study"), workers_per_frame=1)
    switch_context_on(folder)
    cli("timeline", folder, data / "video")
    with open_study(folder) as study, serving(study) as address:
        student, expert = (
            open_page(f"{address}/join/{links.personal_token(study, role, role.value)}")
            for role in (Role.STUDENT, Role.EXPERT)
        )
        mark_timelines(student)
        sampled = json.loads(cli("sample", folder, "--per-phase", 4, "--json").stdout)
        assert len({(frame["procedure"], frame["phase"]) for frame in sampled}) == 6
        refused = clear_one_screenful(student)
        cleared = [frame for frame in list_frames(study) if frame.clearance is Clearance.CLEARED]
        draft_references(student, address, study, cleared)
        approve(expert)

        assert len(cleared) == 19 < len(list_frames(study))
        assert get_frame(study, refused).clearance is Clearance.REFUSED
        with pytest.raises(NotFoundError, match="excluded stretch"):
            get_frame(study, 1)
        images = {frame.image.read_bytes() for frame in cleared}
        clips = {frame.strip.read_bytes() for frame in cleared}
        assert images < all_that_a_worker_can_fetch(study) <= images | clips
        for frame in list_frames(study):
            with study.db.reading() as session:
                item = session.get(Item, frame.id)
            first_s, last_s = (item.time_s + item.strip_offsets_s[end] for end in (0, -1))
            if frame.procedure == "laparoscopy":
                assert last_s < EXCLUDED_S[0] or first_s >= EXCLUDED_S[1]
