"""Frames that are computed together give what each gives alone."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.studies import mark_of
from trocar.crowd import grading, matching, pixel_error
from trocar.dataset import Annotation, Mark, Record, category
from trocar.formats.documents import read_toml
from trocar.presets import preset_folder
from trocar.protocol import Protocol

PROTOCOL = read_toml(preset_folder("cataract") / "study.toml", Protocol)
NAMES = [each.id for each in PROTOCOL.classes]


def clicked(name, rng, spread_px):
    """With twins either way round, and some points hidden."""
    points = dict(mark_of(PROTOCOL, name).points)
    for group in PROTOCOL.instrument(name).groups:
        ids = [keypoint.id for keypoint in group]
        for key, (x, y) in zip(ids, rng.sample([points[k] for k in ids], len(ids)), strict=True):
            moved = x + rng.gauss(0, spread_px), y + rng.gauss(0, spread_px)
            points[key] = moved if rng.random() < 0.9 else None
    return Mark(name, points)


def frames(seed):
    rng = random.Random(seed)
    for _ in range(60):
        shown = rng.choices(NAMES, k=rng.randrange(3))
        answers = (shown if rng.random() < 0.8 else rng.choices(NAMES) for _ in range(9))
        annotations = [
            Annotation(f"w{worker}", tuple(clicked(name, rng, 20) for name in next(answers)))
            for worker in rng.sample(range(20), rng.randrange(1, 7))
        ]
        yield Record(Path("x"), (640, 480), annotations=tuple(annotations))


@pytest.mark.parametrize("seed", range(4))
def test_matches(seed, monkeypatch):
    asked = [(r.annotations, category(r.annotations[0].marks)) for r in frames(seed)]
    together = matching.match_frames(asked, PROTOCOL)
    monkeypatch.setattr(matching._Wanted, "is_plain", False)
    for ours, alone in zip(together, matching.match_frames(asked, PROTOCOL), strict=True):
        assert [match.workers for match in ours] == [match.workers for match in alone]
        for one, other in zip(ours, alone, strict=True):
            np.testing.assert_array_equal(one.clicks, other.clicks)


@pytest.mark.parametrize("seed", range(4))
def test_errors(seed, monkeypatch):
    together = pixel_error.error_table([*frames(seed)], PROTOCOL)
    monkeypatch.setattr(pixel_error, "_plain_turns", lambda *_: {})
    pd.testing.assert_frame_equal(together, pixel_error.error_table([*frames(seed)], PROTOCOL))


def test_answers_that_are_close_would_pass_each_other():
    rng, close = random.Random(0), 0
    for name in NAMES * 300:
        pair = (clicked(name, rng, 5),), (clicked(name, rng, 5),)
        if grading._are_close(*pair, PROTOCOL, (640, 480)):
            close += 1
            assert grading.passes(*pair, PROTOCOL, (640, 480), tips_only=True)
    assert close > 500
