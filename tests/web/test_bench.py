"""The annotation page, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import click_marks, on_screen, photograph
from tests.support.studies import Worker, make_study, mark_of
from trocar.study import links
from trocar.study.catalogue import get_frame
from trocar.study.records import read_records
from trocar.study.schema.people import Role
from trocar.web.server import serving

FRAME = 20


@pytest.fixture
def address(study):
    with serving(study) as served:
        yield served


@pytest.fixture
def expert_page(study, address, open_page):
    def open_frame(**settings):
        page = open_page(f"{address}/join/{links.personal_token(study, Role.EXPERT)}", **settings)
        page.goto(f"{address}/expert/frames/{FRAME}")
        expect(page.locator("#bench")).to_be_visible()
        return page

    return open_frame


def page_of(worker, address, open_page):
    page = open_page(address)
    cookies = worker.client.cookies.items()
    page.context.add_cookies(
        [{"name": name, "value": value, "url": address} for name, value in cookies]
    )
    page.goto(f"{address}/work")
    return page


def saved(page, study):
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return get_frame(study, FRAME).reference


@pytest.mark.parametrize("pixel_ratio", [1, 1.25, 2])
def test_a_click_lands_on_its_pixel_zoomed_and_scrolled(study, expert_page, pixel_ratio):
    page = expert_page(viewport={"width": 780, "height": 500}, device_scale_factor=pixel_ratio)
    page.keyboard.press("5")
    page.evaluate("scrollTo(0, 60)")
    page.mouse.move(*on_screen(page, 100, 100))
    for _ in range(7):
        page.mouse.wheel(0, -100)
    page.wait_for_function("() => stage.viewBox.baseVal.width < 160")
    page.mouse.click(*on_screen(page, 100, 100))
    page.keyboard.type("hh")
    assert page.evaluate("scrollY") == 60
    assert saved(page, study)[0].points == {"tip": (100, 100), "limbus": None, "exit": None}


def test_points_go_in_any_order_and_can_be_dragged_and_undone(study, expert_page):
    page = expert_page()
    page.keyboard.press("5")
    page.get_by_role("button", name="middle of the tube").click()
    page.mouse.click(*on_screen(page, 650, 200))
    page.mouse.click(*on_screen(page, 9, 9))
    page.keyboard.press("z")
    page.mouse.click(*on_screen(page, 100, 100))
    page.mouse.click(*on_screen(page, 300, 150))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 320, 180), steps=3)
    page.mouse.up()
    assert saved(page, study)[0].points == {
        "tip": (100, 100),
        "limbus": (320, 180),
        "exit": (640, 200),
    }


def test_an_unfinished_mark_and_a_third_instrument_are_refused(study, expert_page):
    page = expert_page()
    page.keyboard.type("1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Click every key point")
    page.keyboard.type("776")
    expect(page.get_by_role("alert")).to_contain_text("at most 2")
    assert [mark.instrument for mark in saved(page, study)] == ["unlisted", "unlisted"]


def test_a_dropped_connection_and_a_reload_lose_no_answer(study, address, open_page):
    page = page_of(Worker(study), address, open_page)
    click_marks(page, study.protocol, [mark_of(study.protocol, "phaco")])
    page.context.set_offline(True)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    page.context.set_offline(False)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("frame 2 of 4")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("frame 2 of 4")
    page.get_by_role("button", name="Back").click()
    expect(page.locator(".point")).to_have_count(6)


def test_a_worker_writes_an_instruction(tmp_path, open_page):
    with (
        make_study(tmp_path / "s", frames=1, written_by='"workers"') as study,
        serving(study) as address,
    ):
        worker = Worker(study)
        worker.sit()
        page = page_of(worker, address, open_page)
        expect(page.get_by_role("textbox")).to_be_focused()
        page.get_by_label("what should the surgeon do").press_sequentially("Hold zone 1 still.")
        photograph(page, "instruction")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_have_text("Assignment finished")
        assert read_records(study)[-1].sentences == ("Hold zone 1 still.",)
