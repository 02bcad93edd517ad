"""Drawing frames at random from each phase, without those that the filter drops.

Kim et al. filter every frame and then draw. Here a phase is cut into as many equal strata as frames
are wanted, and a few random frames of each stratum are tried until one passes. This spreads the
frames over the phase, measures only a few, and nearly always needs just one pass through the video.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trocar.dataset import Stretch
from trocar.video.filter import Fault, Filter, Limits, around, look_at
from trocar.video.picture import Picture
from trocar.video.recording import Recording, RecordingReader

PER_PHASE = 10
TRIES = 6
"""How many frames of a stratum are tried. With their neighbours they must fit in `HELD_FRAMES`."""
MOST_TRIES_TO_FILL = 1000
THUMBNAIL_PX = 240
MOST_KEPT_TILES, MOST_TILES_A_FAULT = 24, 6

Indices = NDArray[np.int64]
Doubt = Callable[[Image.Image], float]
"""A function that says how unsure a model is about a picture."""


@dataclass(frozen=True)
class Kept:
    index: int
    phase: str | None
    picture: Picture


@dataclass(frozen=True)
class Tile:
    """A frame that was tried, for the contact sheet."""

    index: int
    time_s: float
    fault: Fault | None
    motion: float
    sharpness: float
    thumbnail: Image.Image


@dataclass
class PhaseDraw:
    phase: str | None
    indices: Indices
    tried: set[int] = field(default_factory=set)
    kept: int = 0
    dropped: Counter[Fault] = field(default_factory=Counter)
    tiles: list[Tile] = field(default_factory=list)


@dataclass(frozen=True)
class _Attempt:
    """Try these frames in order, until the phase has `goal` frames."""

    draw: PhaseDraw
    tries: list[int]
    goal: int


class Draw:
    """A random draw of up to `per_phase` frames from each phase.

    Without `stretches`, the whole recording is one phase.
    """

    def __init__(
        self,
        recording: Recording,
        stretches: Sequence[Stretch] | None,
        per_phase: int,
        limits: Limits,
        seed: int,
        excluded: Sequence[range] = (),
    ) -> None:
        self._recording, self._per_phase = recording, per_phase
        self._rng = np.random.default_rng(seed)
        self.filter = Filter(recording, limits)
        allowed = np.ones(len(recording), bool)
        for stretch in excluded:
            allowed[stretch.start : stretch.stop] = False
        self.phases = [
            PhaseDraw(phase, indices[allowed[indices]])
            for phase, indices in _indices_by_phase(recording, stretches).items()
        ]

    def frames(self) -> Iterator[Kept]:
        """Yield each frame as soon as it is kept. Afterwards, `phases` tells what was dropped."""
        yield from self._take([attempt for draw in self.phases for attempt in self._strata(draw)])
        while attempts := [attempt for draw in self.phases for attempt in self._fillers(draw)]:
            yield from self._take(attempts)

    def _strata(self, draw: PhaseDraw) -> Iterator[_Attempt]:
        """One attempt for each stratum. If a stratum gives no frame, the next may give two."""
        count = min(self._per_phase, len(draw.indices))
        for number, stratum in enumerate(np.array_split(draw.indices, count) if count else []):
            # If the stratum spans several stretches of a phase, try one, so as to seek less.
            runs = stratum - np.arange(len(stratum))
            run = stratum[runs == self._rng.choice(runs)]
            yield _Attempt(draw, self._rng.permutation(run)[:TRIES].tolist(), goal=number + 1)

    def _fillers(self, draw: PhaseDraw) -> list[_Attempt]:
        """Attempts from anywhere in a phase that is still short of frames.

        The more frames have failed so far, the more are tried.
        """
        lacking = self._per_phase - draw.kept
        allowed = MOST_TRIES_TO_FILL + 2 * TRIES * self._per_phase - len(draw.tried)
        if not lacking or allowed <= 0:
            return []
        untried = self._rng.permutation(np.setdiff1d(draw.indices, list(draw.tried)))
        count = min(allowed, 2 * lacking * (len(draw.tried) + 1) // (draw.kept + 1) + 1)
        return [_Attempt(draw, [index], self._per_phase) for index in untried[:count].tolist()]

    def _take(self, attempts: list[_Attempt]) -> Iterator[Kept]:
        tries = (index for attempt in attempts for index in attempt.tries)
        planned = (at for index in tries for at in around(self._recording, index))
        with RecordingReader(self._recording, planned) as reader:
            for attempt in sorted(attempts, key=lambda attempt: attempt.tries[0]):
                draw = attempt.draw
                for index in attempt.tries:
                    if draw.kept < attempt.goal and (kept := self._try(reader, draw, index)):
                        yield kept

    def _try(self, reader: RecordingReader, draw: PhaseDraw, index: int) -> Kept | None:
        draw.tried.add(index)
        if (measured := look_at(reader, index)) is None:
            return None
        if fault := self.filter.admit(measured):
            draw.dropped[fault] += 1
            is_shown = draw.dropped[fault] <= MOST_TILES_A_FAULT
        else:
            draw.kept += 1
            is_shown = (draw.kept - 1) % math.ceil(self._per_phase / MOST_KEPT_TILES) == 0
        picture = reader.picture(index) if is_shown or not fault else None
        if picture and is_shown:
            time_s, thumbnail = float(self._recording.edges_s[index]), _thumbnail(picture.image)
            within = self._recording.locate(index)[1]
            motion, sharpness = measured.motion, measured.sharpness
            draw.tiles.append(Tile(within, time_s, fault, motion, sharpness, thumbnail))
        return Kept(index, draw.phase, picture) if picture and not fault else None


def most_doubtful(frames: Iterable[Kept], doubt: Doubt, per_phase: int) -> list[int]:
    """The indices of the frames of each phase with the highest `doubt`, in order of time."""
    ranks: dict[str | None, list[tuple[float, int]]] = {}
    for frame in frames:
        ranks.setdefault(frame.phase, []).append((-doubt(frame.picture.image), frame.index))
    return sorted(index for phase in ranks.values() for _, index in sorted(phase)[:per_phase])


def _indices_by_phase(
    recording: Recording, stretches: Sequence[Stretch] | None
) -> dict[str | None, Indices]:
    if stretches is None:
        return {None: np.arange(len(recording))}
    runs: dict[str | None, list[Indices]] = {}
    for stretch in stretches:
        run = recording.between(stretch.start_s, stretch.end_s)
        runs.setdefault(stretch.phase, []).append(np.arange(run.start, run.stop))
    return {phase: np.concatenate(of_phase) for phase, of_phase in runs.items()}


def _thumbnail(image: Image.Image) -> Image.Image:
    small = image.reduce(max(1, max(image.size) // THUMBNAIL_PX))
    small.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    return small
