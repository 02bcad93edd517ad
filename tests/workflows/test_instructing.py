"""A run with heads, from its labels to a video's files. Its scenes are coloured squares."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.support.reports import Report
from tests.support.runs import scene, write_backbone, write_recipe, write_scenes
from tests.support.videos import write_video
from tests.web.conftest import browser, open_page  # noqa: F401
from trocar.errors import InputError
from trocar.formats.images import read_image
from trocar.formats.instructions import Detection, Instruction
from trocar.formats.run import RunFolder
from trocar.models.instruct.trained_run import TrainedRun
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.report.player import write_player
from trocar.workflows import playable
from trocar.workflows.instructing import write_instructions
from trocar.workflows.models import evaluate, train
from trocar.workflows.sampling import sample_frames
from trocar.workflows.studies import init_study

STORED = Path(__file__).parents[1] / "fixtures"
STRANGE = np.random.default_rng(0).normal((40, 220, 40), 12, (64, 64, 3)).astype(np.uint8)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    backbone = write_backbone(folder / "backbone")
    return write_recipe(folder / "tiny.toml", backbone, grid=4, batch=12, epochs=25, dropout=0)


@pytest.fixture(scope="module")
def run(tmp_path_factory, scenes, recipe):
    folder = tmp_path_factory.mktemp("run")
    train(scenes / "captions.json", folder, recipe=recipe, labels=scenes / "labels")
    return folder


@pytest.fixture(scope="module")
def film(tmp_path_factory, run):
    """Twelve seconds: the hook, with a lapse in its third, then the clipper, then a stranger."""
    hook, clipper = scene("washing", "hook", (16, 48)), scene("clipping", "clipper", (48, 16))
    seconds = [hook, hook, clipper, hook, hook, hook, *[clipper] * 4, STRANGE, STRANGE]
    folder = tmp_path_factory.mktemp("film")
    video = write_video(folder / "case #1.mp4", np.repeat(seconds, 5, axis=0), rate=5)
    return folder, write_instructions(run, [video], output=folder / "out")


def save(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


@pytest.mark.slow
def test_the_heads_are_scored_beside_the_baselines(run):
    done = evaluate(run, metrics=["cider"])
    model = done.labels["model"]
    assert model["phase_accuracy"] == 1
    assert model["instrument_accuracy"] > 0.9 > done.labels["most_frequent"]["instrument_accuracy"]
    assert model["tip_error_px"] < done.labels["nearest_image"]["tip_error_px"]
    assert "Labels of test images" in Report(done.report).text


def test_a_moved_caption_file_keeps_the_labels_of_training(run, scenes, tmp_path):
    moved = shutil.copytree(scenes, tmp_path / "moved")
    done = evaluate(run, metrics="cider", dataset=moved / "captions.json")
    assert (done.dataset, done.labels["model"]["phase_accuracy"]) == (None, 1)


def test_an_image_gets_its_phase_and_tips_and_they_are_drawn(run, tmp_path):
    image = save(tmp_path / "a.png", scene("washing", "hook", (16, 48)))
    (found,) = write_instructions(run, [image], output=tmp_path)
    assert (found.instruction, found.phase) == ("go on washing with hook", "washing")
    (seen,) = found.instruments
    assert seen.instrument == "hook"
    assert math.dist(seen.tip_xy, (16, 48)) < 12
    drawn = read_image(tmp_path / "a.instructions.jpg")
    assert drawn.height > drawn.width  # The words are in a band below.


def test_the_heads_train_with_no_sentences(scenes, recipe, tmp_path):
    done = train(scenes, tmp_path / "run", recipe=recipe)
    assert done.scores == {}
    assert done.labels["model"]["instrument_accuracy"] > 0.9
    image = save(tmp_path / "a.png", scene("clipping"))
    (found,) = write_instructions(tmp_path / "run", [image])
    assert (found.instruction, found.phase, found.instruments) == (None, "clipping", ())


def test_it_abstains_on_a_strange_picture_unless_told_not_to(run, tmp_path):
    image = save(tmp_path / "strange.png", STRANGE)
    assert write_instructions(run, [image]) == [Instruction(image, None, 0, abstained=True)]
    assert write_instructions(run, [image], abstain=False)[0].instruction


def test_a_videos_instructions_pass_over_a_lapse_and_stop_at_a_stranger(film):
    folder, moments = film
    assert [moment.time_s for moment in moments] == list(range(12))
    assert [moment.abstained for moment in moments] == [False] * 10 + [True] * 2
    cues = json.loads((folder / "out/case #1.instructions.json").read_text())["cues"]
    assert [tuple(cue.values()) for cue in cues] == [
        (0, 6, "go on washing with hook"),
        (6, 10, "go on clipping with clipper"),
    ]
    subtitles = (folder / "out/case #1.instructions.vtt").read_text()
    assert subtitles.startswith(f"WEBVTT\n\nNOTE {NOT_A_MEDICAL_DEVICE}\n\n")
    assert "00:00:06.000 --> 00:00:10.000\ngo on clipping with clipper" in subtitles


def test_a_videos_table_has_each_second(film):
    table = pd.read_csv(film[0] / "out/case #1.instructions.csv").set_index("time_s")
    assert list(table.index) == list(range(12))
    assert list(table.loc[7, ["phase", "instrument"]]) == ["clipping", "clipper"]
    assert math.dist(table.loc[7, ["tip_x", "tip_y"]], (48, 16)) < 12
    assert table.loc[11, "abstained"]


def test_the_page_plays_the_video_with_its_instructions(film, open_page):  # noqa: F811
    folder, moments = film
    page = open_page((folder / "out/case #1.instructions.html").as_uri())
    page.wait_for_function("() => document.querySelector('video').duration === 12")
    page.get_by_role("button", name="clipping").click()
    assert page.inner_text("#instruction") == "go on clipping with clipper"
    assert page.inner_text("#tips") == "clipper"
    assert "not a medical device" in page.inner_text("header")

    text = "</script><img src=x onerror=alert(1)>"
    marked_up = replace(moments[0], instruction=text, instruments=(Detection(text, (1, 1)),))
    path = write_player(folder / "b.html", folder / "gone.mp4", [marked_up], (64, 64), 1, text)
    page.goto(path.as_uri())
    page.wait_for_selector("#missing")
    assert page.inner_text("#instruction") == text
    assert page.locator("img").count() == 0


def test_a_videos_files_name_their_run_and_another_run_leaves_them_alone(film, run):
    folder = film[0] / "out"
    before = {path: path.read_bytes() for path in folder.iterdir()}
    name = f"{run.name} ({RunFolder(run).identity()})"
    for suffix in ("vtt", "json", "csv", "html"):
        assert name in (folder / f"case #1.instructions.{suffix}").read_text()
    with pytest.raises(InputError, match="another study or run"):
        write_instructions(STORED / "run-1", film[0] / "case #1.mp4", output=folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_run_replaces_its_own_files_and_never_the_users(run, tmp_path):
    image = save(tmp_path / "a.png", STRANGE)
    for abstain in (True, False):
        write_instructions(run, str(image), output=tmp_path, abstain=abstain)
    (drawn := tmp_path / "a.instructions.jpg").write_text("mine")
    with pytest.raises(InputError, match="has been changed"):
        write_instructions(run, image, output=tmp_path)
    assert drawn.read_text() == "mine"


def test_a_damaged_file_is_named_and_the_rest_are_described(run, tmp_path, caplog):
    whole = save(tmp_path / "b.jpg", scene("washing"))
    (tmp_path / "a.jpg").write_bytes(whole.read_bytes()[:700])
    (tmp_path / "c.mp4").write_bytes(b"not a video")
    assert [each.source for each in write_instructions(run, tmp_path)] == [whole]
    assert all(part in caplog.text for part in ("a.jpg", "c.mp4", "2 of 3 files"))
    with pytest.raises(InputError, match=r"a\.jpg can't be read"):
        write_instructions(run, tmp_path / "a.jpg")


def test_two_sources_never_share_an_output(run, tmp_path):
    images = [save(tmp_path / name, STRANGE) for name in ("a.png", "A.jpg")]
    with pytest.raises(InputError, match="a folder of its own"):
        write_instructions(run, images, output=tmp_path / "out")


def test_sampling_prefers_what_the_model_is_least_sure_of(run, tmp_path):
    pictures = [scene("washing", "hook", (8 + 4 * n, 32), seed=n) for n in range(10)]
    pictures[3], pictures[8] = STRANGE, STRANGE[::-1].copy()
    video, study = write_video(tmp_path / "a.mp4", pictures, rate=2), init_study(tmp_path / "study")
    unfiltered = {"max_motion": math.inf, "min_sharpness": 0, "min_change": 0}
    for _ in range(2):
        frames = sample_frames(study, [video], per_phase=2, uncertain=run, **unfiltered)
        assert [frame.index for frame in frames] == [3, 8]
    assert len(list(study.glob("frames/**/*.jpg"))) == 2


@pytest.mark.parametrize("stored", sorted(STORED.glob("run-*")), ids=lambda path: path.name)
def test_a_run_of_each_stored_format_still_opens_and_answers_the_same(stored, tmp_path):
    run = shutil.copytree(stored, tmp_path / "run")
    expected = json.loads((stored / "expected.json").read_text())
    moments = write_instructions(run, [run / "phantom.mp4"], every_s=0.25, output=tmp_path)
    found = json.loads((tmp_path / "phantom.instructions.json").read_text())
    assert found["cues"] == expected["cues"]
    for ours, theirs in zip(found["moments"], expected["moments"], strict=True):
        assert ours["phase"] == theirs["phase"]
        assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=0.05)
        for seen, then in zip(ours["instruments"], theirs["instruments"], strict=True):
            assert seen["instrument"] == then["instrument"]
            assert seen["tip_xy"] == pytest.approx(then["tip_xy"], abs=2)
    assert moments[0].instruction
    folder = TrainedRun(run).folder
    assert folder.read_data().split("train")
    assert folder.read_history()
    assert folder.read_evaluations()


@pytest.mark.parametrize("header", ['{"format": 99}', '{"format": 1, "kind": "unheard of"}'])
def test_a_run_from_a_newer_trocar_is_refused(tmp_path, header):
    (tmp_path / "run.json").write_text(header)
    with pytest.raises(InputError, match="newer Trocar"):
        RunFolder(tmp_path).read_setup()


def test_an_interrupted_copy_for_the_page_leaves_no_half_file(tmp_path, monkeypatch):
    def interrupted(_, path):
        path.write_bytes(b"half")
        yield 0
        raise KeyboardInterrupt

    monkeypatch.setattr(playable, "write_silent_copy", interrupted)
    with pytest.raises(KeyboardInterrupt):
        playable.write_playable(range(2), tmp_path / "copy.mp4")
    assert list(tmp_path.iterdir()) == []
