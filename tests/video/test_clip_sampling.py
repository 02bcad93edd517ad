from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.clips import NTSC, numbered_video, recording_of
from trocar.video.clip_sampling import draw_cuts, free_parts

FRAMES = 150
STRETCHES = st.lists(st.tuples(*[st.integers(0, FRAMES)] * 2).map(sorted), max_size=3)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Matroska rounds its times to milliseconds."""
    path = tmp_path_factory.mktemp("video") / "case.mkv"
    return recording_of(numbered_video(path, range(FRAMES), rate=NTSC))


@given(STRETCHES, STRETCHES, st.integers(1, 40), st.integers(1, 30), st.integers(0, 9))
def test_as_many_clips_are_drawn_as_fit_and_each_has_free_frames_of_its_own(
    recording, phase, hidden, length, most, seed
):
    hidden_s = recording.edges_s[np.array(hidden, int)].tolist()
    parts = free_parts(recording, recording.edges_s[np.array(phase, int)].tolist(), hidden_s)
    free = {i for ends in phase for i in range(*ends)} - {i for e in hidden for i in range(*e)}
    assert {index for part in parts for index in part} == free
    cuts = draw_cuts(recording, parts, length / float(NTSC), most, np.random.default_rng(seed))
    assert len(cuts) == min(most, sum(len(part) // length for part in parts))
    shown = [recording.index_at(cut.moment_s(at)) for cut in cuts for at in range(cut.frames)]
    assert len(shown) == length * len(cuts)
    assert free.issuperset(shown)
    assert all(earlier < later for earlier, later in pairwise(shown))
    assert not any(cut.shows_any((a, b) for a, b in hidden_s if a < b) for cut in cuts)
