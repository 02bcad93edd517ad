import av
import numpy as np
import pytest
from PIL import Image
from sqlalchemy import delete

import trocar
from tests.support.studies import edit_protocol
from tests.support.videos import index_in, picture, write_two_streams, write_video
from tests.workflows.test_sampling import stored
from trocar.errors import InputError
from trocar.study.db.schema.base import Setting
from trocar.study.opening import open_study
from trocar.video import container
from trocar.video.continuity import continuations
from trocar.video.reader import Video

ANY = {"max_motion": 1e6, "min_sharpness": 0, "min_change": 0}


def pan(path, first, **how):
    return write_video(path, [picture(0, pan_px=at) for at in range(first, first + 20)], **how)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("v") / "op.mp4", [picture(n) for n in range(50)])


@pytest.fixture
def folder(tmp_path):
    return trocar.init_study(tmp_path / "study")


def forget_notes(folder):
    """Leave the study as a release without these settings did."""
    with open_study(folder) as study, study.db.writing() as session:
        for name in ("video_readings", "drawn_phases%"):
            session.execute(delete(Setting).where(Setting.name.like(name)))


@pytest.mark.parametrize("is_earlier", [False, True])
def test_after_a_new_mask_the_same_frames_are_made_again(folder, video, is_earlier):
    first = [frame.index for frame in trocar.sample_frames(folder, str(video), per_phase=2)]
    if is_earlier:
        forget_notes(folder)
    for masks, videos in (("[[0, 0.5, 1, 1]]", []), ("[[0, 0.6, 1, 1]]", [video])):
        edit_protocol(folder, masks=masks)
        for _ in range(2):
            again = trocar.sample_frames(folder, videos)
            assert [index_in(Image.open(frame.path)) for frame in again] == first
        assert len(stored(folder)) == 2
        assert np.asarray(Image.open(again[0].path))[100:].max() < 10
    trocar.sample_frames(folder, per_phase=3, seed=1)
    assert len(stored(folder)) > 2


def test_unasked_only_new_phases_are_drawn_from_and_as_sparingly(folder, video, tmp_path):
    (phases := tmp_path / "phases.csv").write_text("phase,start,end\nRhexis,0,1")
    trocar.sample_frames(folder, video, phases=phases, per_phase=2)
    phases.write_text("phase,start,end\nRhexis,0,1.1\nsuturing,1.1,2")
    trocar.sample_frames(folder, phases=phases)
    assert [frame.phase for frame in stored(folder)] == ["capsulorhexis"] * 2 + ["suturing"] * 2


def test_files_cut_from_one_operation_need_a_manifest(folder, tmp_path):
    (videos := tmp_path / "videos").mkdir()
    parts = [pan(videos / f"VID00{n}.mp4", 20 * n) for n in range(4)]
    with pytest.raises(InputError, match=r"VID001.mp4 continues \S*VID000.*VID003.*manifest"):
        trocar.sample_frames(folder, videos)
    trocar.sample_frames(folder, parts[0], per_phase=1, **ANY)
    with pytest.raises(InputError, match="continues"):
        trocar.add_videos(folder, str(parts[1]))
    rows = [f"{path},{'Op' if n else 'OP'},{n}" for n, path in enumerate(parts)]
    (manifest := tmp_path / "parts.csv").write_text("\n".join(["file,Operation,order", *rows]))
    trocar.sample_frames(folder, videos, manifest=manifest, per_phase=2, **ANY)
    assert {frame.procedure for frame in stored(folder)} == {"OP"}
    manifest.write_text("\n".join(["file,case,order", f"{parts[0]},a,1", f"{parts[1]},b,1"]))
    apart = trocar.add_videos(trocar.init_study(tmp_path / "other"), manifest=manifest)
    assert [each.procedure for each in apart] == ["a", "b"]


def evidence(*paths):
    return [found.evidence for found in continuations(list(map(Video, paths)))]


def test_names_and_clocks_show_parts_too(tmp_path):
    assert evidence(pan(tmp_path / "op-part1.mp4", 0), pan(tmp_path / "op-part2.mp4", 900))
    stamps_ms = [800 + 40 * n for n in range(20)]
    assert evidence(pan(tmp_path / "a.mkv", 0), pan(tmp_path / "b.mkv", 900, stamps_ms=stamps_ms))
    slow = []
    for first, begun in ((0, "10:00:00"), (900, "10:00:40"), (1800, "11:00:00")):
        tags = {"creation_time": f"2024-05-01T{begun}Z"}
        how = {"rate": 1, "setup": lambda stream, tags=tags: stream.container.metadata.update(tags)}
        slow.append(write_video(tmp_path / f"{first}.mp4", [picture(0, first)] * 40, **how))
    assert evidence(*slow) == ["its timestamps run on"]


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
@pytest.mark.parametrize("card", [[], [picture(0, 2000)], [0 * picture(0)]], ids=range(3))
def test_operations_that_are_merely_numbered_are_not_parts(tmp_path, suffix, card):
    scenes = [[picture(0, first + n) for n in range(10)] for first in (0, 500)]
    paths = [tmp_path / f"video0{number}{suffix}" for number in (1, 2)]
    assert evidence(*map(write_video, paths, ([*card, *each, *card] for each in scenes))) == []


def test_real_video_cut_in_four(data, tmp_path):
    with av.open(str(data / "video" / "laparoscopy.mp4")) as file:
        frames = [f.to_ndarray(format="rgb24", width=192, height=144) for f in file.decode(video=0)]
    cut = [write_video(tmp_path / f"{at}.mp4", frames[at : at + 60]) for at in range(0, 240, 60)]
    far = [write_video(tmp_path / f"{at}.mp4", frames[at : at + 60]) for at in (500, 900)]
    assert (len(evidence(*cut)) > 1, evidence(cut[0], *far)) == (True, [])


def test_names_that_differ_by_case_are_one_procedure(folder, tmp_path):
    upper, lower = pan(tmp_path / "VID68.mp4", 0), pan(tmp_path / "vid68.mov", 900)
    with pytest.raises(InputError, match="both be the procedure 'VID68'"):
        trocar.add_videos(folder, [upper, lower])
    trocar.add_videos(folder, upper)
    with pytest.raises(InputError, match="'VID68' was sampled from another file"):
        trocar.add_videos(folder, lower)


def test_a_stored_study_goes_on_reading_the_stream_that_it_has_frames_of(
    folder, tmp_path, monkeypatch
):
    with monkeypatch.context() as earlier:
        earlier.setattr(container, "_stream_rank", lambda stream: -stream.index)
        before = trocar.sample_frames(folder, write_two_streams(tmp_path / "op.mkv"), **ANY)
    forget_notes(folder)
    shown = [index_in(Image.open(frame.path)) for frame in before]
    edit_protocol(folder, masks="[[0, 0.5, 1, 1]]")
    after = trocar.sample_frames(folder)
    assert [index_in(Image.open(frame.path)) for frame in after] == shown == [*range(0, 20, 2)]
    assert [frame.time_s for frame in after] == [frame.time_s for frame in before]
