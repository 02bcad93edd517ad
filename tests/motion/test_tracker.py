"""With a stand-in for the detector, which knows where the rendered objects are."""

import cv2
import numpy as np
import pytest

from trocar.dataset import Found, Mark
from trocar.motion.flow import camera_step
from trocar.motion.smoothing import fuse
from trocar.motion.tracker import Frame, Tracker

SIZE, FPS = (320, 240), 25
RNG = np.random.default_rng(0)
TISSUE = cv2.resize(
    RNG.integers(60, 200, (60, 80, 3), np.uint8), (640, 480), interpolation=cv2.INTER_CUBIC
)
TOOL = cv2.resize(
    RNG.integers(0, 255, (6, 6, 3), np.uint8), (24, 24), interpolation=cv2.INTER_CUBIC
)


def follow(places_at, length, every=8, noise_px=0, names=None):
    """`places_at(frame)` has those of the objects in view.

    Also gives the frames that were looked at.
    """
    looked, rng = [], np.random.default_rng(1)

    def frame(number):
        pixels = TISSUE[:240, :320].copy()
        for x, y in places_at(number):
            pixels[y - 12 : y + 12, x - 12 : x + 12] = TOOL
        return Frame(number, number / FPS, pixels)

    def look(seen):
        looked.append(seen.number)
        name, score = names(seen.number) if names else ("grasper", 0.9)
        points = (tuple(rng.normal(place, noise_px)) for place in places_at(seen.number))
        return [Found(Mark(name, {"tip": point}), score) for point in points]

    tracker = Tracker(look, SIZE)
    for first in [0, *range(1, length, every)]:
        stretch = [*map(frame, range(first, min(first + every, length) if first else 1))]
        tracker.add(stretch, look(stretch[-1]))
    return tracker.table(), looked


def test_two_graspers_that_cross_keep_their_identities():
    table, _ = follow(lambda n: [(40 + 4 * n, 118), (280 - 4 * n, 122)], 60)
    paths = [own["x"].to_numpy() for _, own in table.groupby("track")]
    assert len(paths) == 2
    assert paths[0] == pytest.approx(40 + 4 * np.arange(60), abs=6)
    assert paths[1] == pytest.approx(280 - 4 * np.arange(60), abs=6)


def test_a_track_outlasts_an_occlusion_and_has_no_point_in_it():
    seen = [n for n in range(80) if 3 <= n < 29 or 43 <= n < 70]
    table, _ = follow(lambda n: [(40 + 3 * n, 100)] * (n in seen), 80)
    assert table["frame"].tolist() == seen
    assert table["track"].nunique() == 1


def test_flow_fills_in_a_curve_from_few_noisy_sightings_without_lag():
    def circle(n):
        return [(round(160 + 60 * np.cos(n / 8)), round(120 + 60 * np.sin(n / 8)))]

    table, looked = follow(circle, 97, noise_px=1.5)
    errors = np.hypot(*(table[["x", "y"]].to_numpy() - [circle(n)[0] for n in range(97)]).T)
    assert len(looked) == 13
    assert errors.mean() < 2


def test_a_moment_of_the_wrong_class_changes_nothing():
    table, _ = follow(
        lambda n: [(40 + n, 100)],
        41,
        names=lambda n: ("hook", 0.6) if n == 16 else ("grasper", 0.9),
    )
    assert (len(table), {*table["instrument"]}, {*table["track"]}) == (41, {"grasper"}, {1})


def test_another_instrument_in_the_same_place_is_another_track():
    table, _ = follow(
        lambda n: [(40 + n, 100)], 41, names=lambda n: (["hook", "clipper"][n > 20], 0.9)
    )
    assert table.groupby(["track", "instrument"])["frame"].min().to_dict() == {
        (1, "hook"): 0,
        (2, "clipper"): 21,
    }


def test_exact_sightings_and_steps_are_kept():
    path = np.arange(9.0) ** 2 + 2j
    assert fuse(np.where(np.arange(9) % 4, np.nan, path), np.diff(path)) == pytest.approx(path)


def test_the_cameras_step_is_that_of_the_tissue_and_unknown_at_a_cut():
    grey = cv2.cvtColor(TISSUE, cv2.COLOR_RGB2GRAY)
    before, after = grey[:240, :320].copy(), grey[2:242, 5:325].copy()
    before[100:124, 100:124] = after[100:124, 110:134] = TOOL[..., 0]
    step = camera_step(before, after, scale=2)
    assert (step.turn, step.shift) == pytest.approx((1, -10 - 4j), abs=0.1)
    assert camera_step(before, grey[240:, 320:].copy()) is None
