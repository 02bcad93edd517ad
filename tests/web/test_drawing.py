"""Boxes and masks in a real browser."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

import trocar
from tests.support.pages import check_accessible, on_screen, photograph, press, touch
from tests.support.shapes import SCENE, block, open_to_workers, shapes_study
from tests.support.studies import Worker, add_frame, marks_of
from trocar import masks
from trocar.dataset import Mark, Mask, MaskOrigin
from trocar.models.segment import deriving
from trocar.study.enums import Role, Use
from trocar.study.media.frames import get_frame, list_frames
from trocar.study.people import links
from trocar.study.review import derived_masks
from trocar.study.review.proposals import Proposed, propose
from trocar.study.review.references import save_reference
from trocar.web.server import serving
from trocar.workflows.assistant import assisting

NOISY_CANVAS = """
const read = CanvasRenderingContext2D.prototype.getImageData;
CanvasRenderingContext2D.prototype.getImageData = function (...area) {
  const pixels = read.apply(this, area);
  pixels.data.forEach((value, at) => { if (at % 97 === 3) pixels.data[at] = value ^ 1; });
  return pixels;
};
"""


@pytest.fixture
def study(tmp_path):
    with shapes_study(tmp_path / "study") as opened:
        yield opened


def as_expert(open_page, study, address, path, **settings):
    page = open_page(
        f"{address}/join/{links.personal_token(study, Role.EXPERT, 'staff')}", **settings
    )
    page.add_init_script(NOISY_CANVAS)
    page.goto(address + path)
    expect(page.locator("#annotator")).to_be_visible()
    return page


def choose(page, *names):
    for name in names:
        page.locator("#palette, #drawing").get_by_role("button", name=name).click()


def click(page, *places):
    for place in places:
        page.mouse.click(*on_screen(page, *place))


def drag(page, first, *rest):
    page.mouse.move(*on_screen(page, *first))
    page.mouse.down()
    for place in rest:
        page.mouse.move(*on_screen(page, *place), steps=3)
    page.mouse.up()


def rectangle(page, left, top, right, bottom):
    click(page, (left, top), (right, top), (right, bottom), (left, bottom))
    press(page, "Enter")


def saved(page, study, frame):
    with page.expect_navigation():
        page.locator("#save").click()
    return marks_of(get_frame(study, frame.id))


def draw_scene(page, duct_left=100):
    choose(page, "Duct", "Polygon")
    rectangle(page, duct_left, 100, duct_left + 60, 300)
    choose(page, "Gallbladder")
    rectangle(page, 300, 80, 560, 260)
    choose(page, "Grasper")
    drag(page, (500, 440), (320, 320))


def test_the_export_holds_the_drawn_pixels_at_any_zoom(study, data, address, open_page, tmp_path):
    trocar.import_frames(study, data / "endoscapes/images/100_27925.jpg")
    [frame] = list_frames(study)
    y, x = np.mgrid[: frame.height, : frame.width] + 0.5
    expected = (
        (abs(x - 420) < 40) & (abs(y - 230) < 30) & ~((abs(x - 400) < 10) & (abs(y - 220) < 8))
    )
    along = np.hypot(x - x.clip(470, 500), y - 250.25)
    expected = (expected | (along <= 8)) & (np.hypot(x - 440.3, y - 240.2) > 8)
    for zooms, ratio in ((0, 1), (1, 2), (2, 1.25)):
        page = as_expert(
            open_page, study, address, f"/staff/frames/{frame.id}", device_scale_factor=ratio
        )
        press(page, "0", *["+"] * zooms)
        choose(page, "Duct")
        rectangle(page, 380, 200, 460, 260)
        choose(page, "Take away")
        rectangle(page, 390, 212, 410, 228)
        choose(page, "Brush")
        drag(page, (470, 250.25), (500, 250.25))
        drag(page, (350, 190), (360, 280))
        press(page, "z", "e")
        click(page, (440.3, 240.2))
        choose(page, "Grasper")
        drag(page, (345, 195), (370, 240))
        drag(page, (370, 240), (375, 270))
        press(page, "ArrowRight")
        photograph(page, f"drawing-{zooms}")
        saved(page, study, frame)
        coco = json.loads(trocar.export_dataset(study, tmp_path / "out").path.read_text())
        duct, grasper = coco["annotations"]
        drawn = masks.decode(Mask(*frame.size, duct["segmentation"]["counts"]))
        assert np.argwhere(drawn != expected).tolist() == []
        assert grasper["bbox"] == [345, 195, 31, 75]


def test_a_worker_practises_corrects_and_is_graded_on_real_frames(study, data, address, page_of):
    for name in sorted((data / "cataract/frames").iterdir())[:2]:
        trocar.import_frames(study, name)
    scene = [
        Mark(
            m.instrument,
            box=m.box,
            mask=m.mask and block(*map(int, masks.bounds(m.mask)), (1024, 768)),
        )
        for m in SCENE
    ]
    for frame, use in zip(list_frames(study), (Use.PRACTICE, Use.QUALIFICATION), strict=True):
        save_reference(study, links.expert_called(study, "staff"), frame.id, {"marks": scene}, use)
    for marks, use in (
        (SCENE, Use.TRAINING),
        ((), Use.QUALIFICATION),
        (SCENE, Use.GOLD),
        (None, None),
    ):
        add_frame(study, marks, use)
    worker = Worker(study, qualified=False)
    page = page_of(worker, address, "/training")
    photograph(page, "drawing-training")
    check_accessible(page)
    page.goto(f"{address}/practice")
    draw_scene(page, duct_left=140)
    press(page, "Enter")
    expect(page.locator("#feedback")).to_contain_text("Duct: its edge is too far off.")
    photograph(page, "drawing-practice")
    check_accessible(page)
    press(page, "n", "x")
    choose(page, "Duct")
    press(page, "Enter")
    expect(page.locator("#problem")).to_have_text("Duct is not drawn. Draw it, or remove it.")
    rectangle(page, 102, 100, 162, 300)
    press(page, "Enter")
    expect(page.locator("#feedback")).to_contain_text("That would pass")

    page.goto(f"{address}/work")
    for at, shown in enumerate(worker.claim()["frames"], start=1):
        expect(page.locator("#position")).to_contain_text(f"frame {at} of 2")
        draw_scene(page) if marks_of(worker.frame(shown)) else press(page, "0")
        page.reload()
        expect(page.locator("#saved")).to_contain_text("kept here")
        press(page, "Enter")
    page.wait_for_url("**/work/*")
    assert worker.progress()["step"] == "work"


def test_fingers_draw_and_a_pinch_draws_nothing(study, address, open_page):
    frame, phone = add_frame(study), {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    page = as_expert(open_page, study, address, f"/staff/frames/{frame.id}", **phone)
    choose(page, "Grasper")
    touch(page, *([on_screen(page, at, at)] for at in (100, 200, 300)))
    choose(page, "Duct", "Brush")
    touch(page, *([on_screen(page, x, 400)] for x in (100, 200, 300)))
    one, two = ([on_screen(page, x, 200) for x in own] for own in ((300, 260, 200), (400, 500)))
    touch(page, one[:1], one[1:2], [one[1], two[0]], [one[2], two[1]])
    photograph(page, "drawing-phone")
    grasper, duct = saved(page, study, frame)
    assert grasper.box == pytest.approx((100, 100, 300, 300), abs=2)
    assert masks.bounds(duct.mask) == pytest.approx((92, 392, 308, 408), abs=2)


def test_keys_alone_draw_a_box_and_a_mask(study, address, open_page):
    page = as_expert(open_page, study, address, f"/staff/frames/{(frame := add_frame(study)).id}")
    press(page, "+", "3", "p", "d", "s", "p", "1", "p", "w", "p", "a", "p", "Enter")
    grasper, duct = saved(page, study, frame)
    assert grasper.box[:2] == (320, 240)
    assert masks.bounds(duct.mask) == pytest.approx(grasper.box, abs=1)


def test_a_proposed_mask_is_accepted_until_it_is_changed(study, address, open_page):
    propose(study, [Proposed((frame := add_frame(study)).id, "marks", SCENE, "a file")])
    page = as_expert(open_page, study, address, f"/staff/frames/{frame.id}")
    expect(page.locator("#proposed")).to_be_visible()
    choose(page, "Eraser")
    click(page, (130, 200))
    duct, gallbladder, grasper = saved(page, study, frame)
    assert (duct.mask_origin, gallbladder.mask_origin) == (None, MaskOrigin.ACCEPTED)
    assert masks.area(duct.mask) < masks.area(SCENE[0].mask)
    assert (gallbladder.mask, grasper) == (SCENE[1].mask, SCENE[2])


def test_a_detailed_mask_outlasts_a_proxy_that_refuses_it(study, address, page_of):
    open_to_workers(study)
    specks = masks.encode(np.random.default_rng(0).random((480, 640)) < 0.5)
    frames = [add_frame(study) for _ in range(4)]
    propose(
        study, [Proposed(f.id, "marks", [Mark("duct", mask=specks)] * 3, "a file") for f in frames]
    )
    worker = Worker(study)
    shown = worker.claim()["frames"]
    at = next(at for at, each in enumerate(shown) if worker.frame(each).use is None)
    worker.fill(shown[:at])
    page = page_of(worker, address)
    page.route(
        "**/frames/*",
        lambda r: r.fulfill(status=413) if r.request.method == "PUT" else r.continue_(),
    )
    page.locator("#save").click()
    expect(page.locator("#problem")).to_contain_text("size limit")
    page.unroute("**/frames/*")
    page.reload()
    expect(page.locator("#position")).to_be_visible()
    expect(page.locator("#saved")).to_contain_text("This frame is kept here")
    assert [mark["mask"]["counts"] for mark in worker.claim()["frames"][at]["marks"]] == [
        specks.counts
    ] * 3


def test_assistance_draws_can_be_undone_and_may_be_missing(tmp_path, sam, open_page):
    more = f"assistance = {{ enabled = true, model = '{sam}' }}"
    with shapes_study(tmp_path / "study", more=more) as study, serving(study) as address:
        page = as_expert(
            open_page, study, address, f"/staff/frames/{(frame := add_frame(study)).id}"
        )
        choose(page, "Duct")
        expect(page.locator("#assistance")).to_contain_text("not available")
        choose(page, "Polygon")
        rectangle(page, 100, 100, 160, 300)
        area = page.locator("#shapes .area")
        by_hand = area.get_attribute("d")
        with assisting(study):
            expect(page.locator("#assistance")).to_be_hidden(timeout=120_000)
            choose(page, "Assist")
            drag(page, (300, 100), (500, 300))
            expect(area).not_to_have_attribute("d", by_hand)
        press(page, "z")
        assert saved(page, study, frame) == SCENE[:1]


def test_an_expert_mends_accepts_and_rejects_doubtful_masks(
    study, sam, address, open_page, monkeypatch
):
    monkeypatch.setattr(deriving, "SURE_SCORE", 2)
    add_frame(study, tuple(Mark("grasper", box=(x, 50, x + 100, 200)) for x in (0, 200, 400)))
    trocar.segment_marks(study, model=sam)
    ids = derived_masks.waiting(study)
    page = as_expert(open_page, study, address, "/expert/masks")
    rectangle(page, 0, 300, 50, 350)
    photograph(page, "masks-queue")
    check_accessible(page)
    for key in ("Enter", "j", "Enter"):
        expect(page.locator("#annotator")).to_be_visible()
        with page.expect_navigation():
            press(page, key)
    expect(page.get_by_role("heading")).to_have_text("No mask waits")
    assert [derived_masks.get(study, at)[1].state for at in ids] == [
        "mended",
        "rejected",
        "accepted",
    ]
