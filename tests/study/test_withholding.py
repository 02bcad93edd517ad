"""A picture that was cut with other privacy settings than those in force is shown to nobody."""

from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image

import trocar
from tests.support.archives import entry, make_archive, mark, take
from tests.support.protocols import set_settings
from tests.support.studies import Worker, clear, client_for, marks_of
from trocar import apply_protocol, export_dataset, study_status, write_report
from trocar.dataset import Mark
from trocar.errors import InputError
from trocar.study.enums import Clearance, Role
from trocar.study.media import videos
from trocar.study.media.frames import get_frame, list_frames
from trocar.video.context_strips import tiles_of
from trocar.workflows.datasets import read_dataset
from trocar.workflows.recutting import recut_frames

BOTTOM = [[0, 0.5, 1, 1]]
NEEDLE = {"id": "needle", "name": "Needle", "description": "Thin"}
TIP = {"id": "tip", "tip": True, "description": "Its end"}
SEEN = (Mark("needle", {"tip": (9, 9)}),)


def is_masked(path):
    """In the image, or in every tile of a strip."""
    image = Image.open(path).convert("L")
    tiles = tiles_of(image) if image.height > image.width else [image]
    return all(np.asarray(tile)[90:130].max() < 20 for tile in tiles)


@pytest.fixture
def study(tmp_path):
    """Open to workers, with context. Frames 1 to 3 are set aside, and 4 and 5 are work."""
    with make_archive(tmp_path) as opened:
        settings = {
            "instruments": [NEEDLE | {"keypoints": [TIP]}],
            "context.enabled": True,
            "qualification.empty_frames": 0,
            "rules.workers_per_frame": 3,
        }
        set_settings(opened.folder, settings)
        apply_protocol(opened.folder)
        expert = client_for(opened, Role.EXPERT)
        ids = take(expert, 15, 30, 45, 60, 75)
        clear(opened, list_frames(opened))
        for frame_id, use in zip(ids, ("training", "qualification", "gold"), strict=False):
            answer = {"marks": [asdict(*SEEN)], "use": use}
            expert.put(f"/api/references/{frame_id}", json=answer).raise_for_status()
        yield opened


def add_mask(study, masks=BOTTOM):
    set_settings(study.folder, {"privacy.masks": masks})
    return apply_protocol(study.folder)


def test_no_page_shows_it_until_it_is_cut_again(database, study):
    owner, worker = client_for(study, Role.OWNER), Worker(study)
    shown = worker.claim()["frames"][0]
    pictures = [
        *((worker.client, url) for url in (shown["url"], shown["clip_url"], "/training/1")),
        *((worker.client, f"/api/practice/1{part}") for part in ("", "/clip")),
        *((owner, f"/api/frames/4{part}") for part in ("", "/clip")),
    ]
    assert {client.get(url).status_code for client, url in pictures} == {200}

    assert "in force: 5." in add_mask(study).notices[0].text
    assert {client.get(url).status_code for client, url in pictures} == {404}
    assert 'href="/owner/jobs">Cut it again' in owner.get("/staff/frames/4").text
    assert (
        "Ask the study&#39;s owner" in client_for(study, Role.STUDENT).get("/staff/frames/4").text
    )
    assert not any(
        "/api/frames/" in owner.get(url).text
        for url in ("/staff", "/staff/clearing?show=cleared", "/expert/opinions")
    )
    assert owner.put("/api/references/4", json={"marks": []}).status_code == 404
    assert worker.claim() is None

    recut_frames(study.folder)
    frames = list_frames(study)
    assert len(frames) == 5
    assert all(is_masked(path) for path in study.folder.glob("[fc]*/*.jpg"))
    assert {(frame.clearance, bool(frame.strip)) for frame in frames} == {(Clearance.PENDING, True)}
    clear(study, frames)
    assert len(worker.claim()["frames"]) == 3


def test_no_result_shows_it_and_its_answers_still_count(study, tmp_path, cli):
    for marks in (SEEN, ()):
        Worker(study).sit(lambda frame, marks=marks: marks_of(frame) or marks)
    assert "data:image/jpeg" in write_report(study.folder).path.read_text()
    add_mask(study)
    report = write_report(study.folder)
    assert (report.figures.labels, "data:image/jpeg" in report.path.read_text()) == (4, False)
    refusal = cli("export", study.folder, "-o", tmp_path / "out", fails=True).stderr
    assert "Cut them again with `trocar sample STUDY`." in refusal
    with pytest.raises(InputError, match="privacy masks in force"):
        read_dataset(study.folder)

    expert = client_for(study, Role.EXPERT)
    (fresh,) = take(expert, 90)
    expert.put(f"/api/references/{fresh}", json={"marks": []}).raise_for_status()
    clear(study, [get_frame(study, fresh)])
    exported = export_dataset(study.folder, tmp_path / "out", include="unfinished")
    assert (exported.frames, exported.left_out) == (1, 5)
    assert "privacy masks in force: 3." in exported.card.read_text()
    assert [is_masked(record.image) for record in read_dataset(study.folder).records] == [True]


def test_a_gold_frame_that_was_answered_before_it_was_withheld_is_still_graded(study):
    assignment = (worker := Worker(study)).claim()
    worker.fill(assignment["frames"], lambda _: ())
    add_mask(study)
    assert not worker.finish(assignment).json()["passed"]


def test_what_was_painted_over_comes_back_from_the_video_when_the_mask_is_taken_away(study):
    add_mask(study)
    add_mask(study, [])
    recut_frames(study)
    clear(study, frames := list_frames(study))
    assert not any(is_masked(frame.image) for frame in frames)
    assert study_status(study.folder).warnings == []
    assert Worker(study).sit()["passed"]


def test_a_running_server_cuts_no_context_without_the_new_mask(study):
    staff = client_for(study, Role.STUDENT)
    add_mask(study)
    trocar.sample_frames(study.folder, per_phase=1)
    mark(staff, entry("excluded", 8, 9))
    take(staff, 5)
    assert all(is_masked(frame.strip) for frame in list_frames(study))


def test_a_frame_that_is_being_cut_as_a_mask_is_applied_is_withheld(study):
    video = videos.ProcedureVideo.open(study, 1)
    add_mask(study)
    late = video.add(5)
    assert client_for(study, Role.OWNER).get(f"/api/frames/{late.id}").status_code == 404
    recut_frames(study.folder)
    assert is_masked(get_frame(study, late.id).strip)


def test_a_crop_is_refused_once_frames_have_been_worked_on(study):
    set_settings(study.folder, {"privacy.crop": [0, 0, 0.5, 1]})
    with pytest.raises(InputError, match="3 frames with the old one have been worked on"):
        apply_protocol(study.folder)
    assert len(list_frames(study)) == 5


def test_the_server_starts_and_says_what_is_withheld(study, monkeypatch, caplog):
    add_mask(study)
    monkeypatch.setattr("trocar.web.server.run", lambda *_: None)
    trocar.serve(study.folder, port=0)
    assert "privacy masks in force: 5." in caplog.text
