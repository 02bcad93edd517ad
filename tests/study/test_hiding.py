"""What is hidden is in no file of the study, no backup, no export and no model."""

import io
import json
from collections import deque

import av
import numpy as np
import pytest
from PIL import Image

import trocar
from tests.support.archives import FRAMES, RATE, entry, make_archive, mark, switch_context_on, take
from tests.support.protocols import set_settings
from tests.support.studies import clear, client_for
from tests.support.videos import add_crop_tag, index_in, picture, write_video
from trocar.errors import InputError
from trocar.protocol.sections import Privacy
from trocar.study.enums import Clearance, Role
from trocar.study.media.frames import get_frame, list_frames
from trocar.study.opening import open_study
from trocar.video.context_strips import tiles_of
from trocar.video.proxy import write_silent_copy
from trocar.video.reader import Video
from trocar.video.recording import Recording, RecordingReader
from trocar.workflows.datasets import read_dataset
from trocar.workflows.recutting import recut_frames

TOP_LEFT, BOTTOM_RIGHT = [0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]


def black_corners(image):
    """Of the picture's quarters, with a margin for JPEG's ringing."""
    grey = np.asarray((image if isinstance(image, Image.Image) else Image.open(image)).convert("L"))
    rows, columns = (side // 2 - 8 for side in grey.shape)
    corners = {"top left": grey[:rows, :columns], "bottom right": grey[-rows:, -columns:]}
    return {name for name, pixels in corners.items() if pixels.max() < 20}


def decoded(content):
    with av.open(io.BytesIO(content)) as file:
        return [(float(frame.time), frame.to_image()) for frame in file.decode(video=0)]


def pictures_in(folder):
    for path in folder.rglob("*.jpg"):
        yield from tiles_of(Image.open(path)) if path.parent.name == "clips" else [Image.open(path)]
    for path in folder.rglob("*.mp4"):
        yield from (image for _, image in decoded(path.read_bytes()))


def refer(study, *frame_ids):
    for frame_id in frame_ids:
        client_for(study, Role.EXPERT).put(f"/api/references/{frame_id}", json={"marks": []})


@pytest.fixture
def study(tmp_path):
    with make_archive(tmp_path) as opened:
        switch_context_on(opened.folder)
        trocar.apply_protocol(opened.folder)
        yield opened


def test_only_cleared_frames_are_exported_or_learnt_and_the_rest_are_counted(
    study, tmp_path, caplog
):
    refer(study, *take(client_for(study, Role.STUDENT), 10, 40, 70))
    for leave in (
        lambda: trocar.export_dataset(study, tmp_path / "out"),
        lambda: read_dataset(study),
    ):
        with pytest.raises(
            InputError, match="All 3 labelled frames are left out until they are cleared"
        ):
            leave()
    clear(study, list_frames(study)[:1])
    exported = trocar.export_dataset(study, tmp_path / "out")
    assert [index_in(image) for image in pictures_in(tmp_path / "out")] == [10]
    assert "until they are cleared: 2." in exported.card.read_text()
    assert [record.index for record in read_dataset(study).records] == [10]
    assert "until they are cleared: 2." in caplog.text


@pytest.mark.slow
def test_imported_images_get_the_masks_whether_they_come_before_or_after(study, tmp_path, cli):
    for name, index in (("before", 1), ("after", 2)):
        Image.fromarray(picture(0, pan_px=300 * index)).save(tmp_path / f"{name}.png")
    cli("import", study.folder, tmp_path / "before.png", "--approved")
    set_settings(study.folder, {"privacy.masks": [TOP_LEFT], "privacy.crop": [0, 0, 1, 0.5]})
    trocar.import_frames(study.folder, tmp_path / "after.png")
    frames = list_frames(study)
    assert [(frame.clearance, frame.size) for frame in frames] == [
        (Clearance.CLEARED, (192, 144)),
        (Clearance.PENDING, (192, 144)),
    ]
    assert [len(black_corners(path)) for path in study.folder.glob("frames/*")] == [2, 2]

    set_settings(study.folder, {"privacy.masks": [], "privacy.crop": [0, 0, 1, 1]})
    assert trocar.import_frames(study.folder, tmp_path / "before.png").new_frames == 0
    assert black_corners(list_frames(study)[0].image) == set()


def test_a_procedure_can_have_its_own_masks(tmp_path):
    folder = trocar.init_study(tmp_path / "study")
    videos = [
        write_video(tmp_path / f"{name}.mp4", [picture(n, pan_px=500 * at) for n in range(9)])
        for at, name in enumerate(("OR1-a", "OR2-Smith"))
    ]
    own = [{"names": ["or2-s*"], "masks": [BOTTOM_RIGHT]}, {"names": ["mistyped"], "masks": []}]
    set_settings(
        folder, {"privacy.masks": [TOP_LEFT], "privacy.procedures": own, "clearing.required": False}
    )
    sampled = trocar.sample_frames(folder, videos, per_phase=1)
    assert [black_corners(frame.path) for frame in sampled] == [{"top left"}, {"bottom right"}]
    assert "no procedure is called mistyped" in trocar.study_status(folder).warnings[0].text

    set_settings(folder, {"privacy.procedures.0.masks": [TOP_LEFT, BOTTOM_RIGHT]})
    with open_study(folder) as study:
        assert [frame.procedure for frame in list_frames(study)] == ["OR1-a"]
        assert len(study.protocol.privacy.of_any_video.masks) == 2
        refer(study, 1)
    assert "or2-s" not in trocar.export_dataset(folder, tmp_path / "out").card.read_text()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_mask_covers_what_it_covers_in_a_player(tmp_path, degrees, mirrored):
    stored = (
        np.random.default_rng(0).integers(60, 255, (18, 24, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    )
    path = write_video(
        tmp_path / "tagged.mov",
        [stored],
        setup=lambda s: s.set_display_rotation(degrees, hflip=mirrored),
    )
    add_crop_tag(path, left=32, top=16, right=0, bottom=8)
    seen = np.rot90(stored[16:-8, 32:], degrees // 90)[:, :: -1 if mirrored else 1].copy()
    seen[: seen.shape[0] // 2, : seen.shape[1] // 2] = 0
    with RecordingReader(Recording([Video(path)], Privacy(masks=[TOP_LEFT])), [0]) as reader:
        found, preview = reader.picture(0), reader.preview(0, 640)
    for pixels in (np.asarray(found.image), preview):
        assert np.abs(pixels.astype(int) - seen).mean() < 8
    x, y = np.reshape(found.to_source, (2, 3)) @ (100, 100, 1)
    assert np.abs(stored[int(y), int(x)].astype(int) - seen[100, 100]).max() < 30


def test_a_refused_moment_is_in_no_neighbours_context(study):
    student = client_for(study, Role.STUDENT)
    near, refused, far = take(student, 35, 50, 62)
    clear(study, list_frames(study))
    clear(study, [get_frame(study, refused)], cleared=False)
    (later,) = take(student, 45)

    def indices(frame_id):
        return {index_in(tile) for tile in tiles_of(Image.open(get_frame(study, frame_id).strip))}

    assert (min(indices(near)), max(indices(near)), indices(later)) == (25, 38, {45})
    assert (min(indices(far)), max(indices(far))) == (60, 72)
    assert get_frame(study, near).clearance is Clearance.CLEARED
    reply = student.post("/api/procedures/1/frames", json={"index": 50})
    assert (reply.status_code, "has been refused" in reply.text) == (403, True)


def test_pictures_of_an_excluded_stretch_are_deleted_and_come_back_from_the_video(study, tmp_path):
    student, stretch = client_for(study, Role.STUDENT), entry("excluded", 4, 6.5)
    trocar.sample_frames(study, per_phase=2, min_change=0)
    (inside,) = take(student, 50)
    assert [*study.folder.glob("contact-sheets/*")]
    mark(student, stretch)
    assert not [*study.folder.glob("contact-sheets/*")]
    for folder in (study.folder, trocar.backup(study, tmp_path / "backup")):
        shown = {index_in(image) for image in pictures_in(folder) if image.size == (192, 144)}
        assert shown
        assert not shown & {*range(40, 65)}
    played = decoded(student.get("/api/procedures/1/video").content)
    expected = [(n / RATE, n * (not 40 <= n < 65)) for n in range(FRAMES)]
    assert [(round(time_s, 3), index_in(image)) for time_s, image in played] == expected

    mark(student, remove=[stretch])
    assert index_in(Image.open(get_frame(study, inside).image)) == 50
    played = decoded(student.get("/api/procedures/1/video").content)
    assert [index_in(image) for _, image in played] == [*range(FRAMES)]


def test_a_new_mask_leaves_no_unmasked_picture_though_the_video_is_lost(study, tmp_path):
    trocar.sample_frames(study, per_phase=2, min_change=0)
    report = trocar.write_report(study).path
    (tmp_path / "case.mp4").unlink()
    set_settings(study.folder, {"privacy.masks": [BOTTOM_RIGHT]})
    for folder in (trocar.backup(study.folder, tmp_path / "backup"), study.folder):
        assert [black_corners(image) for image in pictures_in(folder)] == [{"bottom right"}] * 2
    assert [file.name for file in report.parent.iterdir()] == [".trocar-exports"]
    with pytest.raises(trocar.TrocarError, match="no longer at"):
        recut_frames(study)
    assert len(list_frames(study)) == 2


@pytest.fixture
def telling_video(tmp_path):
    """With sound, and the patient's name in its tags."""
    with av.open(str(path := tmp_path / "Smith_John_MRN12345.mp4"), "w") as file:
        video, sound = (
            file.add_stream("h264", 10, width=192, height=144),
            file.add_stream("aac", 8000),
        )
        file.metadata["title"] = video.metadata["handler_name"] = "John Smith"
        for index in range(20):
            file.mux(video.encode(av.VideoFrame.from_ndarray(picture(index), "rgb24")))
        noise = av.AudioFrame.from_ndarray(np.ones((1, 16000), np.float32), "fltp", "mono")
        noise.sample_rate, noise.pts = 8000, 0
        file.mux([*video.encode(), *sound.encode(noise), *sound.encode()])
    return path


def test_pages_play_a_copy_with_no_sound_and_no_tags(telling_video, tmp_path):
    trocar.add_videos(folder := trocar.init_study(tmp_path / "study"), [telling_video])
    deque(write_silent_copy(Recording([Video(telling_video)], Privacy()), tmp_path / "player.mp4"))
    with open_study(folder) as study:
        timeline = client_for(study, Role.STUDENT).get("/api/procedures/1/video").content
    for content in (timeline, (tmp_path / "player.mp4").read_bytes()):
        assert b"Smith" not in content
        assert [stream.type for stream in av.open(io.BytesIO(content)).streams] == ["video"]
        assert [(round(t, 3), index_in(i)) for t, i in decoded(content)] == [
            (n / 10, n) for n in range(20)
        ]


def test_a_videos_name_stays_in_the_study_unless_it_is_asked_for(telling_video, tmp_path, cli):
    trocar.sample_frames(
        folder := trocar.init_study(tmp_path / "study"), [telling_video], per_phase=1
    )
    with open_study(folder) as study:
        clear(study, list_frames(study))
        refer(study, 1)
    for name in ("coco", "yolo", "cvat", "csv"):
        trocar.export_dataset(folder, tmp_path / "out" / name, format=name)
    trocar.write_report(folder, tmp_path / "out/report")
    written = [path.read_bytes() for path in (tmp_path / "out").rglob("*.*") if path.is_file()]
    assert not any(b"Smith" in content or bytes(tmp_path) in content for content in written)
    assert "procedure-1,Smith_John_MRN12345" in (folder / "pseudonyms.csv").read_text()
    cli("export", folder, "-o", tmp_path / "named.json", "--real-names")
    assert (
        json.loads((tmp_path / "named.json").read_text())["images"][0]["procedure"]
        == telling_video.stem
    )


def test_a_frame_that_gets_a_removed_ones_id_is_not_cleared_in_its_place(study):
    student = client_for(study, Role.STUDENT)
    removed = get_frame(study, *take(student, 10))
    student.delete(f"/api/frames/{removed.id}").raise_for_status()
    take(student, 80)
    clear(study, [removed])
    assert [(f.source_index, f.clearance) for f in list_frames(study)] == [(80, Clearance.PENDING)]


@pytest.mark.parametrize("stretch", [range(5), range(36, 48), range(90, FRAMES), range(FRAMES)])
def test_the_preview_keeps_every_frame_wherever_a_stretch_begins_and_ends(study, stretch):
    student = client_for(study, Role.STUDENT)
    mark(student, entry("excluded", stretch.start / RATE, stretch.stop / RATE))
    played = decoded(student.get("/api/procedures/1/video").content)
    assert [np.max(image) < 9 for _, image in played] == [n in stretch for n in range(FRAMES)]
