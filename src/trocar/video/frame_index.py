"""Which frames a video has, when each shows, and where decoding can start.

A frame's index is its place in a plain decode. Timestamps give that without decoding, but only
where each packet is one frame and says truly when it shows. So they are checked against a decode of
the start, and a file that fails any check is decoded once in full instead.
"""

import logging
from array import array
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trocar.video.container import OpenVideo, decode, packets

CHECKED_FRAMES = 30
MOST_REORDERED = 32
"""No codec stores a frame further than this from where it shows."""
UNKNOWN = -(2**62)
LONGEST_PAUSE_S = 10
"""FFmpeg takes a longer step in a transport stream's clock for a jump, and plays on."""
_REPEATED_S = 1e-4
"""How long a frame shows whose timestamp the next one has too."""

Integers = NDArray[np.int64]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Packets:
    """What the container says of each packet. A packet's number is its place in the file."""

    stamps: Integers
    offsets: Integers
    sizes: Integers
    is_key: NDArray[np.bool_]
    is_hidden: NDArray[np.bool_]
    is_corrupt: NDArray[np.bool_]


@dataclass(frozen=True)
class FrameIndex:
    packets: Packets
    packet_of_frame: Integers
    """For each frame, the number of the packet that it comes from."""
    from_stamps: bool
    """Each frame has a packet of its own, so frames can be told apart without counting them."""

    @property
    def stamps(self) -> Integers:
        return self.packets.stamps[self.packet_of_frame]

    @property
    def has_gaps(self) -> bool:
        """Whether a few packets give no frame. Many that give none are fields, or hidden frames."""
        if not len(self.packet_of_frame):
            return False
        due = np.sum(~self.packets.is_hidden & (self.packets.stamps >= self.stamps.min()))
        return bool(0 < due - len(self.packet_of_frame) < due / 20)

    def before(self, stamp: int) -> "FrameIndex":
        """Only as far as the first frame that shows at this timestamp or later."""
        late = np.flatnonzero(self.stamps >= stamp)
        return replace(self, packet_of_frame=self.packet_of_frame[: min(late, default=None)])

    def key_indices(self) -> Integers:
        """The frames that decoding can start at, by the container's word."""
        return np.union1d([0], np.flatnonzero(self.packets.is_key[self.packet_of_frame]))

    def times_s(self, tick_s: float, frame_s: float) -> NDArray[np.float64]:
        """When each frame shows. Where the timestamps make no sense, the rate is taken as even."""
        stamps = self.stamps
        if _are_orderly(stamps):
            return np.asarray((np.sort(stamps) - stamps.min()) * tick_s)
        return np.arange(len(stamps), dtype=np.float64) * frame_s

    def played_s(self, tick_s: float, frame_s: float, *, may_jump: bool) -> NDArray[np.float64]:
        """The same, but where a timestamp is missing or the clock jumps, the rate goes on as it
        was, and the frames after that are timed by their own stamps again."""
        stamps = np.sort(self.stamps) if _are_orderly(self.stamps) else self.stamps
        steps_s = np.diff(stamps) * tick_s
        is_known = stamps != UNKNOWN
        is_sound = is_known[1:] & is_known[:-1] & (steps_s > 0)
        if may_jump:
            is_sound &= steps_s <= LONGEST_PAUSE_S
        if is_sound.all() or is_sound.mean() < 0.9:
            return self.times_s(tick_s, frame_s)
        last_sound = np.maximum.accumulate(np.where(is_sound, np.arange(len(steps_s)), -1))
        mended_s = np.append(steps_s, frame_s)[last_sound]
        mended_s[is_known[1:] & (steps_s == 0)] = _REPEATED_S
        return np.append(0, np.cumsum(mended_s))


def read_frame_index(open_video: Callable[[], OpenVideo], path: Path) -> FrameIndex:
    with open_video() as file:
        listed = _list_packets(file)
    with open_video() as file:
        decoded = (frame.pts or 0 for frame in decode(file, enumerate(packets(file))))
        start = list(islice(decoded, CHECKED_FRAMES))
        if start and not _hides_reordering(file, listed):
            order = _order_by_stamps(listed, first=start[0])
            if order is not None and order[:CHECKED_FRAMES].tolist() == start:
                return FrameIndex(listed, order, from_stamps=True)
        if len(start) == CHECKED_FRAMES:
            log.info("%s: its timestamps don't tell its frames apart, so they are counted.", path)
        order = np.append(np.array(start, np.int64), np.fromiter(decoded, np.int64))
        return FrameIndex(listed, order, from_stamps=False)


def _list_packets(file: OpenVideo) -> Packets:
    rows, flags = array("q"), array("b")
    for packet in packets(file):
        rows.extend((UNKNOWN if packet.pts is None else packet.pts, packet.pos or 0, packet.size))
        flags.extend((packet.is_keyframe, packet.is_discard, packet.is_corrupt))
    stamps, offsets, sizes = np.frombuffer(rows, np.int64).reshape(-1, 3).T
    is_key, is_hidden, is_corrupt = np.frombuffer(flags, np.bool_).reshape(-1, 3).T
    return Packets(stamps, offsets, sizes, is_key, is_hidden, is_corrupt)


def _order_by_stamps(listed: Packets, first: int) -> Integers | None:
    """The packets that show, in order. An edit list hides some; a cut leaves some undecodable."""
    shown = np.flatnonzero(~listed.is_hidden & ~listed.is_corrupt)
    if listed.is_corrupt[:-1].any() or not _are_orderly(listed.stamps[shown]):
        return None
    shown = shown[listed.stamps[shown] >= listed.stamps[first]]
    return np.asarray(shown[np.argsort(listed.stamps[shown])])


def _are_orderly(stamps: Integers) -> bool:
    """None is missing or repeated, and the clock never starts again, as in joined files."""
    order = np.argsort(stamps)
    return bool(
        (stamps != UNKNOWN).all()
        and (np.diff(stamps[order]) > 0).all()
        and (abs(order - np.arange(len(order))) <= MOST_REORDERED).all()
    )


def _hides_reordering(file: OpenVideo, listed: Packets) -> bool:
    """H.264 in AVI, for one: the codec reorders frames, yet the timestamps only count packets."""
    codec = file.stream.codec_context
    reorders = codec.name in ("h264", "hevc") and codec.has_b_frames
    return reorders and bool((np.diff(listed.stamps) > 0).all())
