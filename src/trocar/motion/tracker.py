"""Linking a detector's marks into tracks, and filling in the frames that it does not see.

Frames arrive in short stretches. The detector sees the last frame of each, and optical flow carries
every point to that frame. If the two disagree, or an object has come or gone, the detector also
sees the middle frame, and each half is treated in the same way. So a track begins and ends at the
exact frame.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from trocar import masks
from trocar.dataset import SURE, Found, Mark, Size
from trocar.motion.flow import CameraStep, Grey, Places, camera_step, follow
from trocar.motion.smoothing import fuse

MIDDLE = "centre"
"""The name of the point that is followed for a mark with no key points: its box's centre."""
GOES_ON = 0.3
"""A mark needs a score of `SURE` to begin a track, and only this score to continue one."""
CERTAIN = 0.8
"""A mark with this score is kept even if it is seen once, and joins no track of another class."""
LOST_S = 1.5
"""A track ends when its object has been out of view for longer than this."""
REACH = 0.12
"""How far a mark may be from where its track was expected, as a share of the frame's diagonal.

It grows to twice this while the object is out of view.
"""
DISAGREEMENT = 0.05
"""The flow and the detector disagree if they are this share of the diagonal apart."""

COLUMNS = "frame", "time_s", "track", "instrument", "keypoint", "x", "y", "confidence"
_NOWHERE = complex(np.nan, np.nan)
_NO_MATCH = 1e6


class Frame(NamedTuple):
    """A frame of the video. Its `pixels` are RGB, and may have been scaled down."""

    number: int
    time_s: float
    pixels: NDArray[np.uint8]


@dataclass
class _Track:
    """One object so far. `places` are where its points were at `seen_s`, its last sighting.

    For each key point, `history` has an array for each stretch, with a row for each frame. The
    columns are the frame's number, its time, the detected position, the step from the frame before,
    and the score. What is not known is NaN.
    """

    number: int
    places: dict[str, complex]
    seen_s: float
    velocity: complex = 0
    classes: Counter[str] = field(default_factory=Counter)
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    scores: list[float] = field(default_factory=list)
    history: dict[str, list[Places]] = field(default_factory=lambda: defaultdict(list))

    @property
    def instrument(self) -> str:
        return self.classes.most_common(1)[0][0]


class Tracker:
    """Builds tracks. `detect` finds each object of a frame once, in a picture of this `size`."""

    def __init__(self, detect: Callable[[Frame], Sequence[Found]], size: Size) -> None:
        self._detect, self._size, self._diagonal = detect, size, float(np.hypot(*size))
        self._live: list[_Track] = []
        self._ended: list[_Track] = []
        self._numbers, self._scale = count(1), 1.0
        self._last: tuple[Frame, Grey] | None = None
        self.camera: list[tuple[int, float, CameraStep | None]] = []
        """For each frame: its number, its time, and the camera's motion since the frame before."""

    def add(self, frames: Sequence[Frame], found: Sequence[Found]) -> None:
        """Add the next stretch, with what was `found` in its last frame.

        The first stretch must have just one frame.
        """
        pairs = [
            (frame, np.asarray(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY), np.uint8))
            for frame in frames
        ]
        self._scale = self._size[0] / frames[0].pixels.shape[1]
        stretch = [self._last or pairs[0], *pairs]
        for (_, before), (frame, after) in pairwise(stretch):
            self.camera.append(
                (frame.number, frame.time_s, camera_step(before, after, self._scale))
            )
        self._track_through(stretch, found)
        self._last = pairs[-1]

    def table(self) -> pd.DataFrame:
        """A row for each frame, track and point that is in view."""
        tracks = sorted([*self._ended, *self._live], key=lambda track: track.number)
        kept = [each for each in tracks if len(each.scores) > 1 or each.scores[0] >= CERTAIN]
        parts = [
            part for at, each in enumerate(kept, start=1) for part in _rows(each, at, self._size)
        ]
        if not parts:
            return pd.DataFrame(columns=list(COLUMNS))
        return pd.concat(parts).sort_values(["frame", "track"], kind="stable", ignore_index=True)

    def _track_through(self, stretch: Sequence[tuple[Frame, Grey]], found: Sequence[Found]) -> None:
        """Extend the tracks to the stretch's last frame. Its first frame is already done."""
        (first, _), (last, _) = stretch[0], stretch[-1]
        found = [each for each in found if each.score >= GOES_ON and _places(each.mark)]
        in_view = [track for track in self._live if track.seen_s == first.time_s]
        paths = {track.number: self._carry(track, stretch) for track in in_view}
        partners = self._match(found, paths, last.time_s)
        new = [each for at, each in enumerate(found) if at not in partners and each.score >= SURE]
        same_objects = not new and sorted(t.number for t in partners.values()) == sorted(paths)
        if len(stretch) > 2 and not (
            same_objects
            and all(self._agrees(paths[t.number], found[at]) for at, t in partners.items())
        ):
            middle = len(stretch) // 2
            self._track_through(stretch[: middle + 1], self._detect(stretch[middle][0]))
            self._track_through(stretch[middle:], found)
            return
        frames = [frame for frame, _ in stretch[1:]]
        for at, track in partners.items():
            _add_sighting(track, found[at], frames, paths.get(track.number, {}))
        for each in new:
            self._live.append(track := _Track(next(self._numbers), {}, last.time_s))
            _add_sighting(track, each, frames, {})
        self._ended += [track for track in self._live if last.time_s - track.seen_s > LOST_S]
        self._live = [track for track in self._live if last.time_s - track.seen_s <= LOST_S]

    def _carry(self, track: _Track, stretch: Sequence[tuple[Frame, Grey]]) -> dict[str, Places]:
        """Follow each of the track's points through the stretch. Once lost, a point is NaN."""
        path = [np.array([*track.places.values()]) / self._scale]
        for (earlier, before), (later, after) in pairwise(stretch):
            usual = track.velocity * (later.time_s - earlier.time_s) / self._scale
            steps = path[-1] - path[-2] if len(path) > 1 else np.full_like(path[0], usual)
            places, held = np.full_like(path[-1], _NOWHERE), ~np.isnan(path[-1])
            places[held] = follow(before, after, path[-1][held], steps[held])
            lost = held & np.isnan(places)
            places[lost] = follow(before, after, path[-1][lost])
            path.append(places)
        return dict(zip(track.places, self._scale * np.array(path).T, strict=True))

    def _agrees(self, paths: dict[str, Places], found: Found) -> bool:
        """Whether the detected points are near the last places that the flow had for them."""
        places = _places(found.mark)
        gaps = [
            abs(path[~np.isnan(path)][-1] - places[name])
            for name, path in paths.items()
            if name in places
        ]
        return bool(gaps) and float(np.median(gaps)) < DISAGREEMENT * self._diagonal

    def _match(
        self, found: Sequence[Found], paths: dict[int, dict[str, Places]], time_s: float
    ) -> dict[int, _Track]:
        """Assign marks to tracks, and return each matched mark's track by the mark's index.

        A track is expected both where the flow took it and where its speed so far leads. The speed
        is needed because where two instruments cross, the flow takes both the same way.
        """
        costs = np.full((len(found), len(self._live)), _NO_MATCH)
        for column, track in enumerate(self._live):
            elapsed_s, last = time_s - track.seen_s, _middle(track.places)
            carried = _middle(
                {name: path[-1] for name, path in paths.get(track.number, {}).items()}
            )
            guesses = np.array(
                [
                    last + track.velocity * min(elapsed_s, LOST_S / 2),
                    last if np.isnan(carried) else carried,
                ]
            )
            widening = 1 if track.number in paths else 1 + min(elapsed_s / LOST_S, 1)
            reach = REACH * self._diagonal * widening
            for row, each in enumerate(found):
                distances = abs(guesses - _middle(_places(each.mark))) / reach
                class_penalty = 0.0
                if each.mark.instrument != track.instrument:
                    class_penalty = 1 if each.score >= CERTAIN else 0.6
                may_continue = track.number in paths or each.score >= SURE
                if may_continue and distances.min() + class_penalty < 1:
                    costs[row, column] = np.average(distances, weights=[2, 1]) + class_penalty
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {int(row): self._live[at] for row, at in pairs if costs[row, at] < _NO_MATCH}


def _places(mark: Mark) -> dict[str, complex]:
    if mark.points:
        return {name: complex(*point) for name, point in mark.points.items() if point}
    box = mark.box or (masks.bounds(mark.mask) if mark.mask else None)
    return {MIDDLE: complex(box[0] + box[2], box[1] + box[3]) / 2} if box else {}


def _middle(places: dict[str, complex]) -> complex:
    return sum(places.values()) / len(places) if places else _NOWHERE


def _add_sighting(
    track: _Track, found: Found, frames: Sequence[Frame], paths: dict[str, Places]
) -> None:
    """Add a mark to its track. A point gets the frames between only if it is seen at both ends."""
    places, last = _places(found.mark), frames[-1]
    for name, place in places.items():
        own = frames if name in paths else frames[-1:]
        rows = np.full((len(own), 5), _NOWHERE)
        rows[:, :2] = [(frame.number, frame.time_s) for frame in own]
        rows[:, 3] = np.diff(paths[name]) if name in paths else _NOWHERE
        rows[-1, 2], rows[-1, 4] = place, found.score
        track.history[name].append(rows)
    if track.places and (elapsed_s := last.time_s - track.seen_s):
        speed = (_middle(places) - _middle(track.places)) / elapsed_s
        track.velocity += (speed - track.velocity) * min(1, elapsed_s / 0.2)
    track.places, track.seen_s = places, last.time_s
    track.classes[found.mark.instrument] += round(100 * found.score)
    track.names[found.mark.instrument] |= places.keys()
    track.scores.append(found.score)


def _rows(track: _Track, number: int, size: Size) -> Iterator[pd.DataFrame]:
    for name in (name for name in track.history if name in track.names[track.instrument]):
        rows = np.concatenate(track.history[name])
        for run in np.split(rows, np.flatnonzero(np.diff(rows[:, 0].real) > 1) + 1):
            frames, times_s, seen, steps, scores = run.T
            if (known := ~np.isnan(seen)).any():
                path = fuse(seen, steps[1:])
                x, y = path.real.clip(0, size[0]).round(2), path.imag.clip(0, size[1]).round(2)
                confidence = np.interp(frames.real, frames.real[known], scores.real[known]).round(3)
                cells = (
                    frames.real.astype(int),
                    times_s.real,
                    number,
                    track.instrument,
                    name,
                    x,
                    y,
                    confidence,
                )
                yield pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))
