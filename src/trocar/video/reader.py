"""Reading a video's frames by index, which counts from 0 as in a decode of the whole file."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from trocar.errors import InputError
from trocar.video.byte_ranges import ByteRange
from trocar.video.container import OpenVideo, open_video
from trocar.video.frame_index import MOST_REORDERED, UNKNOWN, read_frame_index
from trocar.video.seeking import Seeker
from trocar.video.split_streams import bytes_before_cut
from trocar.video.tags import Tags

CODEC_DELAY_S = 0.1
"""Sound that starts this little before the picture is only an encoder's padding."""
CLOCK_JUMP_S = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    """A recorder split one stream: after `own_bytes` of a file, it goes on in `following`."""

    own_bytes: int
    following: "Video"


@dataclass(frozen=True)
class Clock:
    """Converts a file's timestamps to the times at which a player shows them.

    `shifts_s` has one offset for each stretch between jumps in the timestamps. `places` are the
    frames' byte positions in the file and `times_s` their times. From those, the position of any
    other packet tells which stretch it belongs to.
    """

    shifts_s: NDArray[np.float64]
    places: NDArray[np.float64]
    times_s: NDArray[np.float64]

    def played_s(self, stamp_s: float, place: int) -> float:
        candidates_s, near_s = stamp_s + self.shifts_s, np.interp(place, self.places, self.times_s)
        return float(candidates_s[abs(candidates_s - near_s).argmin()])


class Video:
    """The video stream that a player shows of a file. `times_s[i]` is when frame i is shown.

    A file that ends in a `split` gets all frames up to the first that the following file can decode
    alone. A file that `continues` another starts with that frame, and may have no frames at all.

    With `as_played=False` it follows the earlier rules, on which the frames of older studies
    depend. Those take the first stream, count time from its first frame, and assume an even rate
    if the timestamps jump.
    """

    def __init__(
        self,
        path: Path,
        *,
        as_played: bool = True,
        split: Split | None = None,
        continues: bool = False,
    ) -> None:
        self.path, self._split = path, split
        ranges = [ByteRange(path, split.own_bytes), *split.following._head()] if split else []
        self.open = partial(open_video, path, first_stream=not as_played, ranges=ranges)
        with self.open() as file:
            self.tags, self.start_s = Tags.of(file), file.start_s
            self._tick_s = float(file.stream.time_base or 0)
            frame_s, promised_s = 1 / float(file.stream.guessed_rate or 25), _promised_s(file)
            may_jump = file.is_transport_stream
        index = read_frame_index(self.open, path)
        self._frame_index = index.before(split.following._first_stamp()) if split else index
        if len(self) == 0 and not continues:
            raise InputError(f"{path} has no frame that can be decoded. Does a player open it?")
        self.key_indices = self._frame_index.key_indices()
        if as_played:
            self.times_s = self._as_played_s(frame_s, may_jump, continues)
        else:
            self.times_s = self._frame_index.times_s(self._tick_s, frame_s)
        self.is_damaged = False
        if split:
            self.duration_s = split.following.start_s - self.start_s
            return
        self.duration_s = float(self.times_s.max(initial=0)) + frame_s
        is_short = len(self) > 0 and self.duration_s < 0.95 * promised_s - 0.2
        self.is_damaged = bool(is_short or index.packets.is_corrupt.any() or index.has_gaps)
        if self.is_damaged:
            log.warning(
                "%s is cut short or damaged. Its %d readable frames (%.1f s) are used.",
                *(path, len(self), self.duration_s),
            )

    def __len__(self) -> int:
        return len(self._frame_index.packet_of_frame)

    def seeker(self, planned: Iterable[int]) -> Seeker:
        return Seeker(self.open, self._frame_index, planned)

    def frames(self, indices: Iterable[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        """Decode these frames, in order of index. One that can't be decoded is left out."""
        wanted = sorted(set(indices))
        with closing(self.seeker(wanted)) as seeker:
            for index in wanted:
                if (frame := seeker.frame(index)) is not None:
                    yield index, frame

    @cached_property
    def clock(self) -> Clock:
        """The clock that keeps other streams, such as the sound, in step with the frames."""
        stamps, index = self._frame_index.stamps[1:], self._frame_index
        if not len(stamps) or (stamps == UNKNOWN).any():
            return Clock(np.array([-self.start_s]), np.zeros(1), np.zeros(1))
        shifts_s = self.times_s[1:] - stamps * self._tick_s
        runs = np.split(shifts_s, np.flatnonzero(abs(np.diff(shifts_s)) > CLOCK_JUMP_S) + 1)
        order = np.argsort(places := index.packets.offsets[index.packet_of_frame])
        medians_s = np.array([np.median(run) for run in runs])
        return Clock(medians_s, places[order].astype(float), self.times_s[order])

    def _as_played_s(self, frame_s: float, may_jump: bool, continues: bool) -> NDArray[np.float64]:
        """Each frame's time. If the sound starts first, the first frame is shown from the start."""
        if len(self) == 0:
            return np.zeros(0)
        times_s = self._frame_index.played_s(self._tick_s, frame_s, may_jump=may_jump)
        late_s = self._first_stamp() * self._tick_s - self.start_s
        if continues and self._first_stamp() != UNKNOWN:
            return times_s + late_s
        if late_s > CODEC_DELAY_S:
            times_s[1:] += late_s
        return times_s

    def _first_stamp(self) -> int:
        if len(self):
            return int(self._frame_index.stamps[0])
        return self._split.following._first_stamp() if self._split else -UNKNOWN

    def _head(self) -> list[ByteRange]:
        """The bytes at the start of this file that the previous file's last frames may need."""
        past = self._frame_index.packet_of_frame[:1] + MOST_REORDERED
        size = self._split.own_bytes if self._split else self.path.stat().st_size
        offsets = self._frame_index.packets.offsets[past[0] :] if len(self) else np.zeros(0)
        if (within := offsets[(offsets > 0) & (offsets < size)]).size:
            return [ByteRange(self.path, int(within[0]))]
        return [ByteRange(self.path, size), *(self._split.following._head() if self._split else ())]


def read_parts(paths: Sequence[Path], not_as_played: Collection[Path] = ()) -> list[Video]:
    """Open the files of one recording, in order. No frame is lost where a stream was split."""
    bytes_before = {
        earlier: bytes_before_cut(earlier, later)
        for earlier, later in pairwise(paths)
        if earlier not in not_as_played and later not in not_as_played
    }
    continuing = {later for earlier, later in pairwise(paths) if bytes_before.get(earlier)}
    videos: list[Video] = []
    for path in reversed(paths):
        split = Split(own_bytes, videos[-1]) if (own_bytes := bytes_before.get(path)) else None
        as_played = path not in not_as_played
        videos.append(Video(path, as_played=as_played, split=split, continues=path in continuing))
    return videos[::-1]


def _promised_s(file: OpenVideo) -> float:
    """How long the file's header says that the video is."""
    container, stream = file.container, file.stream
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    if ticks and stream.time_base:
        return float(ticks * stream.time_base)
    return ((container.duration or 0) - (container.start_time or 0)) / av.time_base
