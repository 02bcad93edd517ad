"""Frames of a video by index, where the index is a frame's place in a plain decode."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from trocar.errors import InputError
from trocar.progress import track

MAX_PIXELS = 40_000_000
INDEXED_CONTAINERS = {"mp4", "matroska"}
"""These store when each frame is shown, so a frame can be found without decoding those before."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Timetable:
    """Each frame's timestamp in order of display, and the indices that decoding can start at."""

    stamps: NDArray[np.int64]
    key_indices: NDArray[np.intp]


class Video:
    """The first video stream of a file. `times_s[i]` is when frame i shows, after frame 0."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            stream = container.streams.video[0]
            self.pixel_aspect = Fraction(stream.sample_aspect_ratio or 1)
            tick_s = float(stream.time_base or 0)
            frame_s = 1 / float(stream.guessed_rate or 25)
            promised = stream.frames
        self._timetable = self._read_timetable()
        times_s = (
            self._timetable.stamps * tick_s if self._timetable else self._decode_times(frame_s)
        )
        if len(times_s) == 0:
            raise InputError(f"{path} has no frame that can be decoded.")
        self.times_s: NDArray[np.float64] = times_s - times_s[0]
        self.duration_s = float(self.times_s[-1]) + frame_s
        if len(self) < 0.95 * promised and self._is_indexed:
            log.warning("%s is cut short: %d of %d frames are there.", path, len(self), promised)

    def __len__(self) -> int:
        return len(self.times_s)

    def frames(self, indices: Iterable[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        """Decode these frames, in order of index. One that can't be decoded is left out."""
        wanted = sorted(set(indices))
        with self._open() as container:
            decoded: Iterator[tuple[int, av.VideoFrame]] | None = None
            at, frame = -1, None
            for index in wanted:
                if decoded is None or self._key_before(index) > at + 1:
                    decoded = self._decode_from(container, self._key_before(index))
                while at < index:
                    at, frame = next(decoded, (len(self), None))
                if at == index and frame is not None:
                    yield index, frame

    def _key_before(self, index: int) -> int:
        if self._timetable is None:
            return 0
        keys = self._timetable.key_indices
        return int(keys[np.searchsorted(keys, index, side="right") - 1])

    def _decode_from(
        self, container: InputContainer, key_index: int
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        if self._timetable is None:
            yield from enumerate(_decode(container))
            return
        stamps = self._timetable.stamps
        if key_index > 0:
            container.seek(int(stamps[key_index]), stream=container.streams.video[0])
        for frame in _decode(container):
            # A seek may land early, so the frame's own timestamp says which one it is.
            if frame.pts is not None and frame.pts >= stamps[key_index]:
                yield int(np.searchsorted(stamps, frame.pts)), frame

    def _read_timetable(self) -> _Timetable | None:
        """Read timestamps from the packets. None where only a full decode can be trusted."""
        with self._open() as container:
            self._is_indexed = bool(INDEXED_CONTAINERS & set(container.format.name.split(",")))
            first = next(_decode(container), None)
        if not self._is_indexed or first is None or first.pts is None:
            return None
        stamps, keys = [], [first.pts]
        with self._open() as container:
            for packet in _packets(container):
                if not packet.size or packet.is_discard or packet.is_corrupt:
                    continue
                if packet.pts is None:
                    return None
                if packet.pts >= first.pts:
                    stamps.append(packet.pts)
                    keys += [packet.pts] * packet.is_keyframe
        ordered = np.unique(np.array(stamps, dtype=np.int64))
        if len(ordered) < len(stamps):
            return None
        return _Timetable(ordered, np.unique(np.searchsorted(ordered, keys)))

    def _decode_times(self, frame_s: float) -> NDArray[np.float64]:
        with self._open() as container:
            frames = track(_decode(container), f"Indexing {self.path.name}")
            times_s = np.array([np.nan if f.pts is None else f.time for f in frames], dtype=float)
        if (np.diff(times_s) > 0).all() and not np.isnan(times_s).any():
            return times_s
        return np.arange(len(times_s), dtype=np.float64) * frame_s

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        if not self.path.is_file():
            raise InputError(
                f"{self.path} {'is no file' if self.path.exists() else 'does not exist'}."
            )
        try:
            container = av.open(f"file:{self.path}", metadata_errors="ignore")
        except av.FFmpegError as error:
            raise InputError(f"{self.path} can't be read as a video: {error.strerror}.") from None
        with container:
            if not container.streams.video:
                raise InputError(f"{self.path} has no pictures in it. Is it sound only?")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise InputError(f"{self.path} has more than {MAX_PIXELS:,} pixels in a frame.")
            yield container


def _packets(container: InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    try:
        yield from container.demux(container.streams.video[0])
    except av.FFmpegError as error:
        log.warning("%s is damaged, and was read only so far: %s.", container.name, error.strerror)


def _decode(container: InputContainer) -> Iterator[av.VideoFrame]:
    """Every frame from here on, passing over damaged packets as a player does."""
    for packet in _packets(container):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue
