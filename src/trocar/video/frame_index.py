"""Which frames a video has, when each is shown, and where decoding can start.

A frame's index is the number that it gets when the file is decoded from the start. Timestamps give
that number without decoding, but only if each packet is one frame and has a correct timestamp. So
their order is checked against a decode of the first frames, and a file that fails any check is
decoded once in full instead.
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
"""No codec stores a frame more than this many places from where it is shown."""
UNKNOWN = -(2**62)
LONGEST_PAUSE_S = 10
"""FFmpeg treats a longer step in a transport stream's timestamps as a jump, and skips it."""
_REPEATED_S = 1e-4
"""The duration given to a frame that has the same timestamp as the next."""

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
    """True if each frame has its own packet, so that it can be identified without counting."""

    @property
    def stamps(self) -> Integers:
        return self.packets.stamps[self.packet_of_frame]

    @property
    def has_gaps(self) -> bool:
        """Whether a few packets give no frame, which is a sign of damage.

        If many give none, they are interlaced fields or hidden frames, and nothing is wrong.
        """
        if not len(self.packet_of_frame):
            return False
        due = np.sum(~self.packets.is_hidden & (self.packets.stamps >= self.stamps.min()))
        return bool(0 < due - len(self.packet_of_frame) < due / 20)

    def before(self, stamp: int) -> "FrameIndex":
        """The index up to, but without, the first frame with this timestamp or a later one."""
        late = np.flatnonzero(self.stamps >= stamp)
        return replace(self, packet_of_frame=self.packet_of_frame[: min(late, default=None)])

    def key_indices(self) -> Integers:
        """The frames that the container marks as key frames, at which decoding can start."""
        return np.union1d([0], np.flatnonzero(self.packets.is_key[self.packet_of_frame]))

    def times_s(self, tick_s: float, frame_s: float) -> NDArray[np.float64]:
        """When each frame is shown. If the timestamps are not usable, the rate is taken as even."""
        stamps = self.stamps
        if _are_orderly(stamps):
            return np.asarray((np.sort(stamps) - stamps.min()) * tick_s)
        return np.arange(len(stamps), dtype=np.float64) * frame_s

    def played_s(self, tick_s: float, frame_s: float, *, may_jump: bool) -> NDArray[np.float64]:
        """As `times_s`, but repair single faults in the timestamps as a player does.

        Where a timestamp is missing or the clock jumps, the frame follows at the rate so far. The
        frames after it are timed by their own timestamps again.
        """
        stamps = np.sort(self.stamps) if _are_orderly(self.stamps) else self.stamps
        steps_s = np.diff(stamps) * tick_s
        is_known = stamps != UNKNOWN
        is_valid = is_known[1:] & is_known[:-1] & (steps_s > 0)
        if may_jump:
            is_valid &= steps_s <= LONGEST_PAUSE_S
        if is_valid.all() or is_valid.mean() < 0.9:
            return self.times_s(tick_s, frame_s)
        last_valid = np.maximum.accumulate(np.where(is_valid, np.arange(len(steps_s)), -1))
        mended_s = np.append(steps_s, frame_s)[last_valid]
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
            log.info("%s: decoding it all, as its timestamps give no order of frames.", path)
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
    """The numbers of the packets that are shown, in order, or None if timestamps can't tell.

    It leaves out the packets that an edit list hides, and those before the `first` that decodes.
    """
    shown = np.flatnonzero(~listed.is_hidden & ~listed.is_corrupt)
    if listed.is_corrupt[:-1].any() or not _are_orderly(listed.stamps[shown]):
        return None
    shown = shown[listed.stamps[shown] >= listed.stamps[first]]
    return np.asarray(shown[np.argsort(listed.stamps[shown])])


def _are_orderly(stamps: Integers) -> bool:
    """Whether no timestamp is missing or repeated, and the clock never restarts."""
    order = np.argsort(stamps)
    return bool(
        (stamps != UNKNOWN).all()
        and (np.diff(stamps[order]) > 0).all()
        and (abs(order - np.arange(len(order))) <= MOST_REORDERED).all()
    )


def _hides_reordering(file: OpenVideo, listed: Packets) -> bool:
    """Whether the codec reorders frames while the timestamps only count packets, as in AVI."""
    codec = file.stream.codec_context
    reorders = codec.name in ("h264", "hevc") and codec.has_b_frames
    return reorders and bool((np.diff(listed.stamps) > 0).all())
