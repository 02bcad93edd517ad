"""Which frames are fit to annotate: lit, steady, in focus, and unlike those already kept."""

from bisect import bisect
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import cv2
import numpy as np

from trocar.video.measures import change_percent, global_motion, lit_percent, sharpness
from trocar.video.picture import Pixels
from trocar.video.recording import Recording, RecordingReader

LEAST_LIT_PERCENT = 5
MOTION_OVER_S = 0.04
"""Motion is measured over about this long, whatever the frame rate."""
MOTION_FACTOR, LOWEST_MOTION_LIMIT, HIGHEST_MOTION_LIMIT = 8, 5.0, 25.0
"""The motion limit is a multiple of the video's median motion, kept between two bounds.

At 640x480 and 25 frames a second, the bounds are 1.6 and 8 px a frame.
"""
SHARPNESS_FACTOR, HIGHEST_SHARPNESS_LIMIT = 0.75, 0.28
MIN_CHANGE = 0.1
MOMENT_S, MOMENT_FACTOR = 0.15, 50
"""Frames closer in time than this must differ by this many times the usual minimum change."""
COMPARED = 50
"""A frame is compared with this many kept frames before it, and as many after."""
PROBES = 24


class Fault(StrEnum):
    BLACK = "black"
    MOTION = "motion"
    FOCUS = "focus"
    DUPLICATE = "duplicate"


@dataclass(frozen=True)
class Limits:
    """Limits on the values from `video.measures`. A limit of None adapts to the video."""

    max_motion: float | None = None
    min_sharpness: float | None = None
    min_change: float = MIN_CHANGE


@dataclass(frozen=True)
class FrameMeasures:
    index: int
    grey: Pixels
    motion: float
    sharpness: float

    @property
    def is_black(self) -> bool:
        return lit_percent(self.grey) < LEAST_LIT_PERCENT


class Filter:
    def __init__(self, recording: Recording, limits: Limits) -> None:
        self._times_s = recording.edges_s
        self._kept: list[tuple[int, Pixels]] = []
        self.min_change = limits.min_change
        adapts = limits.max_motion is None or limits.min_sharpness is None
        motion, sharp = _adaptive_limits(_probe(recording) if adapts else [])
        self.max_motion = motion if limits.max_motion is None else limits.max_motion
        self.min_sharpness = sharp if limits.min_sharpness is None else limits.min_sharpness

    def fault(self, measured: FrameMeasures) -> Fault | None:
        """What is wrong with the frame in itself, if anything."""
        if measured.is_black:
            return Fault.BLACK
        if measured.motion > self.max_motion:
            return Fault.MOTION
        return Fault.FOCUS if measured.sharpness < self.min_sharpness else None

    def admit(self, measured: FrameMeasures) -> Fault | None:
        """As `fault`, but also refuse a near duplicate of a frame that was admitted before."""
        if fault := self.fault(measured):
            return fault
        half = np.asarray(cv2.pyrDown(measured.grey), np.uint8)
        place = bisect(self._kept, measured.index, key=lambda kept: kept[0])
        for index, other in self._kept[max(0, place - COMPARED) : place + COMPARED]:
            same_moment = abs(self._times_s[measured.index] - self._times_s[index]) < MOMENT_S
            needed = self.min_change * (MOMENT_FACTOR if same_moment else 1)
            if change_percent(half, other) < needed or np.array_equal(half, other):
                return Fault.DUPLICATE
        self._kept.insert(place, (measured.index, half))
        return None


def around(recording: Recording, index: int) -> list[int]:
    """The frames needed to measure this one: itself, and one on either side in the same file."""
    part, within = recording.locate(index)
    video = recording.parts[part]
    step = max(1, round(MOTION_OVER_S * len(video) / video.duration_s))
    return [index + offset for offset in (-step, 0, step) if 0 <= within + offset < len(video)]


def look_at(reader: RecordingReader, index: int) -> FrameMeasures | None:
    """Measure a frame. Its motion is the greater of that just before and just after it."""
    smalls = {at: reader.small(at) for at in around(reader.recording, index)}
    greys = {at: grey for at, grey in smalls.items() if grey is not None}
    if index not in greys:
        return None
    times_s = reader.recording.edges_s
    motions = [
        global_motion(greys[a], greys[b], float(times_s[b] - times_s[a]))
        for a, b in pairwise(greys)
    ]
    return FrameMeasures(index, greys[index], max(motions, default=0.0), sharpness(greys[index]))


def _adaptive_limits(probes: list[FrameMeasures]) -> tuple[float, float]:
    """The limits on motion and sharpness that suit this video.

    They adapt because a hand-held scope is never quite still, and an old recording is never quite
    sharp.
    """
    if not probes:
        return HIGHEST_MOTION_LIMIT, 0.0
    usual_motion = float(np.median([probe.motion for probe in probes]))
    good_sharpness = float(np.percentile([probe.sharpness for probe in probes], 75))
    return (
        min(max(MOTION_FACTOR * usual_motion, LOWEST_MOTION_LIMIT), HIGHEST_MOTION_LIMIT),
        min(SHARPNESS_FACTOR * good_sharpness, HIGHEST_SHARPNESS_LIMIT),
    )


def _probe(recording: Recording) -> list[FrameMeasures]:
    """Measure frames that are spread evenly over the recording, leaving out black ones.

    In a long video they are moved toward their key frames, until reaching them all costs about a
    hundredth of a full decode.
    """
    spread = np.linspace(0, len(recording) - 1, PROBES).astype(int).tolist()
    keys = [recording.key_before(index) for index in spread]
    cost = sum(last - key for key, last in dict(zip(keys, spread, strict=True)).items())
    share = min(1, max(200, len(recording) / 100) / max(cost, 1))
    moved = {key + round(share * (index - key)) for key, index in zip(keys, spread, strict=True)}
    with RecordingReader(
        recording, (at for index in moved for at in around(recording, index))
    ) as reader:
        probes = [look_at(reader, index) for index in sorted(moved)]
    return [probe for probe in probes if probe and not probe.is_black]
