import numpy as np
import pytest

from tests.support.videos import picture, write_video
from trocar.dataset import Stretch
from trocar.video.reader import Video
from trocar.video.sampling import draw_frames

PAN = range(40, 60)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Still, but for a pan in frames 40 to 59, and with a fast tool crossing in 70 to 99."""
    pans_px = np.cumsum([5 * (index in PAN) for index in range(100)])
    pictures = [picture(index, pan_px) for index, pan_px in enumerate(pans_px)]
    for index in range(70, 100):
        left = (index - 70) * 5
        pictures[index][60:, left : left + 24] = 230
    return Video(write_video(tmp_path_factory.mktemp("video") / "pan.mp4", pictures))


def kept(draw):
    return {phase.phase: sorted(frame.index for frame in phase.kept) for phase in draw.phases}


def test_a_pan_is_dropped_and_a_fast_tool_is_not(video):
    assert kept(draw_frames(video, None, 100, seed=0))[None] == [*range(39), *range(60, 100)]


def test_the_limit_can_be_set(video):
    assert len(kept(draw_frames(video, None, 100, seed=0, max_motion=1000))[None]) == 100


def test_each_phase_is_drawn_from_all_of_its_stretches(video):
    stretches = [Stretch("a", 0, 0.2), Stretch("b", 0.4, 1.2), Stretch("a", 3.8, 4)]
    found = kept(draw_frames(video, stretches, 10, seed=0))
    assert found["a"] == [0, 1, 2, 3, 4, 95, 96, 97, 98, 99]
    assert len(found["b"]) == 10
    assert set(found["b"]) <= set(range(10, 30))


def test_the_seed_alone_decides(video):
    first, again, other = (kept(draw_frames(video, None, 5, seed)) for seed in (1, 1, 2))
    assert first == again != other
