import numpy as np
import pandas as pd
import pytest

from trocar.motion.measures import spectral_arc_length
from trocar.motion.paths import Camera
from trocar.motion.summary import paths_of


def test_a_still_point_stays_still_after_the_scope_has_been_pushed_in_many_times():
    turns = np.tile(np.r_[np.nan, np.full(100, 1.011)], 40).astype(complex)
    times_s, centre = np.arange(len(turns)) / 25, 320 + 240j
    camera = Camera(pd.DataFrame({"time_s": times_s, "turn": turns, "shift": (1 - turns) * centre}))
    steps = camera.own_steps(times_s, np.tile([centre.real, centre.imag], (len(turns), 1)))
    assert np.isnan(steps[:, 0]).sum() == 39
    assert np.nanmax(abs(steps)) < 1e-6


def test_a_brief_movement_at_a_robots_rate_has_a_smoothness():
    assert spectral_arc_length(np.ones(6), step_s=1 / 2000) == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("empty", ["x", "y"])
def test_a_point_that_lacks_a_coordinate_is_out_of_view(empty):
    rows = pd.DataFrame({"time_s": [0.0, 1.0], "instrument": "hook", "track": "", "keypoint": ""})
    assert paths_of(rows.assign(**{"x": 1.0, "y": 1.0, empty: np.nan}), None, 0.3) == {}
