"""What people do beside the main path: go back, reload, click twice, change their minds."""

import mimetypes
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

import trocar
from tests.support.pages import (
    check_accessible,
    click_marks,
    kept_answers,
    on_screen,
    photograph,
    press,
)
from tests.support.protocols import set_settings
from tests.support.studies import Worker, client_for, make_study, mark_of, marks_of
from trocar.study.enums import Clearance, Role, Use
from trocar.study.media import clearing
from trocar.study.media.frames import get_frame
from trocar.study.people import erasure, links, roster
from trocar.web.server import serving

FRAME = 20


@pytest.fixture
def staff_page(study, address, open_page):
    def open_at(path, role=Role.EXPERT, **settings):
        page = open_page(f"{address}/join/{links.personal_token(study, role)}", **settings)
        page.goto(address + path)
        if path.startswith("/staff/frames/"):
            expect(page.locator("#annotator")).to_be_visible()
        return page

    return open_at


def chosen(page):
    return page.locator("#chosen button[aria-pressed]").all_inner_texts()


def stored(page):
    keys = [*page.evaluate("Object.keys(localStorage)"), *kept_answers(page)]
    return [key for key in keys if "worker" in key]


def go(page, *keys):
    for key in keys:
        with page.expect_navigation():
            press(page, key)


def test_an_instrument_without_points_is_replaced_and_never_doubled(study, staff_page):
    page = staff_page(f"/staff/frames/{FRAME}")
    expect(page.locator("#annotator")).to_be_visible()
    press(page, "7", "7")
    assert chosen(page) == ["Unlisted instrument"]
    click_marks(page, study.protocol, [mark_of(study.protocol, "ac_cannula")])
    assert len(chosen(page)) == 1
    press(page, "7", "7")
    go(page, "Enter")
    assert [mark.instrument for mark in marks_of(get_frame(study, FRAME))] == [
        "ac_cannula",
        "unlisted",
    ]


def test_a_double_click_is_one_point_and_enter_adds_no_instrument(study, staff_page):
    page = staff_page(f"/staff/frames/{FRAME}")
    choice = page.locator("[data-instrument=ac_cannula]")
    choice.focus()
    press(page, " ")
    page.mouse.dblclick(*on_screen(page, 100, 100))
    press(page, "h", "h")
    choice.focus()
    go(page, "Enter")
    [mark] = marks_of(get_frame(study, FRAME))
    assert [*mark.points.values()] == [(100, 100), None, None]


def test_a_double_click_in_practice_shows_the_feedback(study, address, page_of):
    page = page_of(Worker(study, qualified=False), address, "/practice")
    assert "any order" not in page.request.get(f"{address}/training").text()
    click_marks(page, study.protocol, ())
    page.get_by_role("button", name="Check my answer").click()
    expect(page.locator("#feedback")).to_be_visible()
    page.locator("#save").dispatch_event("click", {"detail": 2})
    page.wait_for_timeout(300)
    expect(page.get_by_role("status")).to_contain_text("frame 1 of")


def test_the_second_of_two_experts_is_told_and_then_sees_the_firsts_work(study, staff_page):
    first, stale = (staff_page(f"/staff/frames/{FRAME}") for _ in range(2))
    click_marks(first, study.protocol, [mark_of(study.protocol, "keratome")])
    press(first, "g")
    go(first, "Enter")
    click_marks(stale, study.protocol, ())
    press(stale, "Enter")
    expect(stale.locator("#problem")).to_contain_text("has been changed since")
    assert get_frame(study, FRAME).use is Use.GOLD
    stale.reload()
    photograph(stale, "unseen-reference")
    check_accessible(stale)
    go(stale, "v")
    expect(stale.locator("#chosen")).to_contain_text("Keratome")
    expect(stale.get_by_label("Gold")).to_be_checked()


def test_a_draft_with_its_mark_removed_is_not_approved_and_a_rejection_can_be_undone(
    study, staff_page
):
    draft = {"marks": [asdict(mark_of(study.protocol, "keratome"))]}
    client_for(study, Role.STUDENT).put(f"/api/drafts/{FRAME}", json=draft).raise_for_status()
    page = staff_page(f"/staff/frames/{FRAME}?from=drafts")
    expect(page.locator("#chosen")).to_contain_text("Keratome")
    press(page, "x", "Enter")
    expect(page.locator("#problem")).to_contain_text("Nothing is marked now")
    go(page, "j")
    photograph(page, "draft-rejected")
    assert get_frame(study, FRAME).draft.rejected
    go(page, "z")
    expect(page.locator("#chosen")).to_contain_text("Keratome")


def test_back_shows_the_dispute_that_was_decided_and_the_last_can_be_changed(tmp_path, open_page):
    with (
        make_study(tmp_path / "study", frames=2, workers_per_frame=2) as study,
        serving(study) as address,
    ):
        for instrument in ("keratome", "phaco"):
            Worker(study).sit(lambda f, i=instrument: marks_of(f) or (mark_of(study.protocol, i),))

        def decided():
            return [
                marks and marks[0].instrument
                for marks in (marks_of(get_frame(study, at)) for at in (16, 17))
            ]

        page = open_page(f"{address}/join/{links.personal_token(study, Role.EXPERT)}")
        page.goto(f"{address}/expert/disputes")
        go(page, "1")
        page.go_back()
        expect(page.locator(".alert")).to_contain_text("This frame is decided")
        photograph(page, "dispute-decided")
        go(page, "2")
        assert decided() == ["phaco", None]
        go(page, "1", "z", "2")
        assert decided() == ["phaco", "phaco"]


def test_refusals_outlast_a_reload_and_enter_saves_wherever_the_focus_is(study, staff_page):
    page = staff_page("/staff/clearing", Role.STUDENT)
    pictures = page.locator(".picture")
    pictures.first.dblclick()
    page.reload()
    expect(pictures.first).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#save")).to_be_enabled()
    pictures.first.focus()
    go(page, "Enter")
    assert clearing.counts(study) == {
        Clearance.PENDING: 1,
        Clearance.CLEARED: 19,
        Clearance.REFUSED: 1,
    }
    photograph(page, "clearing-after")


def test_the_page_stops_taking_work_once_the_sitting_has_ended(study, address, page_of):
    page = page_of(worker := Worker(study), address)
    click_marks(page, study.protocol, ())
    roster.revoke(study, worker.id)
    press(page, "Enter")
    expect(page.get_by_role("heading", name="was not taken")).to_be_visible()
    expect(page.locator("#annotator")).to_be_hidden()
    photograph(page, "stopped")
    page.get_by_role("link", name="Go on").click()
    expect(page.get_by_role("main")).to_contain_text("has ended your part")


@pytest.mark.parametrize("by_owner", [False, True])
def test_after_a_withdrawal_the_browser_forgets_a_half_marked_frame(
    study, address, page_of, by_owner
):
    page = page_of(worker := Worker(study), address)
    expect(page.locator("#annotator")).to_be_visible()
    press(page, "1")
    page.mouse.click(*on_screen(page, 100, 100))
    assert stored(page)
    if by_owner:
        erasure.withdraw(study, worker.id)
        page.wait_for_timeout(1100)
        page.reload()
    else:
        page.get_by_role("link", name="Withdraw").click()
        page.get_by_role("button", name="Withdraw").dblclick()
    expect(page.get_by_role("heading")).to_contain_text("Your code was")
    page.evaluate("import('/static/forget.js')")  # It waits for IndexedDB, past the page's load.
    assert stored(page) == []


def test_a_long_sentence_is_announced_and_not_cut(study, staff_page):
    set_settings(study.folder, {"instructions.written_by": "experts"})
    trocar.apply_protocol(study.folder)
    page = staff_page(f"/staff/frames/{FRAME}")
    box = page.get_by_label("what should the surgeon do")
    box.click()
    page.keyboard.insert_text("word " * 61)
    expect(page.locator(".count")).to_have_text("304 of 300 characters")
    press(page, "Enter")
    expect(page.locator("#problem")).to_contain_text("Take out 4")


def test_scripts_get_their_type_whatever_the_system_says(study):
    mimetypes.add_type("text/plain", ".js")
    assert (
        client_for(study)
        .get("/static/work.js")
        .headers["Content-Type"]
        .startswith("text/javascript")
    )
