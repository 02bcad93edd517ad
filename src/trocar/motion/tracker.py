"""Giving a detector's marks identities, and places in the frames that it does not see.

The detector sees the last frame of each stretch, and optical flow carries every point there. If the
two disagree, or something has come or gone, it sees the middle frame too, and so on. So a track
begins and ends at the very frame.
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
"""What is followed of a mark that has no key points: the middle of its box."""
GOES_ON = 0.3
"""A track begins with a score of `SURE`, and goes on with one this high."""
CERTAIN = 0.8
"""Such a mark makes a track even if it is seen once, and joins none of another class."""
LOST_S = 1.5
# These are shares of the frame's diagonal.
REACH = 0.12
"""How far a mark may be from where its track was expected. It doubles while the track is lost."""
DISAGREEMENT = 0.05

COLUMNS = "frame", "time_s", "track", "instrument", "keypoint", "x", "y", "confidence"
_NONE = complex(np.nan, np.nan)


class Frame(NamedTuple):
    """`pixels` are RGB, and may be smaller than the video's."""

    number: int
    time_s: float
    pixels: NDArray[np.uint8]


@dataclass
class _Track:
    """`places` are those of its last sighting. `notes` has an array for each stretch and key point.

    Their rows are a frame, its time, the place if it was seen there, the step to it, and the score.
    """

    number: int
    places: dict[str, complex]
    seen_s: float
    velocity: complex = 0
    classes: Counter[str] = field(default_factory=Counter)
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    scores: list[float] = field(default_factory=list)
    notes: dict[str, list[Places]] = field(default_factory=lambda: defaultdict(list))

    @property
    def instrument(self) -> str:
        return self.classes.most_common(1)[0][0]


class Tracker:
    """`look` gives a frame's objects in the pixels of `size`, each once."""

    def __init__(self, look: Callable[[Frame], Sequence[Found]], size: Size) -> None:
        self._look, self._size, self._diagonal = look, size, float(np.hypot(*size))
        self._live: list[_Track] = []
        self._ended: list[_Track] = []
        self._numbers, self._scale = count(1), 1.0
        self._last: tuple[Frame, Grey] | None = None
        self.camera: list[tuple[int, float, CameraStep | None]] = []
        """For each frame: its number, its time, and the step that led to it."""

    def add(self, frames: Sequence[Frame], found: Sequence[Found]) -> None:
        """The next stretch, and what is in its last frame. The first stretch is of one frame."""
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
        self._cover(stretch, found)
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

    def _cover(self, stretch: Sequence[tuple[Frame, Grey]], found: Sequence[Found]) -> None:
        (first, _), (last, _) = stretch[0], stretch[-1]
        found = [each for each in found if each.score >= GOES_ON and _places(each.mark)]
        in_view = [track for track in self._live if track.seen_s == first.time_s]
        paths = {track.number: self._carry(track, stretch) for track in in_view}
        partners = self._match(found, paths, last.time_s)
        fresh = [each for at, each in enumerate(found) if at not in partners and each.score >= SURE]
        is_calm = not fresh and sorted(t.number for t in partners.values()) == sorted(paths)
        if len(stretch) > 2 and not (
            is_calm and all(self._agrees(paths[t.number], found[at]) for at, t in partners.items())
        ):
            middle = len(stretch) // 2
            self._cover(stretch[: middle + 1], self._look(stretch[middle][0]))
            self._cover(stretch[middle:], found)
            return
        frames = [frame for frame, _ in stretch[1:]]
        for at, track in partners.items():
            _note(track, found[at], frames, paths.get(track.number, {}))
        for each in fresh:
            self._live.append(track := _Track(next(self._numbers), {}, last.time_s))
            _note(track, each, frames, {})
        self._ended += [track for track in self._live if last.time_s - track.seen_s > LOST_S]
        self._live = [track for track in self._live if last.time_s - track.seen_s <= LOST_S]

    def _carry(self, track: _Track, stretch: Sequence[tuple[Frame, Grey]]) -> dict[str, Places]:
        """Each point's place in every frame, for as long as the flow holds it."""
        path = [np.array([*track.places.values()]) / self._scale]
        for (earlier, before), (later, after) in pairwise(stretch):
            usual = track.velocity * (later.time_s - earlier.time_s) / self._scale
            steps = path[-1] - path[-2] if len(path) > 1 else np.full_like(path[0], usual)
            places, held = np.full_like(path[-1], _NONE), ~np.isnan(path[-1])
            places[held] = follow(before, after, path[-1][held], steps[held])
            lost = held & np.isnan(places)
            places[lost] = follow(before, after, path[-1][lost])
            path.append(places)
        return dict(zip(track.places, self._scale * np.array(path).T, strict=True))

    def _agrees(self, paths: dict[str, Places], found: Found) -> bool:
        """Each point is held to the last place that the flow had for it."""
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
        """By the flow and by each track's speed so far.

        Where two cross, the flow takes both one way.
        """
        costs = np.full((len(found), len(self._live)), 1e6)
        for column, track in enumerate(self._live):
            gone_s, last = time_s - track.seen_s, _middle(track.places)
            carried = _middle(
                {name: path[-1] for name, path in paths.get(track.number, {}).items()}
            )
            guesses = np.array(
                [
                    last + track.velocity * min(gone_s, LOST_S / 2),
                    last if np.isnan(carried) else carried,
                ]
            )
            reach = (
                REACH
                * self._diagonal
                * (1 if track.number in paths else 1 + min(gone_s / LOST_S, 1))
            )
            for row, each in enumerate(found):
                away = abs(guesses - _middle(_places(each.mark))) / reach
                misnamed = (each.mark.instrument != track.instrument) * (
                    1 if each.score >= CERTAIN else 0.6
                )
                if away.min() + misnamed < 1 and (track.number in paths or each.score >= SURE):
                    costs[row, column] = np.average(away, weights=[2, 1]) + misnamed
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {int(row): self._live[column] for row, column in pairs if costs[row, column] < 1e6}


def _places(mark: Mark) -> dict[str, complex]:
    if mark.points:
        return {name: complex(*point) for name, point in mark.points.items() if point}
    box = mark.box or (masks.bounds(mark.mask) if mark.mask else None)
    return {MIDDLE: complex(box[0] + box[2], box[1] + box[3]) / 2} if box else {}


def _middle(places: dict[str, complex]) -> complex:
    return sum(places.values()) / len(places) if places else _NONE


def _note(track: _Track, found: Found, frames: Sequence[Frame], paths: dict[str, Places]) -> None:
    """A point gets the frames between only if it is seen at both ends."""
    places, last = _places(found.mark), frames[-1]
    for name, place in places.items():
        own = frames if name in paths else frames[-1:]
        rows = np.full((len(own), 5), _NONE)
        rows[:, :2] = [(frame.number, frame.time_s) for frame in own]
        rows[:, 3] = np.diff(paths[name]) if name in paths else _NONE
        rows[-1, 2], rows[-1, 4] = place, found.score
        track.notes[name].append(rows)
    if track.places and (gone_s := last.time_s - track.seen_s):
        speed = (_middle(places) - _middle(track.places)) / gone_s
        track.velocity += (speed - track.velocity) * min(1, gone_s / 0.2)
    track.places, track.seen_s = places, last.time_s
    track.classes[found.mark.instrument] += round(100 * found.score)
    track.names[found.mark.instrument] |= places.keys()
    track.scores.append(found.score)


def _rows(track: _Track, number: int, size: Size) -> Iterator[pd.DataFrame]:
    for name in (name for name in track.notes if name in track.names[track.instrument]):
        rows = np.concatenate(track.notes[name])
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
