"""The annotation page, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.context_strips import tile_colour, with_strips
from tests.support.pages import (
    check_accessible,
    click_marks,
    colour_at,
    on_screen,
    photograph,
    touch,
)
from tests.support.studies import Worker, make_study, mark_of, marks_of
from trocar.study.enums import Role, Use
from trocar.study.media.frames import get_frame
from trocar.study.people import links
from trocar.study.results.records import read_records
from trocar.web.server import serving

FRAME = 20


@pytest.fixture
def expert_page(study, address, open_page):
    def open_frame(**settings):
        page = open_page(f"{address}/join/{links.personal_token(study, Role.EXPERT)}", **settings)
        page.goto(f"{address}/staff/frames/{FRAME}")
        expect(page.locator("#annotator")).to_be_visible()
        return page

    return open_frame


def saved(page, study):
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return marks_of(get_frame(study, FRAME))


@pytest.mark.parametrize("pixel_ratio", [1, 1.25, 2])
def test_a_click_lands_on_its_pixel_zoomed_and_scrolled(study, expert_page, pixel_ratio):
    page = expert_page(viewport={"width": 780, "height": 500}, device_scale_factor=pixel_ratio)
    page.keyboard.press("5")
    page.evaluate("scrollTo(0, 30)")
    page.mouse.move(*on_screen(page, 100, 100))
    for _ in range(7):
        page.mouse.wheel(0, -100)
    page.wait_for_function("() => stage.viewBox.baseVal.width < 160")
    page.mouse.click(*on_screen(page, 100, 100))
    page.keyboard.type("hh")
    assert page.evaluate("scrollY") == 30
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
    page.keyboard.type("hhhhh5hhh6")
    expect(page.get_by_role("alert")).to_contain_text("at most 2")
    assert [mark.instrument for mark in saved(page, study)] == ["keratome", "ac_cannula"]


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_a_reference_can_be_made_with_keys_alone(study, expert_page):
    page = expert_page()
    press(page, "1 p x 5 p Shift+ArrowLeft ArrowUp p h")
    press(page, "n n ArrowRight ArrowRight z y Shift+N ArrowDown ArrowDown z r")
    page.reload()
    expect(page.locator("#saved")).to_contain_text("kept here")
    expect(page.locator(".point")).to_have_count(2)
    (mark,) = saved(page, study)
    assert mark.points == {"tip": (310, 239), "limbus": (322, 240), "exit": None}
    assert get_frame(study, FRAME).use is Use.PRACTICE
    expect(page.locator("#annotator")).to_be_visible()
    page.keyboard.press("b")
    expect(page.locator("#saved")).to_have_text("This is the saved answer.")


def test_fingers_pinch_pan_tap_and_drag(study, expert_page):
    page = expert_page(viewport={"width": 390, "height": 780}, has_touch=True, is_mobile=True)
    page.get_by_role("button", name="A/C cannula").tap()
    touch(page, [on_screen(page, 100, 100)], [on_screen(page, 200, 150)])
    x, y = on_screen(page, 300, 200)
    touch(page, *([(x - gap, y), (x + gap, y)] for gap in (30, 60, 90)))
    page.wait_for_function("() => Math.abs(stage.viewBox.baseVal.width - 640 * 1.06 / 3) < 1")
    assert on_screen(page, 300, 200) == pytest.approx((x, y), abs=1)
    touch(page, [(x, y)], [(x + 20, y)], [(x + 40, y)])
    assert on_screen(page, 300, 200) == pytest.approx((x + 40, y), abs=1)
    page.touchscreen.tap(*on_screen(page, 300, 200))
    press(page, "h")
    touch(page, [on_screen(page, 308, 200)], [on_screen(page, 318, 230)])
    photograph(page, "touch")
    points = saved(page, study)[0].points
    assert points["tip"] == pytest.approx((200, 150), abs=1)
    assert points["limbus"] == pytest.approx((310, 230), abs=1)


def test_light_and_the_magnifier(expert_page):
    page = expert_page()
    plain = colour_at(page, "#stage > image")
    press(page, "l l l l l")
    page.reload()
    expect(page.locator("#annotator")).to_be_visible()
    brighter = pytest.approx([1.5 * value for value in plain], abs=2)
    assert colour_at(page, "#stage > image") == brighter
    press(page, "o 5")
    page.mouse.move(*on_screen(page, 640, 240))
    assert colour_at(page, "#magnifier") == pytest.approx(plain, abs=2)
    page.mouse.move(*on_screen(page, 0, 240))
    assert colour_at(page, "#magnifier") == (0, 0, 0), "left of the frame there is nothing"
    press(page, "m")
    expect(page.locator("#magnifier")).to_be_hidden()


def test_marks_differ_in_shape_and_the_next_point_is_scrolled_to(expert_page):
    page = expert_page(viewport={"width": 1000, "height": 560})
    press(page, "5 p h h 6 p h h h h")
    expect(page.locator("li.next:visible")).to_be_in_viewport(ratio=1)
    assert len({shape.get_attribute("d") for shape in page.locator(".point path").all()}) == 2
    assert page.evaluate("scrollY") == 0


def test_video_can_be_scrubbed_but_not_marked(study, page_of):
    with with_strips(study) as opened, serving(opened) as address:
        page = page_of(Worker(opened), address)
        expect(page.get_by_role("button", name="Play video")).to_be_enabled()
        frame_colour = colour_at(page, "#stage > image")
        press(page, "5 , ,")
        expect(page.locator("#away")).to_contain_text("0.3 s before")
        assert colour_at(page, "#stage > image") == pytest.approx(tile_colour(4), abs=4)
        page.get_by_label("Video around the frame").fill("6")
        assert colour_at(page, "#stage > image") == pytest.approx(tile_colour(12), abs=4)
        page.mouse.click(*on_screen(page, 400, 100))
        expect(page.locator(".point")).to_have_count(0)
        assert colour_at(page, "#stage > image") == frame_colour
        page.get_by_role("button", name="Play video").click()
        expect(page.locator("#away")).to_be_visible()
        expect(page.locator("#away")).to_be_hidden()


def test_practice_shows_the_reference_and_leads_to_the_qualification(study, address, page_of):
    page = page_of(Worker(study, qualified=False), address, "/practice")
    expect(page.get_by_role("status")).to_have_text("Practice: frame 1 of 3")
    press(page, "0 Enter")
    expect(page.locator("#feedback")).to_contain_text("There, but not marked: Keratome blade.")
    expect(page.locator(".target")).to_have_count(5)
    check_accessible(page)
    click_marks(page, study.protocol, [mark_of(study.protocol, "keratome")])
    press(page, "Shift+ArrowUp Shift+ArrowUp Enter")
    expect(page.locator("#feedback li")).to_have_text(["Keratome blade: point 5 is too far off."])
    press(page, "z Enter")
    expect(page.locator("#feedback")).to_contain_text("would pass")
    for number in (2, 3):
        press(page, "Enter")
        expect(page.get_by_role("status")).to_contain_text(f"frame {number}")
        press(page, "0 Enter")
        expect(page.locator("#feedback")).to_be_visible()
    press(page, "Enter")
    page.get_by_role("button", name="Go to the qualification").click()
    expect(page.get_by_role("status")).to_have_text("Qualification: frame 1 of 7")


def test_a_worker_writes_an_instruction(tmp_path, page_of):
    with (
        make_study(tmp_path / "s", frames=1, written_by='"workers"') as study,
        serving(study) as address,
    ):
        worker = Worker(study)
        worker.sit()
        page = page_of(worker, address)
        expect(page.get_by_role("textbox")).to_be_focused()
        page.get_by_label("what should the surgeon do").press_sequentially("Hold 1 cannula tip.")
        photograph(page, "instruction")
        check_accessible(page)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_have_text("Assignment finished")
        assert read_records(study)[-1].sentences == ("Hold 1 cannula tip.",)
