from fractions import Fraction

import av
import numpy as np
import pytest

from tests.support.videos import HEIGHT, WIDTH, index_in, picture, write_video
from trocar.errors import InputError
from trocar.video.picture import upright
from trocar.video.reader import Video

PICTURES = [picture(index) for index in range(80)]
UNEVEN_MS = np.cumsum(np.random.default_rng(0).integers(10, 90, 80)).tolist()


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("plain.mp4", {}),
        ("ntsc.mov", {"rate": Fraction(30000, 1001)}),
        ("uneven.mkv", {"stamps_ms": UNEVEN_MS}),
        ("late.mp4", {"stamps_ms": [5000 + stamp for stamp in UNEVEN_MS]}),
        ("open-gop.mp4", {"options": {"x264-params": "open-gop=1:scenecut=0"}}),
        ("b-frames.avi", {}),
        ("old.mpg", {"codec": "mpeg2video"}),
    ],
)
def test_the_frame_asked_for_is_the_frame_drawn(tmp_path, name, how):
    video = Video(write_video(tmp_path / name, PICTURES, **how))
    assert len(video) == 80
    assert video.times_s[0] == 0
    for wanted in ([0, 1, 11, 12, 13, 47, 79], [23], [35, 59], [79]):
        found = {index: index_in(frame.to_image()) for index, frame in video.frames(wanted)}
        assert found == {index: index for index in wanted}


def test_times_follow_a_variable_frame_rate(tmp_path):
    video = Video(write_video(tmp_path / "uneven.mkv", PICTURES, stamps_ms=UNEVEN_MS))
    assert video.times_s == pytest.approx((np.array(UNEVEN_MS) - UNEVEN_MS[0]) / 1000)


def test_a_truncated_video_gives_its_readable_frames_and_a_warning(tmp_path, caplog):
    path = write_video(tmp_path / "cut.mp4", PICTURES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = Video(path)
    assert 10 < len(video) < 70
    assert index_in(dict(video.frames([9]))[9].to_image()) == 9
    assert "cut.mp4" in caplog.text


def test_files_that_are_no_video_are_named(tmp_path):
    with av.open(str(tmp_path / "sound.mp4"), "w") as file:
        stream = file.add_stream("aac", 8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        file.mux([*stream.encode(silence), *stream.encode()])
    (tmp_path / "text.mp4").write_text("hello")
    for name, cause in {
        "sound": "sound only",
        "text": "can't be read",
        "gone": "not exist",
    }.items():
        with pytest.raises(InputError, match=f"{name}.mp4.*{cause}"):
            Video(tmp_path / f"{name}.mp4")


def first_picture(path):
    video = Video(path)
    return upright(next(video.frames([0]))[1], video.pixel_aspect)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_video_is_upright_and_maps_back_to_its_source(tmp_path, degrees):
    seen = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    seen[20:30, 40:50] = 255
    stored = np.ascontiguousarray(np.rot90(seen, -degrees // 90))
    path = write_video(
        tmp_path / "phone.mp4", [stored] * 3, setup=lambda s: s.set_display_rotation(degrees)
    )
    found = first_picture(path)
    assert found.image.size == (WIDTH, HEIGHT)
    assert found.image.getpixel((45, 25))[0] > 200
    x, y = np.reshape(found.to_source, (2, 3)) @ (45, 25, 1)
    assert stored[int(y), int(x), 0] == 255


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    found = first_picture(write_video(tmp_path / "pal.mp4", PICTURES[:3], setup=widen))
    assert found.image.size == (256, HEIGHT)
    assert found.to_source == (0.75, 0, 0, 0, 1, 0)


def test_an_interlaced_frame_has_no_combing(tmp_path):
    combed = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    combed[::2, 40:80] = combed[1::2, 100:140] = 255
    path = write_video(tmp_path / "tape.mp4", [combed] * 3, options={"x264-params": "tff=1"})
    grey = np.asarray(first_picture(path).image.convert("L"), dtype=int)
    assert abs(np.diff(grey[4:-4], axis=0)).mean() < 5
