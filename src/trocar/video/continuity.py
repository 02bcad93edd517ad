"""Detecting that one file continues another, as when a recorder splits an operation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain, permutations, product

import cv2
import numpy as np
from numpy.typing import NDArray

from trocar.protocol.sections import Privacy
from trocar.video.filter import LEAST_LIT_PERCENT
from trocar.video.measures import lit_percent
from trocar.video.reader import Video
from trocar.video.recording import Recording, RecordingReader
from trocar.video.split_streams import bytes_before_cut

LOST_S = 0.25
"""A recorder may lose this much of an operation while it opens its next file."""
NOISE_LEVELS = 1.0
"""The mean change in grey level that compression alone makes in a small picture."""
CLOCK_SLACK_S, LEAST_TIMED_S = 2.0, 30.0
_SIZE = 64, 48
_PART = re.compile(r"(.*(?<![a-z])(?:part|pt|chapter|vts_\d+)[ _-]?)(\d+)(\D*)", re.I)

Grey = NDArray[np.float32]


@dataclass(frozen=True)
class Continuation:
    """Two files of which the later continues the earlier. `evidence` says why, for a message."""

    earlier: Video
    later: Video
    evidence: str


@dataclass(frozen=True)
class _End:
    """The first or last picture of a file, and how much the picture changes in LOST_S there."""

    grey: Grey
    change: float


class _File:
    def __init__(self, video: Video) -> None:
        self.video, self.part = video, _PART.fullmatch(video.path.stem)
        with video.open() as file:
            self.format = file.stream.width, file.stream.height, file.stream.codec_context.name
            self.created_s = _seconds(file.container.metadata.get("creation_time", ""))

    @cached_property
    def ends(self) -> tuple[_End | None, _End | None]:
        recording = Recording([self.video], Privacy())
        last = len(recording) - 1
        step = min(last, max(1, round(LOST_S * len(recording) / self.video.duration_s)))
        with RecordingReader(recording, [0, step, last - step, last]) as reader:
            return _end(reader, 0, step), _end(reader, last, last - step)


def continuations(videos: Sequence[Video], others: Sequence[Video] = ()) -> Iterator[Continuation]:
    """Find the pairs of files in which one continues the other.

    Each of `videos` is compared with the rest and with `others`, but `others` are not compared with
    each other. Names that only differ in a number are not taken as evidence.
    """
    files, rest = list(map(_File, videos)), list(map(_File, others))
    for earlier, later in chain(permutations(files, 2), product(rest, files), product(files, rest)):
        if evidence := _evidence(earlier, later):
            yield Continuation(earlier.video, later.video, evidence)


def _evidence(earlier: _File, later: _File) -> str | None:
    if _is_next_part(earlier, later):
        return "its name says so"
    if _clock_runs_on(earlier, later):
        return "its timestamps run on"
    if earlier.format == later.format and _picture_runs_on(earlier, later):
        return "it starts with the picture that the other ends with"
    return None


def _is_next_part(earlier: _File, later: _File) -> bool:
    first, second = earlier.part, later.part
    if not first or not second or earlier.video.path.parent != later.video.path.parent:
        return False
    return (first[1], int(first[2]) + 1, first[3]) == (second[1], int(second[2]), second[3])


def _clock_runs_on(earlier: _File, later: _File) -> bool:
    """Whether the timestamps, or the files' creation times, run on from one to the other."""
    first, second = earlier.video, later.video
    if second.start_s > first.start_s + first.duration_s / 4:
        gap_s = abs(second.start_s - first.start_s - first.duration_s)
        if gap_s <= LOST_S or (gap_s < LEAST_TIMED_S and bytes_before_cut(first.path, second.path)):
            return True
    if earlier.created_s is None or later.created_s is None or earlier.format != later.format:
        return False
    apart_s = later.created_s - earlier.created_s
    durations_s = first.duration_s, second.duration_s
    return apart_s >= LEAST_TIMED_S and any(abs(apart_s - s) <= CLOCK_SLACK_S for s in durations_s)


def _picture_runs_on(earlier: _File, later: _File) -> bool:
    """Whether the later file starts with the picture that the earlier one ends with.

    The change across the join must be no larger than is usual there. It must also be far smaller
    than the difference between the files' starts, and between their ends, so that a title card or a
    still scene that every file has is not taken as evidence.
    """
    (start, end), (next_start, next_end) = earlier.ends, later.ends
    if end is None or next_start is None:
        return False
    step = _difference(end.grey, next_start.grey)
    pairs = (start, next_start), (end, next_end)
    others = [_difference(one.grey, other.grey) for one, other in pairs if one and other]
    is_small = step <= max(end.change, next_start.change) + NOISE_LEVELS
    return is_small and all(2 * step + NOISE_LEVELS < other for other in others)


def _end(reader: RecordingReader, index: int, near: int) -> _End | None:
    """Measure one end of a file. A black picture is no evidence, and gives None."""
    at_end, beside = reader.small(index), reader.small(near)
    if at_end is None or beside is None or lit_percent(at_end) < LEAST_LIT_PERCENT:
        return None
    grey, other = (
        cv2.resize(each, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        for each in (at_end, beside)
    )
    return _End(grey, _difference(grey, other))


def _difference(first: Grey, second: Grey) -> float:
    return float(np.abs(first - second).mean())


def _seconds(time_of_day: str) -> float | None:
    try:
        return datetime.fromisoformat(time_of_day).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
