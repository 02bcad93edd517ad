"""Editing the protocol on its pages."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import trocar
from tests.support.archives import make_archive
from tests.support.pages import photograph
from tests.support.studies import Worker, client_for
from trocar.presets import PRESETS
from trocar.study.enums import Role
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.protocol import editing
from trocar.web.server import serving


def comments(study):
    return re.findall(r"#.*", (study.folder / "study.toml").read_text())


def edit_of(study, **settings):
    return {"settings": settings, "seen": editing.read_editable(study).version}


@pytest.fixture
def blank(tmp_path):
    with open_study(trocar.init_study(tmp_path / "study", preset="blank")) as study:
        yield study


@pytest.fixture
def open_form(open_page):
    def open_form(study, address, path="/owner/protocol"):
        page = open_page(f"{address}/join/{links.personal_token(study, Role.OWNER)}")
        page.goto(address + path)
        return page

    return open_form


def apply(page):
    page.get_by_role("button", name="Review and apply").click()
    page.get_by_role("button", name="Apply", exact=True).click()
    page.wait_for_url("**/owner/home")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_form_changes_nothing_but_what_is_edited(preset, open_form, tmp_path):
    folder = trocar.init_study(tmp_path / "study", preset=preset)
    before = (folder / "study.toml").read_text()
    with open_study(folder) as study, serving(study) as address:
        page, title = open_form(study, address), study.protocol.title
        page.evaluate(
            "for (const each of document.querySelectorAll('#settings [name]'))"
            "  each.dispatchEvent(new Event('input', {bubbles: true}))"
        )
        page.fill("[name=title]", "<b>Ours</b>")
        apply(page)
    assert (folder / "study.toml").read_text() == before.replace(f'"{title}"', '"<b>Ours</b>"')


def test_a_new_question_outlasts_a_reload_and_is_previewed_before_it_is_stored(blank, open_form):
    kept = comments(blank)
    with serving(blank) as address:
        page = open_form(blank, address, "/owner/protocol#questions")
        page.get_by_role("button", name="Add a question").click()
        new = page.locator("#questions > .list > div > .entry").last
        new.locator("[name=prompt]").fill("How dense is it?")
        new.locator("[name=kind]").select_option("scale")
        new.locator("[name=steps]").fill("Thin\n\nThick\n")
        new.get_by_text("More settings").click()
        new.locator("[name=task]").fill("view")
        new.get_by_role("button", name="Add an entry").click()
        new.get_by_label("Id of the earlier question").fill("smoke")
        new.get_by_label("Its answers").fill("yes")
        photograph(page, "protocol-question")
        page.reload()
        with page.expect_popup() as opened:
            page.get_by_role("button", name="Preview as a worker").click()
        preview = opened.value
        for words in ("I agree", "Go to the work"):
            preview.get_by_role("button", name=words).click()
        preview.locator("#questions").get_by_text("yes", exact=True).click()
        expect(preview.locator("#questions").get_by_text("Thick")).to_be_visible()
        photograph(preview, "preview")
        assert len(blank.protocol.questions) == 1
        page.get_by_role("button", name="Review and apply").click()
        expect(page.locator("#review")).to_contain_text("how_dense_is_it")
        photograph(page, "protocol-review")
        page.keyboard.press("Escape")
        assert len(blank.protocol.questions) == 1
        apply(page)
    added = blank.protocol.questions[1]
    assert (added.id, added.steps) == ("how_dense_is_it", ("Thin", "Thick"))
    assert added.asked_if == {"smoke": ("yes",)}
    assert comments(blank) == kept


def test_one_recorder_gets_masks_of_its_own_by_the_keyboard(open_form, tmp_path):
    with make_archive(tmp_path, masks="[[0, 0, 0.5, 0.1]]") as study, serving(study) as address:
        page = open_form(study, address, "/owner/privacy")
        page.get_by_label("masks of its own").press("Space")
        page.get_by_role("button", name="Add a mask").press("Enter")
        page.get_by_label("Mask 2, bottom").fill("50")
        page.get_by_label("Part to keep, right").fill("90")
        photograph(page, "privacy-own")
        apply(page)
        own, others = (study.protocol.privacy.of(name) for name in ("case", "another"))
    assert (own.crop, own.masks) == ((0, 0, 0.9, 1), ((0, 0, 0.5, 0.1), (0, 0, 0.3, 0.5)))
    assert (others.crop, others.masks) == ((0, 0, 1, 1), ((0, 0, 0.5, 0.1),))


def test_of_two_tabs_the_later_is_refused_and_a_second_click_is_not(blank):
    owner = client_for(blank, Role.OWNER)
    first, second = (edit_of(blank, title=title) for title in ("First", "Second"))
    replies = [owner.put("/api/owner/protocol", json=edit) for edit in (first, first, second)]
    assert [reply.status_code for reply in replies] == [200, 200, 409]
    assert blank.protocol.title == "First"


def test_a_review_gives_the_cost_and_a_refused_edit_changes_nothing(study):
    Worker(study).sit()
    owner, before = client_for(study, Role.OWNER), (study.folder / "study.toml").read_bytes()
    settings = study.protocol.model_dump(mode="json")
    dearer = edit_of(study, pay=settings["pay"] | {"assignment_cents": 200})
    review = owner.post("/api/owner/protocol/review", json=dearer).json()
    assert review["changes"] == [["pay.assignment_cents", 100, 200]]
    assert "at least 10.00 USD, where it was 5.00 USD" in review["notices"][-1]
    masked = edit_of(study, privacy={"masks": [[0, 0, 0.5, 0.5]]})
    assert "can't be undone" in owner.post("/api/owner/protocol/review", json=masked).text
    shutil.copy(study.folder / "study.toml", study.folder / "secret.svg")
    for bad in (
        {"instruments": settings["instruments"][1:]},
        {"instruments": [each | {"picture": "secret.svg"} for each in settings["instruments"]]},
        {"assistance": {"model": "/etc"}},
        {"rules": {"workers_per_frame": -1}},
    ):
        assert owner.put("/api/owner/protocol", json=edit_of(study, **bad)).is_client_error
    assert (study.folder / "study.toml").read_bytes() == before


def test_another_preset_keeps_the_privacy_masks(blank):
    owner, masks = client_for(blank, Role.OWNER), [[0, 0, 0.5, 0.25]]
    owner.put("/api/owner/protocol", json=edit_of(blank, privacy={"masks": masks}))
    owner.post("/api/owner/design/preset", json={"preset": "cataract"}).raise_for_status()
    assert len(blank.protocol.taught) == 6
    assert blank.protocol.privacy.masks == ((0, 0, 0.5, 0.25),)
    assert owner.get("/instruments/phaco").is_success
