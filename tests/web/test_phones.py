"""The worker's page and the report on a phone, held either way."""

import pytest
from playwright.sync_api import expect

import trocar
from tests.support.pages import kept_answers, on_screen, photograph, touch
from tests.support.studies import Worker, mark_of, marks_of
from trocar.study.enums import Role
from trocar.study.people import links

SCREENS = {
    "upright": (390, 664),
    "small": (360, 560),
    "sideways": (844, 340),
    "small-sideways": (667, 300),
}


def phone(name):
    width, height = SCREENS[name]
    return {"viewport": {"width": width, "height": height}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def work_on(study, address, open_page):
    Worker(study, name="on a phone")

    def open_on(screen):
        page = open_page(
            f"{address}/join/{links.personal_token(study, Role.WORKER, 'on a phone')}",
            **phone(screen),
        )
        expect(choice := page.locator("[data-instrument=phaco]")).to_be_in_viewport(ratio=0.99)
        page.touchscreen.tap(*(choice.bounding_box()[axis] + 9 for axis in "xy"))
        return page

    return open_on


@pytest.mark.parametrize("screen", SCREENS)
def test_the_frame_is_large_and_all_that_it_needs_is_on_one_screen(work_on, screen):
    page = work_on(screen)
    assert page.evaluate("scrollY") == 0
    for part in ("#stage", "#no-instrument", "#guide li.next:visible", "#save"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert on_screen(page, 0, 480)[1] - on_screen(page, 0, 0)[1] > 215
    photograph(page, f"phone-{screen}")


def test_sliding_to_aim_leaves_the_last_point_where_it_is(work_on):
    page = work_on("upright")
    touch(page, [on_screen(page, 100, 100)])
    touch(page, *([on_screen(page, x, 100)] for x in (130, 160, 200)))
    [draft] = kept_answers(page).values()
    [mark] = draft["answers"]["marks"]
    assert [round(x, -1) for x, _ in mark["points"].values()] == [100, 200]


def test_the_reports_matrix_keeps_its_size_and_scrolls(study, open_page):
    for instrument in ("phaco", "phaco", "keratome"):
        Worker(study).sit(lambda f, i=instrument: marks_of(f) or (mark_of(study.protocol, i),))
    page = open_page(trocar.write_report(study).path.as_uri(), **phone("upright"))
    matrix = page.locator("section", has=page.get_by_role("heading", name="Mix-ups")).locator(
        ".plot img"
    )
    assert matrix.bounding_box()["width"] > 700
    assert page.evaluate("document.documentElement.scrollWidth") == 390
