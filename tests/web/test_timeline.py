import io
from fractions import Fraction

import pytest
from PIL import Image
from playwright.sync_api import expect

import trocar
from tests.support.archives import FRAMES, entry, make_archive, mark, take
from tests.support.pages import check_accessible, open_timeline, photograph, press, seek
from tests.support.protocols import set_settings
from tests.support.speech import tone, with_sound
from tests.support.studies import client_for, make_study
from tests.support.videos import index_in, picture, write_video
from trocar import add_videos, apply_protocol, import_transcript
from trocar.dataset import Cue
from trocar.formats.subtitles import as_webvtt
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.study.media.timeline import read_timelines
from trocar.study.opening import create_study
from trocar.study.people import links
from trocar.web.server import serving


def painted(page):
    """The index that is drawn into the picture which the browser shows."""
    copy = """video => {
        const canvas = new OffscreenCanvas(192, 144);
        canvas.getContext("2d").drawImage(video, 0, 0, 192, 144);
        return canvas.convertToBlob().then((blob) => blob.bytes()).then((bytes) => [...bytes]);
    }"""
    return index_in(Image.open(io.BytesIO(bytes(page.locator("video").evaluate(copy)))))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ntsc.mp4", {"rate": Fraction(30000, 1001)}),
        ("old.avi", {"codec": "mpeg4"}),
        (
            "uneven.mkv",
            {"stamps_ms": [700 + 40 * n + 900 * (n // 30) for n in range(FRAMES)]},
        ),
    ],
)
def test_the_frame_on_screen_is_the_frame_that_is_added(open_page, tmp_path, name, settings):
    video = write_video(tmp_path / name, [picture(n) for n in range(FRAMES)], **settings)
    with create_study(tmp_path / "study", "cataract") as study, serving(study) as address:
        add_videos(study.folder, [video])
        page = open_page(f"{address}/join/{links.personal_token(study, Role.STUDENT)}")
        open_timeline(page, video.stem)
        press(page, "End", "ArrowLeft", "ArrowLeft")
        expect(page.locator("#clock")).to_contain_text("frame 97")
        assert painted(page) == 97
        press(page, "a")
        expect(page.locator("#saved")).to_contain_text("Frame 97 is in the study")

        press(page, "Home", "ArrowUp", " ")
        page.wait_for_function("() => document.querySelector('video').currentTime > 0.5")
        press(page, "a")
        expect(page.locator("[data-lane=frames] span")).to_have_count(2)
        last, played = list_frames(study)
        for frame, index in ((last, 97), (played, painted(page))):
            assert index_in(Image.open(frame.image)) == frame.source_index == index


def test_keys_mark_move_and_undo_and_nothing_is_lost_offline(open_page, tmp_path):
    with make_archive(tmp_path) as study, serving(study) as address:
        page = open_page(f"{address}/join/{links.personal_token(study, Role.STUDENT)}")
        open_timeline(page, "case")
        press(page, "1")
        seek(page, 3)
        press(page, "3", "ArrowRight", "3", "ArrowRight", "4", "z")
        press(page, "i", "Shift+ArrowRight", "i")
        page.keyboard.type("Tear 1 <b>flap</b>\n")
        expect(page.locator("#saved")).to_have_text("Saved.")
        expect(page.locator("#caption")).to_have_text("Tear 1 <b>flap</b>")

        page.context.set_offline(True)
        press(page, "x", "ArrowLeft", "x")
        expect(page.locator("#saved")).to_contain_text("Not saved yet")
        page.context.set_offline(False)
        expect(page.locator("#saved")).to_have_text("Saved.", timeout=15_000)
        marked = mark(client_for(study, Role.STUDENT))
        assert [each.pop("approval") for each in marked].count("draft") == 1
        assert marked == [
            entry("phase", 0, text="side incision"),
            entry("phase", 3.1, text="capsulorhexis"),
            entry("instruction", 3.2, 4.3, "Tear 1 <b>flap</b>"),
            entry("excluded", 4.1, 4.3),
        ]


@pytest.fixture
def archive(tmp_path):
    with make_archive(tmp_path) as study:
        yield study


@pytest.fixture
def timeline(archive, open_page):
    with serving(archive) as address:
        page = open_page(f"{address}/join/{links.personal_token(archive, Role.EXPERT)}")
        open_timeline(page, "case")
        yield page


def kinds_marked(study):
    return [each["kind"] for each in mark(client_for(study, Role.STUDENT))]


def test_undo_takes_back_a_frame_and_an_exclusion_goes_only_when_confirmed(archive, timeline):
    page = timeline
    seek(page, 2)
    press(page, "x", "Shift+ArrowRight", "x")
    page.wait_for_function("() => document.querySelector('#renewing').hidden")
    expect(page.locator("#saved")).to_have_text("Saved.")
    press(page, "ArrowLeft")
    expect(page.locator("#clock")).to_contain_text("frame 29")
    assert painted(page) == 0  # It is black.
    seek(page, 5)
    press(page, "a")
    expect(page.locator("#saved")).to_contain_text("Frame 50 is in the study")
    press(page, "z")
    expect(page.locator("#saved")).to_contain_text("out of the study again")
    assert (list_frames(archive), kinds_marked(archive)) == ([], ["excluded"])

    remove = page.get_by_role("button", name="Remove 0:02.0")
    page.once("dialog", lambda dialog: dialog.dismiss())
    remove.click()
    assert kinds_marked(archive) == ["excluded"]
    page.once("dialog", lambda dialog: dialog.accept())
    remove.click()
    expect(page.locator("#saved")).to_have_text("Saved.")
    assert kinds_marked(archive) == []


def test_letters_go_to_an_open_sentence_which_can_be_edited_and_says_if_it_has_no_frame(
    archive, timeline
):
    page = timeline
    press(page, "i", "Shift+ArrowRight", "i")
    page.keyboard.type("Fix ")
    page.locator("#track").click()
    page.keyboard.type("a 2 mm axis\n")
    expect(page.locator("#problem")).to_contain_text("no frame yet")
    expect(page.locator("#entries li")).to_contain_text(["Fix a 2 mm axisno frame"])
    page.get_by_role("button", name="Edit 0:00").click()
    photograph(page, "timeline-editing")
    page.locator("#sentence").fill("Fix the axis")
    press(page, "Enter")
    expect(page.locator("#saved")).to_have_text("Saved.")
    assert [each["text"] for each in mark(client_for(archive, Role.STUDENT))] == ["Fix the axis"]
    assert list_frames(archive) == []


def test_an_exclusion_that_closes_the_study_says_so(archive, timeline):
    needle = {"id": "needle", "name": "Needle", "description": "Thin"}
    settings = {"qualification.empty_frames": 0, "clearing.required": False}
    set_settings(
        archive.folder,
        {"instruments": [needle | {"keypoints": [{"id": "tip", "description": "End"}]}]} | settings,
    )
    apply_protocol(archive.folder)
    expert, marks = (
        client_for(archive, Role.EXPERT),
        [{"instrument": "needle", "points": {"tip": [9, 9]}}],
    )
    for frame_id, use in zip(
        take(expert, 5, 50, 60), ("gold", "training", "qualification"), strict=True
    ):
        expert.put(
            f"/api/references/{frame_id}", json={"marks": marks, "use": use}
        ).raise_for_status()
    timeline.reload()
    expect(timeline.locator("[data-lane=frames] span")).to_have_count(3)
    press(timeline, "x", "Shift+ArrowRight", "x")
    expect(timeline.locator("#problem")).to_contain_text(
        "closed to new workers. It needs a gold frame"
    )


def test_an_expert_approves_narration_by_keyboard_and_can_take_a_rejection_back(
    archive, timeline, tmp_path
):
    take(client_for(archive, Role.STUDENT), 5)
    (path := tmp_path / "case.vtt").write_text(
        as_webvtt([Cue(0, 1, "For Mr Smith"), Cue(1, 2, "Go in")])
    )
    import_transcript(archive, path)
    page = timeline
    page.reload()
    page.get_by_role("link", name="Instructions (2)").click()
    expect(page.locator(".count")).to_be_attached()
    photograph(page, "instruction")
    press(page, "e")
    page.locator("#text").fill("Inject")
    for key in ("Enter", "r", "z", "a"):
        with page.expect_navigation():
            press(page, key)
    expect(page.get_by_role("heading")).to_have_text("No instruction waits")
    [marked] = read_timelines(archive).values()
    assert [cue.text for cue in marked.instructions] == ["Inject", "Go in"]


def test_the_queue_plays_a_drafts_stretch_with_its_sound(tmp_path, open_page):
    silent = write_video(tmp_path / "silent.mp4", [picture(at) for at in range(50)], rate=10)
    with make_study(tmp_path / "narrated") as study, serving(study) as address:
        trocar.add_videos(study, with_sound(silent, tmp_path / "case.mp4", {0: tone(5)}))
        (cues := tmp_path / "case.vtt").write_text("WEBVTT\n\n00:02.000 --> 00:03.000\nHold it.")
        trocar.import_transcript(study, cues)
        page = open_page(f"{address}/join/{links.personal_token(study, Role.EXPERT, 'staff')}")
        page.goto(f"{address}/expert/instructions")
        for _ in range(2):
            page.keyboard.press("p")
            expect(page.locator("#play")).to_have_attribute("aria-pressed", "true")
            expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")
            expect(page.locator("audio")).to_have_js_property("currentTime", 1)
            assert 2 < page.locator("video").evaluate("video => video.currentTime") < 4
        photograph(page, "instruction-stretch")
        check_accessible(page)
