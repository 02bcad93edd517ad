"""Drawing frames at random from each phase, without those that move too much.

The paper filters every frame and then draws. Here each phase's frames are put in a random order
and tried in turn until enough pass. The draw is the same in distribution, and flow is computed
for a few frames only.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from PIL import Image

from trocar.dataset import Stretch
from trocar.progress import track
from trocar.video.motion import Grey, adaptive_limit, global_motion, shrink
from trocar.video.picture import upright
from trocar.video.reader import Video

PROBES = 40
"""Frames spread evenly over a video, from which its usual motion is judged."""
THUMBNAIL_PX = 240


@dataclass(frozen=True)
class Candidate:
    index: int
    motion: float
    digest: bytes
    thumbnail: Image.Image


@dataclass
class PhaseDraw:
    """What was kept for one phase, and what was dropped on the way, with the reason."""

    phase: str | None
    kept: list[Candidate] = field(default_factory=list)
    dropped: list[tuple[Candidate, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Draw:
    max_motion: float
    phases: list[PhaseDraw]


def draw_frames(
    video: Video,
    stretches: Sequence[Stretch] | None,
    per_phase: int,
    seed: int,
    max_motion: float | None = None,
) -> Draw:
    """Keep up to `per_phase` frames of each phase. Without stretches, the video is one phase."""
    if max_motion is None:
        probes = np.linspace(0, len(video) - 1, PROBES).astype(int).tolist()
        max_motion = adaptive_limit([probe.motion for probe in _measure(video, probes)])
    rng = np.random.default_rng(seed)
    queues = {
        phase: rng.permutation(indices).tolist()
        for phase, indices in _indices_by_phase(video, stretches).items()
    }
    draws = {phase: PhaseDraw(phase) for phase in queues}
    seen: set[bytes] = set()
    while batches := _next_batches(queues, draws, per_phase):
        indices = [index for batch in batches.values() for index in batch]
        measured = {candidate.index: candidate for candidate in _measure(video, indices)}
        for phase, batch in batches.items():
            for candidate in (measured[index] for index in batch if index in measured):
                if len(draws[phase].kept) < per_phase:
                    _judge(candidate, draws[phase], max_motion, seen)
    return Draw(max_motion, list(draws.values()))


def _indices_by_phase(
    video: Video, stretches: Sequence[Stretch] | None
) -> dict[str | None, list[int]]:
    if stretches is None:
        return {None: list(range(len(video)))}
    indices: dict[str | None, list[int]] = {}
    for stretch in stretches:
        first, end = np.searchsorted(video.times_s + 1e-6, [stretch.start_s, stretch.end_s])
        indices.setdefault(stretch.phase, []).extend(range(first, end))
    return indices


def _next_batches(
    queues: dict[str | None, list[int]], draws: dict[str | None, PhaseDraw], per_phase: int
) -> dict[str | None, list[int]]:
    """Take more frames to try for each unfilled phase: the more, the more it has dropped."""
    batches = {}
    for phase, queue in queues.items():
        lacking = per_phase - len(draws[phase].kept)
        if lacking and queue:
            count = lacking + min(len(draws[phase].dropped), 200)
            batches[phase], queue[:] = queue[:count], queue[count:]
    return batches


def _judge(candidate: Candidate, draw: PhaseDraw, max_motion: float, seen: set[bytes]) -> None:
    if candidate.motion > max_motion:
        reason = "motion"
    elif candidate.digest in seen:
        reason = "repeat"
    else:
        seen.add(candidate.digest)
        draw.kept.append(candidate)
        return
    draw.dropped.append((candidate, reason))


def _measure(video: Video, indices: Sequence[int]) -> Iterator[Candidate]:
    """A frame's motion is the greater of that from the frame before and that to the one after."""
    wanted = set(indices)
    needed = {i + step for i in wanted for step in (-1, 0, 1) if 0 <= i + step < len(video)}
    greys: dict[int, Grey] = {}
    thumbnails: dict[int, Image.Image] = {}

    def candidate(index: int) -> Candidate:
        around = [i for i in (index - 1, index, index + 1) if i in greys]
        motions = [
            global_motion(greys[a], greys[b], video.times_s[b] - video.times_s[a])
            for a, b in pairwise(around)
        ]
        digest = hashlib.sha256(greys[index].tobytes()).digest()
        return Candidate(index, max(motions, default=0.0), digest, thumbnails.pop(index))

    for at, frame in track(video.frames(needed), f"Measuring {video.path.name}", len(needed)):
        greys[at] = shrink(frame)
        yield from map(candidate, [index for index in thumbnails if index < at])
        greys = {index: grey for index, grey in greys.items() if index >= at - 1}
        if at in wanted:
            thumbnails[at] = upright(frame, video.pixel_aspect).image
            thumbnails[at].thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    yield from map(candidate, list(thumbnails))
