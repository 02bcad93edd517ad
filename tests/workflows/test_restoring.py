import shutil

import numpy as np
import pytest
from PIL import Image

import trocar
from tests.support.studies import edit_protocol
from tests.support.videos import HEIGHT, WIDTH, picture, write_video
from tests.workflows.test_sampling import stored, switch_on_context
from trocar.study.enums import Clearance
from trocar.study.media import clearing
from trocar.study.media.clearing import Decision
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.review.references import save_reference
from trocar.video.context_strips import tiles_of
from trocar.video.tags import Orientation
from trocar.workflows.recutting import recut_frames, restore_frames

ACCIDENTS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:2000]),
}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(
        tmp_path_factory.mktemp("videos") / "op.mp4",
        [picture(n) for n in range(30)],
        setup=lambda stream: stream.set_display_rotation(0, hflip=True),
    )


@pytest.fixture
def folder(tmp_path):
    switch_on_context(folder := trocar.init_study(tmp_path / "study"))
    return folder


def clear_all(folder):
    frames = stored(folder)
    with open_study(folder) as study:
        expert = links.expert_called(study, "staff")
        clearing.rule(study, expert, [Decision(f.id, f.edition, True) for f in frames])
    return stored(folder)


def files(folder):
    return {p: p.read_bytes() for name in ("frames", "clips") for p in (folder / name).iterdir()}


def pixels(image):
    return np.asarray(image if isinstance(image, Image.Image) else Image.open(image), int)


@pytest.mark.parametrize("accident", ACCIDENTS.values(), ids=ACCIDENTS)
def test_lost_frames_and_strips_come_back_as_they_were_and_stay_cleared(folder, video, accident):
    trocar.sample_frames(folder, [video], per_phase=2)
    frames, before = clear_all(folder), files(folder)
    assert {frame.clearance for frame in frames} == {Clearance.CLEARED}
    accident(frames[0].image), accident(frames[1].strip)
    trocar.sample_frames(folder, [video], per_phase=2)
    assert files(folder) == before
    accident(frames[1].image), accident(frames[1].strip)
    with open_study(folder) as study:
        assert restore_frames(study) == []
    assert (files(folder), stored(folder)) == (before, frames)


def test_a_frame_whose_video_has_moved_is_reported(folder, video, tmp_path):
    (frame,) = trocar.sample_frames(folder, [copy := shutil.copy(video, tmp_path)], per_phase=1)
    frame.path.unlink(), shutil.move(copy, tmp_path / "moved.mp4")
    with open_study(folder) as study:
        assert ["no longer at" in str(error) for error in restore_frames(study)] == [True]


@pytest.mark.parametrize("accident", ACCIDENTS.values(), ids=ACCIDENTS)
def test_importing_an_image_again_brings_its_file_back(folder, tmp_path, accident):
    Image.fromarray(picture(7)).save(image := tmp_path / "still.png")
    edit_protocol(folder, masks="[[0, 0.5, 1, 1]]")
    trocar.import_frames(folder, image, approved=True)
    (frame,) = stored(folder)
    before = frame.image.read_bytes()
    accident(frame.image)
    trocar.import_frames(folder, image)
    assert (stored(folder), frame.image.read_bytes()) == ([frame], before)


def test_a_frame_that_was_stored_upside_down_stays_so_under_its_marks(folder, video, monkeypatch):
    edit_protocol(folder, masks="[[0, 0, 0.25, 0.25]]")
    with monkeypatch.context() as earlier:
        earlier.setattr(Orientation, "of", lambda *_: Orientation(False, True, True))
        trocar.sample_frames(folder, [video], per_phase=1)
    with open_study(folder) as study:
        save_reference(study, links.expert_called(study, "staff"), 1, {"marks": ()}, None)
    (frame,) = clear_all(folder)
    expected = pixels(frame.image)
    expected[-HEIGHT // 4 :, : WIDTH // 4] = 0  # Where the mask lies in a player.
    frame.image.unlink(), frame.strip.unlink()
    recut_frames(folder)
    (back,) = stored(folder)
    assert (back.placement, back.clearance) == (frame.placement, Clearance.CLEARED)
    for image in (back.image, tiles_of(Image.open(back.strip))[6]):
        assert np.abs(pixels(image) - expected).mean() < 4
    edit_protocol(folder, masks="[]")
    recut_frames(folder)
    (back,) = stored(folder)
    assert back.references == frame.references
    assert np.abs(pixels(back.image) - picture(frame.source_index)[::-1, ::-1]).mean() < 8
