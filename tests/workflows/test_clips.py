import json
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tests.support.archives import entry, mark
from tests.support.clips import images_in, indices_in, init_clip_study, numbered_video
from tests.support.protocols import set_settings
from tests.support.studies import client_for
from trocar import check_study, init_study
from trocar.errors import InputError
from trocar.study.enums import Clearance, Role
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.workflows.clip_import import import_clips
from trocar.workflows.clips import sample_clips


@pytest.fixture
def folder(tmp_path):
    return init_clip_study(tmp_path / "study", phases=["opening", "closing"], phase_names={})


@pytest.fixture
def case(tmp_path):
    """Twelve seconds in two files. The opening comes twice, and once runs across both."""
    numbered_video(tmp_path / "a.mp4", range(30), rate=5)
    numbered_video(tmp_path / "b.mp4", range(30, 60), rate=5)
    (tmp_path / "files.csv").write_text("file,procedure,order\na.mp4,case,1\nb.mp4,case,2\n")
    (tmp_path / "case.csv").write_text(
        "phase,start_s,end_s\nopening,0,2\nclosing,2,5\nopening,5,12\n"
    )
    return {"manifest": tmp_path / "files.csv", "phases": tmp_path / "case.csv"}


@pytest.fixture
def ready(tmp_path):
    for name, first in ("monday/knot.mp4", 0), ("tuesday/knot.mkv", 100):
        (path := tmp_path / "ready" / name).parent.mkdir(parents=True)
        numbered_video(path, range(first, first + 20))
    return tmp_path / "ready"


def stored(folder):
    with open_study(folder) as study:
        return list_frames(study)


def test_clips_of_one_length_are_drawn_inside_each_phase(folder, case, caplog):
    clips = sample_clips(folder, **case, clips_per_phase=2, clip_seconds=2)
    assert [(clip.phase, clip.duration_s) for clip in clips] == [
        *[("opening", 2)] * 2,
        ("closing", 2),
    ]
    for clip in clips:
        first = round(5 * clip.time_s)
        assert indices_in(clip.path) == [*range(first, first + 10)]
        assert {10 <= at < 25 for at in (first, first + 9)} == {clip.phase == "closing"}
    assert "Only 1 of 2 clips of 2 s fit in 'closing' of case, of which 3.0 s" in caplog.text


def test_sampling_again_adds_only_what_is_lacking(folder, case):
    first = sample_clips(folder, **case, clips_per_phase=1, clip_seconds=1)
    assert sample_clips(folder, seed=5) == first
    assert set(more := sample_clips(folder, clips_per_phase=2)) > set(first)
    assert len(more) == len(stored(folder)) == 4


def test_the_seed_decides_the_draw(tmp_path, case):
    def starts(name, seed):
        folder = init_clip_study(tmp_path / name)
        drawn = sample_clips(folder, manifest=case["manifest"], clip_seconds=0.4, seed=seed)
        return [(clip.time_s, clip.path.name) for clip in drawn]

    assert starts("one", 1) == starts("two", 1) != starts("three", 2)


def test_whole_phases_are_cut_across_files_and_around_what_is_excluded(folder, case, caplog):
    clips = sample_clips(folder, **case, whole_phases=True)
    assert [indices_in(clip.path) for clip in clips] == [
        [*range(10)],
        [*range(25, 60)],
        [*range(10, 25)],
    ]
    with open_study(folder) as study:
        mark(client_for(study, Role.STUDENT), entry("excluded", 7, 11.6))
    spans = [(clip.time_s, clip.duration_s) for clip in sample_clips(folder)]
    assert spans == [(0, 2), (5, 2), (2, 3)]
    assert "Some of 'opening' of case is excluded" in caplog.text


def test_a_whole_phase_of_over_ten_minutes_is_reported(folder, tmp_path, caplog):
    video = numbered_video(tmp_path / "long.mp4", range(62), rate=Fraction(1, 10))
    assert sample_clips(folder, [video], whole_phases=True) == []
    assert "lasts 620 s, and is left out" in caplog.text


@pytest.mark.parametrize(
    "asked",
    [
        {"clip_seconds": 601},
        {"clip_seconds": float("nan")},
        {"clips_per_phase": 0},
        {"whole_phases": True, "clip_seconds": 5},
    ],
)
def test_numbers_that_make_no_sense_are_refused(tmp_path, asked):
    with pytest.raises(InputError, match="clip"):
        sample_clips(tmp_path, **asked)


def test_each_ready_clip_is_masked_and_is_a_procedure_of_its_own(folder, ready):
    set_settings(folder, {"privacy.masks": [[0, 0.5, 1, 1]]})
    done = import_clips(folder, ready)
    clips = stored(folder)
    assert (done.clips, done.new_clips) == (2, 2)
    assert [(clip.procedure, clip.imported_as, clip.clearance) for clip in clips] == [
        ("knot", "knot.mp4", Clearance.PENDING),
        ("knot (2)", "knot.mkv", Clearance.PENDING),
    ]
    assert indices_in(clips[1].video) == [*range(100, 120)]
    assert max(np.asarray(image)[80:].max() for image in images_in(clips[0].video)) < 24


def test_importing_again_adds_nothing_and_brings_back_what_is_lost(folder, ready):
    import_clips(folder, ready, procedure="lab", approved=True)
    first, second = stored(folder)
    first.video.write_bytes(first.video.read_bytes()[:-9])
    shutil.copy(second.video, ready)
    shutil.copy(ready / "monday/knot.mp4", ready / "copy.mp4")
    done = import_clips(folder, ready)
    assert (done.clips, done.new_clips) == (4, 0)
    assert [(clip.procedure, clip.clearance) for clip in stored(folder)] == [
        ("lab", Clearance.CLEARED)
    ] * 2
    assert indices_in(stored(folder)[0].video) == [*range(20)]


def write_sound(path):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2048), "f4"), "fltp", "mono")
        silence.sample_rate = 8000
        file.mux([*stream.encode(silence), *stream.encode()])


def test_every_bad_file_is_named_and_nothing_is_added(folder, ready):
    whole = numbered_video(ready / "short.mp4", range(50), options={"g": "1"}).read_bytes()
    (ready / "short.mp4").write_bytes(whole[: len(whole) // 2])
    (ready / "holed.mp4").write_bytes(whole[:50_000] + bytes(3000) + whole[53_000:])
    (ready / "empty.mp4").touch()
    write_sound(ready / "sound.mp4")
    numbered_video(ready / "long.mp4", range(62), rate=Fraction(1, 10))
    with pytest.raises(InputError) as refusal:
        import_clips(folder, ready)
    for cause in (
        "short.mp4 is cut short or damaged",
        "holed.mp4 is cut short or damaged",
        "empty.mp4 can't be read as a video",
        "sound.mp4 has no moving pictures",
        "long.mp4 lasts 620 s",
    ):
        assert cause in refusal.value.cause
    assert stored(folder) == []
    assert not (folder / "video-clips").exists()


def test_a_study_that_asks_nothing_about_clips_takes_none(tmp_path, ready):
    with pytest.raises(InputError, match='no task has item_type = "clip"'):
        import_clips(init_study(tmp_path / "frames"), ready)


def test_the_commands_cut_import_and_repair_clips_and_never_draw_unasked(cli, ready, tmp_path):
    folder = init_study(tmp_path / "skill", preset="skill")
    video = numbered_video(tmp_path / "case.mp4", range(60), rate=5)
    drawn = json.loads(
        cli("sample", folder, video, "--per-phase=2", "--clip-seconds=1", "--json").stdout
    )
    assert [clip["duration_s"] for clip in drawn] == [1, 1]
    assert "Read 2 clips: 2 new" in cli("import", folder, ready).stdout

    Path(drawn[0]["path"]).unlink()
    assert "clips that are missing" in cli("check", folder, fails=True).stdout
    assert check_study(folder, repair=True).ok
    set_settings(folder, {"privacy.masks": [[0.5, 0.5, 1, 1]]})
    again = sample_clips(folder)
    assert [clip.time_s for clip in again] == [clip["time_s"] for clip in drawn]
    assert max(images_in(again[0].path)[0].getpixel((150, 120))) < 20
