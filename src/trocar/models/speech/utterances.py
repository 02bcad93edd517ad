"""The stretches of a recording in which something is to be heard.

Whisper makes words up for silence and its times drift, so it is given only these, one at a time.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trocar.video.sound import RATE, Samples

STEP = RATE // 50
"""Loudness is measured over so many samples."""
# These count steps.
PAUSE, MARGIN, SHORTEST, LONGEST, HELD = 45, 10, 12, 1400, 6000
SILENT_DB, ABOVE_NOISE_DB = -60, 6


class Utterance(NamedTuple):
    start_s: float
    samples: Samples

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / RATE


def find_utterances(pieces: Iterable[Samples], start_s: float) -> Iterator[Utterance]:
    """In sound that begins at `start_s`. About two minutes of it are in memory at a time."""
    held: list[Samples] = []
    length = 0
    for piece in pieces:
        held.append(piece)
        if (length := length + len(piece)) >= HELD * STEP:
            sound = np.concatenate(held)
            spans = _loud_spans(sound)
            open_from = length // STEP - PAUSE
            done = min([open_from, *(first for first, end in spans if end > open_from)])
            yield from _cut(sound, [span for span in spans if span[1] <= done], start_s)
            held, length = [sound[done * STEP :]], length - done * STEP
            start_s += done * STEP / RATE
    if length >= STEP:
        yield from _cut(sound := np.concatenate(held), _loud_spans(sound), start_s)


def _cut(sound: Samples, spans: Sequence[tuple[int, int]], start_s: float) -> Iterator[Utterance]:
    for first, end in spans:
        yield Utterance(start_s + first * STEP / RATE, sound[first * STEP : end * STEP])


def _loud_spans(sound: Samples) -> list[tuple[int, int]]:
    steps = sound[: len(sound) // STEP * STEP].reshape(-1, STEP)
    levels_db = 10 * np.log10(steps.var(axis=1) + 1e-12)
    if not (audible := levels_db[levels_db > SILENT_DB - 20]).size:
        return []
    loud = np.flatnonzero(levels_db > max(np.quantile(audible, 0.1) + ABOVE_NOISE_DB, SILENT_DB))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > PAUSE) + 1)
    return [
        span
        for run in runs
        if len(run) >= SHORTEST
        for span in _short_enough(max(run[0] - MARGIN, 0), run[-1] + MARGIN, levels_db)
    ]


def _short_enough(
    first: int, end: int, levels_db: NDArray[np.float32]
) -> Iterator[tuple[int, int]]:
    """Whisper hears 30 seconds at once. More are cut where it is quietest."""
    while end - first > LONGEST:
        later = np.convolve(levels_db[first + LONGEST // 2 : first + LONGEST], np.ones(10), "valid")
        yield first, (cut := first + LONGEST // 2 + int(later.argmin()) + 5)
        first = cut
    yield first, end
