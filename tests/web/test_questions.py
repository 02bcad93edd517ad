"""Choices, scales and comparisons on the page, by mouse, by touch and by keys alone."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import check_accessible, photograph, press
from tests.support.protocols import set_settings
from tests.support.questions import (
    BLINDING,
    BLUR,
    BRIGHTER,
    CHAIN,
    SMOKE,
    THICK,
    asking,
    knowing,
    qualified,
    set_aside,
)
from tests.support.studies import client_for, make_study
from trocar import apply_protocol
from trocar.study.enums import Role
from trocar.study.media.frames import get_frame
from trocar.study.people import links
from trocar.web.server import serving

SEEN = SMOKE | {
    "id": "seen",
    "prompt": "What can be seen?",
    "options": [{"name": "duct", "description": "A pale tube"}, "<b>artery</b>", 'it\'s "odd"'],
    "multiple": True,
    "cant_tell": True,
}
PAIN = BLUR | {
    "id": "pain",
    "prompt": "How bad?",
    "steps": [],
    "range": [0, 100],
    "ends": ["Fine", "Awful"],
}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def field(page, question):
    return page.locator(f"[data-question={question}]")


def as_(open_page, study, address, role, path, **settings):
    page = open_page(f"{address}/join/{links.personal_token(study, role, 'Ada')}", **settings)
    page.goto(address + path)
    expect(page.locator("#annotator")).to_be_visible()
    return page


def save(page):
    expect(page.locator("#annotator")).to_be_visible()
    with page.expect_request(lambda request: request.method == "PUT") as sent:
        press(page, "Enter")
    assert sent.value.response().status == 204
    return sent.value.post_data_json


def test_changing_an_answer_takes_away_all_that_depended_on_it(tmp_path, page_of):
    with asking(tmp_path / "study", [SMOKE, THICK, BLINDING], frames=1) as study:
        set_aside(study, *CHAIN)
        with serving(study) as address:
            page = page_of(qualified(study, knowing(lambda _: CHAIN[-1])), address)
            expect(field(page, "smoke")).to_be_visible()
            expect(field(page, "thick")).to_be_hidden()
            press(page, "1", "1", "Enter")
            expect(page.locator("#problem")).to_have_text("Answer this first: Is all hidden?")
            press(page, "2")
            page.reload()
            expect(field(page, "blinding").get_by_role("radio", name="no")).to_be_checked()
            photograph(page, "dependent-questions")
            field(page, "smoke").get_by_role("radio", name="no").click()
            expect(field(page, "thick")).to_be_hidden()
            expect(field(page, "blinding")).to_be_hidden()
            assert save(page) == {"smoke": "no", "thick": None, "blinding": None}
            expect(page.locator("#position")).to_contain_text("frame 2 of 2")
            press(page, "b")
            expect(page.locator("#position")).to_contain_text("frame 1 of 2")
            press(page, "1")
            expect(field(page, "thick").locator(":checked")).to_have_count(0)


@pytest.fixture
def study(tmp_path):
    with asking(tmp_path / "study", [SEEN, BLUR, PAIN], frames=3) as opened:
        yield opened


def test_keys_alone_answer_every_kind(study, address, open_page):
    page = as_(open_page, study, address, Role.PANELIST, "/panel/view")
    press(page, "4", "ArrowUp", "1", "3", "2", "1", "ArrowDown", "4", "1", "0", "1", "Enter")
    expect(page.locator("#problem")).to_have_text("Give a number from 0 to 100: How bad?")
    photograph(page, "every-kind")
    check_accessible(page)
    press(page, "3", "7")
    assert save(page) == {"seen": ["<b>artery</b>", 'it\'s "odd"'], "blur": 4, "pain": 37}
    expect(page.locator("#position")).to_contain_text("Frame 2 of 3")


def test_a_slider_has_no_answer_until_it_is_touched(study, address, open_page):
    page = as_(open_page, study, address, Role.PANELIST, "/panel/view", **PHONE)
    photograph(page, "questions-on-a-phone")
    page.get_by_label("None of these").tap()
    page.get_by_label("Soft").tap()
    page.locator("#save").tap()
    expect(page.locator("#problem")).to_have_text("Answer this first: How bad?")
    page.get_by_role("slider", name="How bad?").tap()
    assert save(page) == {"seen": [], "blur": 2, "pain": 50}


def test_an_expert_explains_an_example_and_takes_an_answer_back(study, address, open_page):
    page = as_(open_page, study, address, Role.EXPERT, "/staff/frames/1")
    press(page, "4", "2", "9", "Escape", "t")
    page.get_by_label("Why is this right?").fill("The duct is hidden.")
    page.reload()
    expect(page.get_by_label("Why is this right?")).to_have_value("The duct is hidden.")
    photograph(page, "explaining")
    save(page)
    expect(page.locator("header")).to_contain_text("Frame 2")
    frame = get_frame(study, 1)
    assert frame.in_force == {"seen": "can't tell", "blur": 2, "pain": 9}
    assert (frame.use, frame.explanation) == ("training", "The duct is hidden.")
    page.go_back()
    field(page, "pain").get_by_role("button").click()
    press(page, "u")
    save(page)
    assert "pain" not in get_frame(study, 1).in_force


def test_a_pair_stands_side_by_side_and_an_arrow_chooses(tmp_path, open_page):
    with asking(tmp_path / "study", [BRIGHTER], frames=4) as study, serving(study) as address:
        page = open_page(f"{address}/join/{links.personal_token(study, Role.EXPERT)}")
        photograph(page, "pairs-for-staff")
        page.get_by_label("The left frame's number").fill("4")
        page.get_by_label("The right frame's number").fill("1")
        page.get_by_role("button", name="Pair them").click()
        left, right = (page.get_by_alt_text(f"{side} frame") for side in ("Left", "Right"))
        expect(right).to_be_visible()
        assert left.bounding_box()["x"] < right.bounding_box()["x"]
        press(page, "ArrowRight")
        photograph(page, "pair")
        check_accessible(page)
        assert save(page)["brighter"] == "right"


def test_marks_keep_their_digits_and_go_by_the_protocols_word(tmp_path, open_page):
    with make_study(tmp_path / "study", frames=1) as study, serving(study) as address:
        smoke = SMOKE | {"task": "marks"}
        set_settings(study.folder, {"questions": [smoke], "words.instrument": "implant"})
        apply_protocol(study.folder)
        page = as_(open_page, study, address, Role.PANELIST, "/panel/marks")
        press(page, "Enter")
        expect(page.locator("#problem")).to_have_text("Choose an implant, or “No implant”.")
        press(page, "0", "Enter", "2")
        photograph(page, "marks-and-a-choice")
        assert "instrument" not in page.locator("#hint, #no-instrument").all_inner_texts()[0]
        assert save(page) == {"marks": [], "smoke": "no"}
        assert "with an implant" in client_for(study, Role.EXPERT).get("/staff").text
