"""Choosing where to cut clips, at random inside a phase."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from trocar.video.clips import Cut, frame_rate
from trocar.video.recording import Recording

ROUNDING_S = 0.0011
"""Some containers keep times in whole milliseconds."""

Times = tuple[float, float]


def free_parts(
    recording: Recording, within: Iterable[Times], taken: Iterable[Times]
) -> list[range]:
    """The unbroken ranges of frames that lie `within` some stretches and outside those `taken`."""
    is_free = np.zeros(len(recording), bool)
    for part in (recording.between(*times_s) for times_s in within):
        is_free[part.start : part.stop] = True
    for start_s, end_s in taken:
        is_free[recording.index_at(start_s) : recording.between(start_s, end_s).stop] = False
    ends = np.flatnonzero(np.diff(is_free, prepend=False, append=False))
    return [range(first, end) for first, end in ends.reshape(-1, 2).tolist()]


def seconds_in(recording: Recording, part: range) -> float:
    return float(recording.edges_s[part.stop] - recording.edges_s[part.start])


def draw_cuts(
    recording: Recording,
    parts: Sequence[range],
    seconds: float,
    most: int,
    rng: np.random.Generator,
) -> list[Cut]:
    """Choose up to `most` clips of this length that do not overlap, in order of time.

    There are fewer only if no more fit. Each part is first given its number of clips, and its spare
    time is then shared out at random as gaps between them.
    """
    firsts = [_first_cut(recording, part, seconds) for part in parts]
    capacities = [
        int((seconds_in(recording, part) + ROUNDING_S) / (first.frames / first.rate))
        for part, first in zip(parts, firsts, strict=True)
    ]
    counts = (
        rng.multivariate_hypergeometric(capacities, min(most, sum(capacities)))
        if capacities
        else ()
    )
    return [
        cut
        for part, first, count in zip(parts, firsts, counts, strict=True)
        for cut in _spread(recording, part, first, count, rng)
    ]


def _first_cut(recording: Recording, part: range, seconds: float) -> Cut:
    rate = frame_rate(recording, part.start)
    return Cut(float(recording.edges_s[part.start]), max(1, round(seconds * rate)), rate)


def _spread(
    recording: Recording, part: range, first: Cut, count: int, rng: np.random.Generator
) -> Iterator[Cut]:
    """Place `count` clips that are as long as `first` at random in the part."""
    length_s = float(first.frames / first.rate)
    spare_s = max(0, seconds_in(recording, part) - count * length_s)
    for number, delay_s in enumerate(np.sort(rng.uniform(0, spare_s, count))):
        index = recording.index_at(first.start_s + number * length_s + delay_s + ROUNDING_S)
        yield Cut(round(float(recording.edges_s[index]), 6), first.frames, first.rate)
