from collections import deque
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from av.stream import Disposition

from tests.support.videos import HEIGHT, WIDTH, index_in, picture, write_two_streams, write_video
from trocar.protocol.sections import Privacy
from trocar.video.proxy import write_proxy
from trocar.video.reader import Video, read_parts
from trocar.video.recording import Recording, RecordingReader

PICTURES = [picture(index) for index in range(60)]


def pictures_of(*videos, indices=None):
    recording = Recording(videos, Privacy())
    indices = indices or range(len(recording))
    with RecordingReader(recording, indices) as reader:
        return [reader.picture(index).image for index in indices]


def end_to_end(folder, *parts):
    (path := folder / "whole.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    return Video(path)


@pytest.mark.parametrize(
    ("name", "how", "size"),
    [
        ("preview.mkv", {}, (WIDTH, HEIGHT)),
        ("preview.ts", {}, (WIDTH, HEIGHT)),
        ("preview.mp4", {"default": 1}, (WIDTH, HEIGHT)),
        ("still.mp4", {"previews": 1}, (WIDTH, HEIGHT)),
        ("chosen.mkv", {"default": 0}, (WIDTH // 2, HEIGHT // 2)),
    ],
)
def test_the_stream_is_the_default_one_or_else_the_largest(tmp_path, name, how, size):
    (found,) = pictures_of(Video(write_two_streams(tmp_path / name, **how)), indices=[5])
    assert (found.size, index_in(found)) == (size, 5 if size[0] == WIDTH else 10)


def test_a_cover_picture_is_no_video(tmp_path):
    with av.open(str(path := tmp_path / "cover.mp4"), "w") as file:
        cover = file.add_stream("png", width=640, height=480, pix_fmt="rgb24")
        cover.disposition = Disposition.attached_pic
        main = file.add_stream("h264", 25, width=WIDTH, height=HEIGHT)
        file.mux([*cover.encode(av.VideoFrame(640, 480, "rgb24")), *cover.encode()])
        for pixels in PICTURES[:4]:
            file.mux(main.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(main.encode())
    assert list(map(index_in, pictures_of(Video(path)))) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("size", "matrix", "tag"),
    [((1280, 720), "ITU709", 2), ((720, 576), "ITU601", 2), ((1280, 720), "ITU601", 6)],
)
def test_hd_without_a_tag_is_bt_709(tmp_path, size, matrix, tag):
    red = np.full((*size[::-1], 3), (200, 40, 30), np.uint8)
    frame = av.VideoFrame.from_ndarray(red).reformat(
        format="yuv420p", dst_colorspace=matrix, dst_color_range="MPEG"
    )
    with av.open(str(path := tmp_path / "red.mkv"), "w") as file:
        stream = file.add_stream("h264", 25, {"preset": "ultrafast"}, width=size[0], height=size[1])
        stream.codec_context.colorspace = frame.colorspace = tag
        file.mux([*stream.encode(frame), *stream.encode()])
    deque(write_proxy(Recording([Video(path)], Privacy()), tmp_path / "proxy.mp4"))
    for each in (path, tmp_path / "proxy.mp4"):
        assert pictures_of(Video(each))[0].getpixel((9, 9)) == pytest.approx((200, 40, 30), abs=5)


@pytest.mark.parametrize("codec", ["h264", "mpeg2video"])
def test_size_shape_of_pixels_and_rate_change_midway(tmp_path, codec):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    doubled = [pixels.repeat(2, 0).repeat(2, 1) for pixels in PICTURES[40:]]
    video = end_to_end(
        tmp_path,
        write_video(tmp_path / "1.ts", PICTURES[:20], codec=codec),
        write_video(tmp_path / "2.ts", PICTURES[20:40], codec=codec, setup=widen),
        write_video(tmp_path / "3.ts", doubled, codec=codec, rate=50),
    )
    sizes = [(WIDTH, HEIGHT), (256, HEIGHT), (2 * WIDTH, 2 * HEIGHT)]
    found = [*pictures_of(video), *pictures_of(video, indices=[50, 25, 3])]
    assert len(found) > 60
    assert [each.size for each in found] == [sizes[index_in(each) // 20] for each in found]
    assert video.duration_s == pytest.approx(2, abs=0.09)


def test_a_clock_that_jumps_ahead_plays_on(tmp_path):
    stamps_ms = [40 * n + 3_600_000 * (n >= 12) for n in range(24)]
    path = write_video(tmp_path / "a.ts", PICTURES[:24], stamps_ms=stamps_ms, options={"bf": "0"})
    assert Video(path).times_s == pytest.approx(np.arange(24) / 25)


def test_a_picture_that_starts_after_the_sound_keeps_the_players_clock(tmp_path):
    def sound(stream):
        audio = stream.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux(audio.encode(silence))

    stamps_ms = [2000 + 40 * n for n in range(5)]
    path = write_video(tmp_path / "late.mkv", PICTURES[:5], stamps_ms=stamps_ms, setup=sound)
    assert Video(path).times_s == pytest.approx([0, 2.04, 2.08, 2.12, 2.16])


@pytest.mark.parametrize(
    "how",
    [
        {"options": {"g": "25"}},
        {"options": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}},
        {"codec": "mpeg2video"},
    ],
    ids=["closed", "open", "mpeg2"],
)
@pytest.mark.parametrize(("unit", "repeated"), [(188, 0), (1, 0), (188, 188 * 20)])
def test_a_stream_split_by_size_is_the_whole_stream(tmp_path, caplog, how, unit, repeated):
    content = write_video(tmp_path / "whole.ts", PICTURES, **how).read_bytes()
    cuts = [int(len(content) * share) // unit * unit for share in (0, 0.3, 0.55, 0.7)]
    paths = [tmp_path / f"{number}.mts" for number in range(4)]
    for path, (start, end) in zip(paths, pairwise([*cuts, len(content)]), strict=True):
        path.write_bytes(content[max(0, start - repeated) : end])
    parts = read_parts(paths)
    assert Recording(parts, Privacy()).edges_s == pytest.approx(np.arange(61) / 25, abs=1e-4)
    whole = pictures_of(Video(tmp_path / "whole.ts"))
    assert [each.tobytes() for each in pictures_of(*parts)] == [each.tobytes() for each in whole]
    assert not caplog.text


def test_a_proxy_has_no_file_until_it_is_encoded(tmp_path):
    recording = Recording([Video(write_video(tmp_path / "op.mp4", PICTURES))], Privacy())
    (folder := tmp_path / "out").mkdir()
    for _ in write_proxy(recording, folder / "op.mp4"):
        assert not any(folder.iterdir())
    assert Video(folder / "op.mp4").times_s == pytest.approx(recording.edges_s[:-1])


def test_streams_of_their_own_play_in_turn(tmp_path):
    paths = [write_video(tmp_path / f"{n}.ts", PICTURES[n : n + 20]) for n in (0, 20)]
    assert list(map(index_in, pictures_of(*read_parts(paths)))) == [*range(40)]
