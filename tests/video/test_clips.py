from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

from tests.support.clips import NTSC, images_in, indices_in, numbered_video, recording_of
from tests.support.videos import index_in, picture, write_video
from trocar.errors import InputError
from trocar.video.clips import Cut, write_clip


def clip_of(recording, path, part=None):
    cut = Cut.of(recording, part or range(len(recording)))
    write_clip(recording, cut, path)
    return path


def test_a_clip_that_starts_long_after_a_key_frame_holds_nothing_from_before_it(tmp_path):
    video = numbered_video(tmp_path / "case.mp4", range(90), options={"g": "250"})
    recording = recording_of(video)
    assert recording.key_before(50) == 0
    cut = Cut.of(recording, recording.between(2, 3))
    poster = write_clip(recording, cut, tmp_path / "clip.mp4")
    assert indices_in(tmp_path / "clip.mp4") == [*range(50, 75)]
    assert (cut.start_s, cut.duration_s, cut.rate, index_in(poster)) == (2, 1, 25, 62)


@pytest.mark.parametrize("rate", [NTSC, Fraction(30), Fraction(25, 2), Fraction(60000, 1001)])
def test_every_frame_is_kept_once_where_the_container_rounds_times(tmp_path, rate):
    recording = recording_of(numbered_video(tmp_path / "case.mkv", range(120), rate=rate))
    cut = Cut.of(recording, range(7, 40))
    assert cut.rate == rate
    assert Cut.lasting(cut.start_s, cut.duration_s, float(cut.rate)) == cut
    assert indices_in(clip_of(recording, tmp_path / "clip.mp4", range(7, 40))) == [*range(7, 40)]


def test_an_uneven_rate_is_made_constant_and_keeps_real_time(tmp_path):
    stamps_ms = [0, 40, 80, 200, 240, 280]
    video = numbered_video(tmp_path / "case.mkv", range(6), stamps_ms=stamps_ms)
    clip = clip_of(recording_of(video), tmp_path / "clip.mp4")
    assert indices_in(clip) == [0, 1, 2, 2, 2, 3, 4, 5]
    with av.open(str(clip)) as file:
        times = [packet.pts * packet.time_base for packet in file.demux() if packet.size]
    assert {later - time for time, later in pairwise(times)} == {Fraction(1, 25)}
    assert times[0] == 0


def test_a_rate_that_no_screen_shows_is_divided(tmp_path):
    video = numbered_video(tmp_path / "case.mp4", range(30), rate=180)
    assert indices_in(clip_of(recording_of(video), tmp_path / "clip.mp4")) == [*range(1, 30, 3)]


def test_a_clip_runs_on_into_a_file_of_another_size(tmp_path):
    first = numbered_video(tmp_path / "a.mp4", range(10))
    larger = [picture(index).repeat(2, 0).repeat(2, 1) for index in range(10, 20)]
    recording = recording_of(first, write_video(tmp_path / "b.mp4", larger))
    assert indices_in(clip_of(recording, tmp_path / "clip.mp4", range(6, 14))) == [*range(6, 14)]


def test_it_is_cropped_and_masked_and_keeps_its_colours(tmp_path):
    video = write_video(tmp_path / "case.mp4", [np.full((144, 192, 3), (200, 60, 40), "u1")] * 3)
    recording = recording_of(video, crop=(0, 0, 0.505, 1), masks=((0, 0, 1, 0.5),))
    for pixels in map(np.asarray, images_in(clip_of(recording, tmp_path / "clip.mp4"))):
        assert pixels.shape == (144, 96, 3)
        assert pixels[:64].max() < 8
        assert np.allclose(pixels[80:], (200, 60, 40), atol=6)


def test_nothing_in_the_file_tells_what_it_was_made_from(tmp_path):
    def tagged(stream):
        stream.metadata["handler_name"] = stream.container.metadata["title"] = "Jane Doe"

    videos = (
        numbered_video(tmp_path / "a.mp4", range(5), setup=tagged),
        numbered_video(tmp_path / "b.avi", range(5), codec="mpeg4"),
    )
    described = []
    for video in videos:
        content = clip_of(recording_of(video), tmp_path / "clip.mp4").read_bytes()
        assert not [word for word in (b"Jane", b"x264", b"Lav", b"elst") if word in content]
        assert content.index(b"moov") < content.index(b"mdat")
        described.append(content[: content.index(b"btrt")])
        with av.open(str(tmp_path / "clip.mp4")) as file:
            (stream,) = file.streams
            assert (stream.codec_context.name, stream.format.name) == ("h264", "yuv420p")
    assert described[0] == described[1]


def test_ten_minutes_is_the_longest(tmp_path):
    recording = recording_of(numbered_video(tmp_path / "case.mp4", range(62), rate=Fraction(1, 10)))
    assert Cut.of(recording, range(60)).duration_s == 600
    with pytest.raises(InputError, match=r"10 minutes at most, and this one would last 620\.0 s"):
        Cut.of(recording, range(62))
