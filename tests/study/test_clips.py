"""The rules of what may be shown hold for clips as they do for frames."""

import numpy as np
import pytest

import trocar
from tests.support.archives import TIMELINE, entry, mark, take
from tests.support.clips import add_clip, images_in, indices_in, init_clip_study, numbered_video
from tests.support.protocols import set_settings
from tests.support.studies import clear, client_for
from trocar.errors import NotAllowedError
from trocar.study.enums import Clearance, Role
from trocar.study.media import sampled_clips
from trocar.study.media.frames import get_frame, list_frames
from trocar.study.media.videos import ProcedureVideo
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.protocol.applying import apply_protocol_file
from trocar.study.review.references import save_reference
from trocar.video.clips import Cut
from trocar.web.staff import cutting
from trocar.workflows.clips import cut_clips

LOWER_RIGHT = [0.5, 0.5, 1, 1]


@pytest.fixture
def study(tmp_path, monkeypatch):
    """With 10 s of video at 10 frames a second. Its jobs are done on the spot."""
    video = numbered_video(tmp_path / "case.mp4", range(100), rate=10, options={"g": "250"})
    trocar.add_videos(init_clip_study(tmp_path / "study"), [video])
    monkeypatch.setattr(cutting, "start_job", lambda study, *_, clips: cut_clips(study, clips))
    with open_study(tmp_path / "study") as opened:
        yield opened


@pytest.fixture
def staff(study):
    return client_for(study, Role.STUDENT)


def cut(study, first, end):
    video = ProcedureVideo.open(study, 1)
    return sampled_clips.add_clip(video, Cut.of(video.recording, range(first, end)))


def clearances(study):
    return [clip.clearance for clip in sampled_clips.clips_of(study, 1)]


def on_disk(folder):
    return sorted(indices_in(path) for path in folder.glob("video-clips/*"))


def is_masked(video):
    return all(np.asarray(image)[80:, -40:].max() < 24 for image in images_in(video))


def set_privacy(study, **privacy):
    set_settings(study.folder, {f"privacy.{key}": value for key, value in privacy.items()})
    apply_protocol_file(study)


def test_a_clip_may_start_and_end_just_beside_what_is_excluded(study, staff):
    mark(staff, entry("excluded", 0, 2), entry("excluded", 3, 4))
    assert indices_in(cut(study, 20, 30).video) == [*range(20, 30)]
    for first, end in (19, 30), (20, 31), (25, 50):
        with pytest.raises(NotAllowedError, match="never shown"):
            cut(study, first, end)


@pytest.mark.parametrize("frame", [20, 29])
def test_excluding_one_of_its_frames_deletes_a_clip_until_that_is_taken_back(study, staff, frame):
    clear(study, [clip := cut(study, 20, 30), cut(study, 30, 32)])
    mark(staff, excluded := entry("excluded", frame / 10, (frame + 1) / 10))
    assert clearances(study) == [Clearance.EXCLUDED, Clearance.CLEARED]
    assert on_disk(study.folder) == [[30, 31]]
    assert not clip.image.exists()
    assert "video is deleted" in staff.get(f"/api/frames/{clip.id}").text
    mark(staff, remove=[excluded])
    assert clearances(study) == [Clearance.PENDING, Clearance.CLEARED]
    assert on_disk(study.folder) == [[*range(20, 30)], [30, 31]]


def test_no_clip_shows_a_refused_frame_or_the_second_around_it(study, staff):
    near, _ = cut(study, 20, 42), cut(study, 60, 62)
    clear(study, [frame := get_frame(study, *take(staff, 50))], cleared=False)
    assert on_disk(study.folder) == [[60, 61]]
    clear(study, [near])
    assert clearances(study) == [Clearance.EXCLUDED, Clearance.PENDING]
    clear(study, [get_frame(study, frame.id)])
    assert clearances(study) == [Clearance.PENDING, Clearance.PENDING]
    assert len(on_disk(study.folder)) == 2


def test_a_refused_clip_is_hidden_whole_until_its_fault_is_excluded(study, staff):
    refused, *_ = cut(study, 20, 40), cut(study, 35, 45), cut(study, 40, 42)
    clear(study, [refused], cleared=False)
    assert clearances(study) == [Clearance.REFUSED, Clearance.EXCLUDED, Clearance.PENDING]
    assert refused.video.exists()
    with pytest.raises(NotAllowedError, match="has been refused"):
        cut(study, 30, 33)
    mark(staff, entry("excluded", 2.5, 3))
    cut(study, 30, 33)
    assert on_disk(study.folder) == [[30, 31, 32], [*range(35, 45)], [40, 41]]


def test_new_masks_take_a_clip_off_the_disk_until_it_is_cut_again(study, tmp_path):
    clear(study, [clip := cut(study, 20, 25)])
    save_reference(study, links.expert_called(study, "ada"), clip.id, {"comment": "Calm."}, None)
    set_privacy(study, masks=[LOWER_RIGHT], crop=[0, 0, 0.9, 1])
    trocar.backup(study, tmp_path / "copy")
    assert (list_frames(study), on_disk(study.folder), on_disk(tmp_path / "copy")) == ([], [], [])
    assert not clip.image.exists()
    cut_clips(study, [clip.id])
    again = get_frame(study, clip.id)
    assert is_masked(again.video)
    assert (again.clearance, again.in_force) == (Clearance.PENDING, {"comment": "Calm."})


def test_a_clip_is_not_stored_if_more_was_hidden_while_it_was_cut(study):
    video = ProcedureVideo.open(study, 1)
    set_privacy(study, masks=[LOWER_RIGHT])
    sampled_clips.add_clip(video, Cut.of(video.recording, range(5)))
    assert (list_frames(study), on_disk(study.folder)) == ([], [])


def test_an_imported_clip_is_painted_over_since_the_study_has_its_only_copy(study):
    set_privacy(study, crop=[0.25, 0, 1, 1])
    clip = add_clip(study, cleared=True)
    set_privacy(study, masks=[LOWER_RIGHT])
    painted = get_frame(study, clip.id)
    assert [*(study.folder / "video-clips").iterdir()] == [painted.video]
    assert [*(study.folder / "frames").iterdir()] == [painted.image]
    assert (painted.size, painted.clearance) == ((144, 144), Clearance.CLEARED)
    for pixels in map(np.asarray, images_in(painted.video)):
        assert pixels[72:, 48:].max() < 40 < pixels[72:, :40].mean()


@pytest.mark.usefixtures("database")
def test_staff_mark_a_clip_once_and_can_take_it_back(study, staff):
    def add(first, last):
        return staff.post("/api/procedures/1/clips", json={"first": first, "last": last})

    mark(staff, entry("phase", 1, text=study.protocol.phases[0]))
    (clip_id,) = {add(20, 24).json(), add(20, 24).json()}
    assert on_disk(study.folder) == [[*range(20, 25)]]
    assert get_frame(study, clip_id).phase == study.protocol.phases[0]
    shown = staff.patch(TIMELINE, json={}).json()
    assert shown["clips"] == [{"id": clip_id, "start_s": 2, "end_s": 2.5, "state": "ready"}]
    assert shown["frames_s"] == []
    assert {add(*ends).status_code for ends in ((5, 5), (-1, 5), (90, 100))} == {422}
    staff.delete(f"/api/frames/{clip_id}").raise_for_status()
    assert (list_frames(study), on_disk(study.folder)) == ([], [])
