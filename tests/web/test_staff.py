import pytest
from playwright.sync_api import expect

from tests.support.pages import check_accessible
from tests.support.studies import Worker, client_for, make_study, mark_of, marks_of
from trocar.dataset import Answer, Mark
from trocar.study.db.schema.items import Item
from trocar.study.enums import Role
from trocar.study.media.frames import get_frame, list_frames
from trocar.study.people import links
from trocar.study.review.screening import list_screened
from trocar.study.work.imported_annotations import add_answers
from trocar.web.server import serving


@pytest.fixture
def disputed(tmp_path):
    """Three frames, on each of which two workers see a phaco probe and one sees nothing."""
    with make_study(tmp_path / "study", frames=3) as study:
        for dx in (0, 4):
            Worker(study).sit(lambda frame, dx=dx: (mark_of(study.protocol, "phaco", dx),))
        Worker(study, name="<b>Ada</b>").sit()
        yield study


def test_an_expert_decides_each_dispute_with_one_key(disputed, open_page):
    first, second, third = (frame.id for frame in list_frames(disputed)[-3:])
    with serving(disputed) as address:
        page = open_page(f"{address}/join/{links.personal_token(disputed, Role.EXPERT)}")
        page.get_by_role("link", name="Disputed (3)").click()
        expect(page.locator(".camp-0 > circle")).to_have_count(12)
        check_accessible(page)
        for frame_id, key in ((first, "1"), (second, "s"), (third, "2")):
            page.get_by_role("heading", name=f"Frame {frame_id}:").wait_for()
            page.wait_for_load_state()
            page.keyboard.press(key)
        expect(page.locator("main")).to_contain_text("1 frame still undecided")
    (median,) = marks_of(get_frame(disputed, first))
    assert median.instrument == "phaco"
    assert min(median.points.values()) == pytest.approx((102.37, 200.37))
    assert marks_of(get_frame(disputed, second)) is None
    assert marks_of(get_frame(disputed, third)) == ()


def test_the_owner_revokes_reinstates_and_erases_in_a_browser(disputed, open_page):
    with serving(disputed) as address:
        page = open_page(f"{address}/join/{links.personal_token(disputed, Role.OWNER)}")
        page.get_by_role("link", name="Progress").click()
        expect(page.locator("main")).to_contain_text("9 of 9 (100%)")
        page.locator(".menu summary", has_text="People").click()
        page.get_by_role("link", name="Workers").click()
        row = page.get_by_role("row").filter(has_text="<b>Ada</b>")
        row.get_by_role("button", name="Revoke").click()
        row.get_by_role("button", name="Reinstate").click()
        expect(row).to_contain_text("qualified")
        row.get_by_role("link", name="Erase").click()
        expect(page.locator(".alert")).to_contain_text("owed 1.10 USD")
        page.get_by_role("button", name="Erase this worker").click()
        expect(page.locator("tr:target")).to_contain_text("withdrawn")
        expect(row).to_have_count(0)


def test_a_decision_keeps_the_instruction_and_overrules_no_other_expert(study):
    one, other = client_for(study, Role.EXPERT), client_for(study, Role.OWNER)
    unlisted = [{"instrument": "unlisted", "points": {}}]
    for name, marks in (("a", ()), ("b", (Mark("unlisted"),))):
        add_answers(study, "marks", [(20, Answer(name, marks))])
    one.put("/api/references/20", json={"instruction": "Hold still"}).raise_for_status()
    for _ in range(2):
        one.put("/api/disputes/20", json={"marks": []}).raise_for_status()
    assert other.put("/api/disputes/20", json={"marks": unlisted}).status_code == 409
    assert get_frame(study, 20).in_force == {"marks": (), "instruction": "Hold still"}


def test_an_expert_gets_a_frames_context_strip_if_it_has_one(study):
    client = client_for(study, Role.EXPERT)
    assert client.get("/api/frames/20/clip").status_code == 404
    with study.db.writing() as session:
        session.get(Item, 20).has_strip = True
    (strip := get_frame(study, 20).strip).parent.mkdir(exist_ok=True)
    strip.write_bytes(b"thirteen tiles")
    assert client.get("/api/frames/20/clip").content == b"thirteen tiles"
    assert "/api/frames/20/clip" in client.get("/staff/frames/20").text


def test_an_expert_edits_one_sentence_and_rejects_another_with_keys(tmp_path, open_page):
    with make_study(tmp_path / "study", frames=2, written_by='"workers"') as study:
        (worker := Worker(study)).sit()
        assignment = worker.claim()
        for shown in assignment["frames"]:
            worker.client.put(shown["url"], json={"instruction": "Cut"})
        worker.finish(assignment)
        with serving(study) as address:
            page = open_page(f"{address}/join/{links.personal_token(study, Role.EXPERT)}")
            page.goto(f"{address}/expert/sentences")
            check_accessible(page)
            page.keyboard.press("e")
            for keys in (" the cornea\n", "r"):
                with page.expect_navigation():
                    page.keyboard.type(keys)
        assert [(s.answer.value, s.doubt) for s in list_screened(study)] == [
            ("Cut the cornea", None)
        ]
