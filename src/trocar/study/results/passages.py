"""Which frames get the sentences that were written for a stretch of time."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from trocar.dataset import Cue
from trocar.video.recording import SLACK_S

REPEAT_WITHIN_S = 1.0
"""A sentence that comes again this soon is one that a subtitle tool has cut in two."""


@dataclass(frozen=True)
class Passage:
    """A frame's sentences. Frames linked by shared sentences, even indirectly, share a `number`."""

    number: int
    sentences: tuple[str, ...] = ()


def passages(cues: Sequence[Cue], times_s: Mapping[int, float]) -> dict[int, Passage]:
    """For each frame, by id, that a cue covers. The cues are in order of their starts.

    >>> found = passages([Cue(0, 2, "a"), Cue(1, 3, "b"), Cue(3, 4, "c")], {7: 0, 8: 1, 9: 2, 5: 3})
    >>> [(frame, passage.number, *passage.sentences) for frame, passage in found.items()]
    [(7, 1, 'a'), (8, 1, 'a', 'b'), (9, 1, 'b'), (5, 2, 'c')]
    """
    frames = sorted(times_s, key=times_s.__getitem__)
    shown_s = [times_s[frame] + SLACK_S for frame in frames]
    found: dict[int, Passage] = {}
    number = 0
    for cue in _joined(cues):
        covered = frames[bisect_left(shown_s, cue.start_s) : bisect_left(shown_s, cue.end_s)]
        if covered and covered[0] not in found:
            number += 1
        for frame in covered:
            sentences = found[frame].sentences if frame in found else ()
            found[frame] = Passage(number, tuple(dict.fromkeys([*sentences, cue.text])))
    return found


def _joined(cues: Sequence[Cue]) -> Iterator[Cue]:
    held: Cue | None = None
    for cue in cues:
        if held and cue.text == held.text and cue.start_s <= held.end_s + REPEAT_WITHIN_S:
            held = replace(held, end_s=max(held.end_s, cue.end_s))
            continue
        if held:
            yield held
        held = cue
    if held:
        yield held
