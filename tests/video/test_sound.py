import numpy as np
import pytest

from tests.support.speech import tone, with_sound
from tests.support.videos import picture, write_video
from trocar.models.speech.utterances import find_utterances
from trocar.protocol.sections import Privacy
from trocar.video.reader import Video
from trocar.video.recording import Recording
from trocar.video.sound import RATE, has_sound, read_sound


@pytest.fixture(scope="module")
def silent(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "silent.mp4"
    return write_video(path, [picture(at) for at in range(100)], rate=5)


def heard_s(paths, start_s, end_s):
    """When it gets loud, and quiet again."""
    recording = Recording([*map(Video, paths)], Privacy())
    sound = np.concatenate([*read_sound(recording, start_s, end_s)])
    assert len(sound) == round((end_s - start_s) * RATE)
    is_loud = sound.reshape(-1, RATE // 10).std(axis=1) > 0.1
    return start_s + np.flatnonzero(np.diff(np.r_[0, is_loud, 0])) / 10


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_sound_that_starts_late_and_drops_out_keeps_the_pictures_time(silent, tmp_path, suffix):
    path = with_sound(silent, tmp_path / f"a{suffix}", {4: tone(1), 17: tone(2)})
    assert heard_s([path], 0, 20) == pytest.approx([4, 5, 17, 19], abs=0.21)
    assert heard_s([path], 16, 18) == pytest.approx([17, 18], abs=0.21)
    assert heard_s([silent, path], 15, 30) == pytest.approx([24, 25], abs=0.21)


def test_where_the_clock_starts_again_the_sound_plays_on(silent, tmp_path):
    once = with_sound(
        silent, tmp_path / "once.ts", {4: np.pad(tone(1), (0, 15 * RATE))}
    ).read_bytes()
    (twice := tmp_path / "twice.ts").write_bytes(once * 2)
    assert heard_s([twice], 0, 40) == pytest.approx([4, 5, 24, 25], abs=0.21)
    assert not has_sound(Recording([Video(silent)], Privacy()))


@pytest.mark.parametrize("seed", range(3))
def test_every_burst_in_minutes_of_noise_is_one_utterance(seed):
    rng = np.random.default_rng(seed)
    sound = rng.normal(0, 0.01, 400 * RATE).astype(np.float32)
    starts_s = np.arange(1, 390, 7) + rng.uniform(0, 2, 56)
    for start_s in starts_s:
        sound[(at := round(start_s * RATE)) : at + 3 * RATE] += tone(3)
    found = [*find_utterances(np.array_split(sound, 999), 100)]
    assert [each.start_s - 100 for each in found] == pytest.approx(starts_s - 0.2, abs=0.05)
    assert [each.end_s - 100 for each in found] == pytest.approx(starts_s + 3.2, abs=0.05)


def test_speech_with_no_pause_is_cut_where_it_is_quietest():
    sound = np.concatenate([tone(20), 0.01 * tone(0.4), tone(20), 0.01 * tone(8)])
    assert [each.start_s for each in find_utterances([sound], 0)] == pytest.approx(
        [0, 20.2], abs=0.2
    )
