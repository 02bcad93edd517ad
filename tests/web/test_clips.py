"""The clip player, on the page where staff clear clips, and marking clips on a timeline."""

import pytest
from playwright.sync_api import expect

import trocar
from tests.support.clips import (
    NTSC,
    STEP_THROUGH,
    THERE_AND_BACK,
    add_clip,
    indices_in,
    init_clip_study,
    numbered_video,
)
from tests.support.pages import (
    check_accessible,
    open_timeline,
    photograph,
    press,
    seek,
    settle_screenful,
)
from trocar.study.enums import Clearance, Role
from trocar.study.media import clearing
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.study.people import links


@pytest.fixture
def study(tmp_path):
    with open_study(init_clip_study(tmp_path / "study")) as opened:
        yield opened


@pytest.fixture
def page(study, address, open_page):
    return open_page(f"{address}/join/{links.personal_token(study, Role.STUDENT)}")


def go_clearing(page):
    page.get_by_role("link", name="Clearing").click()
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0.1")


def test_every_step_shows_the_very_next_frame(study, page):
    add_clip(study, frames=300, rate=NTSC)
    page.set_viewport_size({"width": 320, "height": 480})  # Less to paint at each step.
    go_clearing(page)
    press(page, "p")
    page.get_by_label("Position in the clip").fill("0")
    assert page.evaluate(STEP_THROUGH, THERE_AND_BACK) == [*range(1, 101), *range(99, -1, -1)]


def test_only_a_clip_that_was_played_through_is_cleared(study, page):
    add_clip(study, frames=4, rate=2), add_clip(study, frames=60, rate=1), add_clip(study)
    go_clearing(page)
    long = page.locator("[data-frame='2']")
    page.get_by_label("Refuse clip 3").click()
    press(page, *["ArrowUp"] * 4)
    expect(long.get_by_label("Speed")).to_have_text("2\N{MULTIPLICATION SIGN}")
    long.get_by_label("Position in the clip").fill("59")
    expect(long.locator(".clip-clock")).to_have_text("0:59.00 / 1:00")
    expect(page.locator("#save")).to_have_text("Clear 1, refuse 1, leave 1 unwatched (Enter)")
    photograph(page, "clearing-clips")
    check_accessible(page)
    page.route("**/video?*", lambda route: route.abort())
    page.reload()
    expect(page.locator("#save")).to_have_text("Clear 1, refuse 1, leave 1 unwatched (Enter)")
    expect(long.get_by_text("Loading the clip")).to_be_visible()
    page.unroute("**/video?*")
    expect(long.get_by_label("Play or pause")).to_be_enabled(timeout=15_000)
    settle_screenful(page)
    assert clearing.counts(study) == dict.fromkeys(set(Clearance) - {Clearance.EXCLUDED}, 1)
    assert [clip.clearance for clip in list_frames(study)] == [Clearance.CLEARED, Clearance.PENDING]


def test_a_clip_is_marked_by_two_keys_and_taken_back_by_one(study, page, tmp_path):
    trocar.add_videos(study, [numbered_video(tmp_path / "case.mp4", range(50), rate=10)])
    open_timeline(page, "case")
    seek(page, 1)
    press(page, "c", "Shift+ArrowRight", "c")
    expect(page.locator("#entries .clip")).to_contain_text("0:01.0\N{EN DASH}0:02.1 clip")
    expect(page.locator("#entries").get_by_role("link", name="Open")).to_be_visible(timeout=60_000)
    assert [indices_in(clip.video) for clip in list_frames(study)] == [[*range(10, 21)]]
    photograph(page, "timeline-clips")
    press(page, "z")
    expect(page.locator("#entries .clip")).to_have_count(0)
    assert list_frames(study) == []
