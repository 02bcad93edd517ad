"""Getting chosen frames out of a video with as little decoding as it allows."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice

import av
import numpy as np
from av.video.frame import PictureType

from trocar.video.container import OpenVideo, Packet, decode, packets
from trocar.video.frame_index import UNKNOWN, FrameIndex

HELD_FRAMES = 24
CAN_SKIP = ("h264", "mpeg2video")
"""These codecs reliably mark the frames that no other frame depends on."""


class Seeker:
    """Decodes the `planned` frames in any order. It is quickest when that is nearly the video's.

    Planned frames that it passes on the way to another are kept for a while, because going back
    means decoding again from a key frame. It skips frames that are not planned, if no other frame
    depends on them.
    """

    def __init__(
        self, open_video: Callable[[], OpenVideo], frame_index: FrameIndex, planned: Iterable[int]
    ) -> None:
        self._open, self._frame_index = open_video, frame_index
        self._index_of_packet = np.full(len(frame_index.packets.sizes), -1)
        self._index_of_packet[frame_index.packet_of_frame] = range(len(frame_index.packet_of_frame))
        self._keys = frame_index.key_indices()
        self._planned = set(planned)
        self._held: dict[int, av.VideoFrame | None] = {}
        self._file = open_video()
        self._decoded: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._at: int | None = None

    def close(self) -> None:
        self._file.container.close()

    def frame(self, index: int) -> av.VideoFrame | None:
        """A planned frame, or None if it is too damaged to decode."""
        if index not in self._held:
            if not self._is_on_the_way(index):
                self._decoded = self._start_before(index)
            self._play_to(index)
        return self._held.setdefault(index, None)

    def _play_to(self, index: int) -> None:
        self._at = None
        for at, frame in self._decoded:
            if at in self._planned:
                self._held[at] = frame
            if len(self._held) > HELD_FRAMES:
                del self._held[next(iter(self._held))]
            if at >= index:
                self._at = at
                return

    def _is_on_the_way(self, index: int) -> bool:
        """Whether to decode on to this frame rather than seek.

        A seek that saves little is avoided, since it would make the current frames slow to get back
        to.
        """
        if self._at is None or index <= self._at:
            return False
        jump = self._key_before(index) - self._at - 1
        return jump <= (self._at - self._key_before(self._at)) // 4

    def _key_before(self, index: int) -> int:
        return int(self._keys[np.searchsorted(self._keys, index, side="right") - 1])

    def _start_before(self, index: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Decode from the last key frame before `index`, or else from the start of the file.

        A frame that the container wrongly marks as a key frame is forgotten.
        """
        while key := self._key_before(index):
            number = int(self._frame_index.packet_of_frame[key])
            frames = self._decode(self._packets_from(number))
            first = next((f for f in frames if self._index_of_packet[f.pts or 0] >= key), None)
            if first is not None and first.pts == number and first.pict_type == PictureType.I:
                return self._with_indices(chain([first], frames), key)
            self._keys = self._keys[self._keys != key]
        return self._with_indices(self._decode(self._rewind()), 0)

    def _with_indices(
        self, frames: Iterator[av.VideoFrame], first: int
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        if self._frame_index.from_stamps:
            return ((int(self._index_of_packet[frame.pts or 0]), frame) for frame in frames)
        return enumerate(frames, first)

    def _decode(self, numbered: Iterator[tuple[int, Packet]]) -> Iterator[av.VideoFrame]:
        codec = self._file.stream.codec_context

        def skipping() -> Iterator[tuple[int, Packet]]:
            for number, packet in numbered:
                is_planned = self._index_of_packet[number] in self._planned
                codec.skip_frame = "DEFAULT" if is_planned else "NONREF"
                yield number, packet

        can_skip = self._frame_index.from_stamps and codec.name in CAN_SKIP
        return decode(self._file, skipping() if can_skip else numbered)

    def _packets_from(self, number: int) -> Iterator[tuple[int, Packet]]:
        """The packets from this one on. If a seek does not find it, count to it from the start."""
        listed, stream = self._frame_index.packets, self._file.stream
        stamp, offset = int(listed.stamps[number]), listed.offsets[number]
        if stamp != UNKNOWN and offset > 0 and stream.time_base:
            with suppress(av.FFmpegError):
                self._file.container.seek(stamp - round(1 / stream.time_base), stream=stream)
                ahead = dropwhile(lambda p: (p.pos or 0) < offset, packets(self._file))
                found = next(ahead, None)
                if found and (found.pos, found.size) == (offset, listed.sizes[number]):
                    return self._numbered(chain([found], ahead), number)
        return islice(self._rewind(), number, None)

    def _rewind(self) -> Iterator[tuple[int, Packet]]:
        self._file.container.close()
        self._file = self._open()
        return self._numbered(packets(self._file), 0)

    def _numbered(self, ahead: Iterator[Packet], first: int) -> Iterator[tuple[int, Packet]]:
        """Number the packets. A growing file is read only as far as it was indexed."""
        return zip(range(first, len(self._index_of_packet)), ahead, strict=False)
