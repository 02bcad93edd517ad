"""Drawing frames at random from each phase, without those that the filter drops.

The paper filters every frame and then draws. Here a phase is cut into as many equal strata as
frames are wanted, and a few random frames of each are tried until one passes. So the frames are
spread over the phase, few are measured, and one pass through the video is nearly always enough.
"""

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
"""Frames of one stratum. With their neighbours, they must fit in what a seeker holds."""
MOST_TRIES_TO_FILL = 1000
THUMBNAIL_PX = 240
MOST_KEPT_TILES, MOST_TILES_A_FAULT = 24, 6

Indices = NDArray[np.int64]
Doubt = Callable[[Image.Image], float]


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
class _Turn:
    """Try these frames in order, until the phase has `goal` frames."""

    draw: PhaseDraw
    tries: list[int]
    goal: int


class Draw:
    """Up to `per_phase` frames of each phase. Without stretches, the recording is one phase."""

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
        """Each frame as soon as it is kept. `phases` then tells what was dropped."""
        yield from self._take([turn for draw in self.phases for turn in self._strata(draw)])
        while turns := [turn for draw in self.phases for turn in self._fillers(draw)]:
            yield from self._take(turns)

    def _strata(self, draw: PhaseDraw) -> Iterator[_Turn]:
        """What one stratum fails to give, the next makes up for."""
        count = min(self._per_phase, len(draw.indices))
        for number, stratum in enumerate(np.array_split(draw.indices, count) if count else []):
            # Keep to one stretch of a phase that repeats, so as not to jump back and forth.
            runs = stratum - np.arange(len(stratum))
            run = stratum[runs == self._rng.choice(runs)]
            yield _Turn(draw, self._rng.permutation(run)[:TRIES].tolist(), goal=number + 1)

    def _fillers(self, draw: PhaseDraw) -> list[_Turn]:
        """More frames from anywhere in a phase that is still short: the more, the more failed."""
        lacking = self._per_phase - draw.kept
        allowed = MOST_TRIES_TO_FILL + 2 * TRIES * self._per_phase - len(draw.tried)
        if not lacking or allowed <= 0:
            return []
        untried = self._rng.permutation(np.setdiff1d(draw.indices, list(draw.tried)))
        count = min(allowed, 2 * lacking * (len(draw.tried) + 1) // (draw.kept + 1) + 1)
        return [_Turn(draw, [index], self._per_phase) for index in untried[:count].tolist()]

    def _take(self, turns: list[_Turn]) -> Iterator[Kept]:
        tries = (index for turn in turns for index in turn.tries)
        planned = (at for index in tries for at in around(self._recording, index))
        with RecordingReader(self._recording, planned) as reader:
            for turn in sorted(turns, key=lambda turn: turn.tries[0]):
                for index in turn.tries:
                    if turn.draw.kept < turn.goal and (kept := self._try(reader, turn.draw, index)):
                        yield kept

    def _try(self, reader: RecordingReader, draw: PhaseDraw, index: int) -> Kept | None:
        draw.tried.add(index)
        if (look := look_at(reader, index)) is None:
            return None
        if fault := self.filter.admit(look):
            draw.dropped[fault] += 1
            is_shown = draw.dropped[fault] <= MOST_TILES_A_FAULT
        else:
            draw.kept += 1
            is_shown = (draw.kept - 1) % -(-self._per_phase // MOST_KEPT_TILES) == 0
        picture = reader.picture(index) if is_shown or not fault else None
        if picture and is_shown:
            time_s, thumbnail = float(self._recording.edges_s[index]), _thumbnail(picture.image)
            within = self._recording.locate(index)[1]
            draw.tiles.append(Tile(within, time_s, fault, look.motion, look.sharpness, thumbnail))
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
