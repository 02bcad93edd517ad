"""A small copy of a recording that any browser plays, with the same frames at the same times."""

import heapq
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from PIL import Image, ImageOps

from trocar.video.container import DROP_SEI, OpenVideo, Packet, open_video, packets
from trocar.video.picture import Pixels
from trocar.video.recording import Recording, RecordingReader
from trocar.video.tags import Orientation, Tags

LONGEST_SIDE_PX = 640
KEY_FRAME_EVERY = 12
"""Key frames are close together, so that stepping back one frame is quick."""
MOST_BETWEEN_KEY_FRAMES = 300
THUMBNAILS, THUMBNAIL_PX = 100, 160

ROUNDING_S = 1e-4
_TICK_S = Fraction(1, 90_000)
_BT601 = 6
_BLANK = np.zeros((480, 640, 3), np.uint8)
_X264 = {"preset": "veryfast", "crf": "27", "bf": "0", "g": str(KEY_FRAME_EVERY)}


def write_proxy(recording: Recording, path: Path, excluded: Sequence[range] = ()) -> Iterator[int]:
    """Write the copy as H.264 in MP4, and yield each frame's index so that progress can be shown.

    The copy has the protocol's crop and privacy masks, and no sound or metadata. `excluded` frames
    are black. It is first encoded into a file with no name, so a killed process leaves nothing.
    """
    with TemporaryFile(dir=path.parent) as scratch:
        yield from _encode(recording, scratch, excluded, range(len(recording)))
        with _read_back(scratch) as encoded:
            _write_packets(encoded, packets(encoded), path)


def amend_proxy(
    recording: Recording, earlier: Path, path: Path, excluded: Sequence[range], changed: range
) -> None:
    """As `write_proxy`, but encode only the `changed` frames and copy the rest from `earlier`.

    The range is widened to the nearest key frames.
    """
    with open_video(earlier) as old:
        keys = [packet.pts or 0 for packet in packets(old) if packet.is_keyframe]
    starts = [recording.index_at(float(ticks * _TICK_S) + ROUNDING_S) for ticks in keys]
    part = range(
        max((at for at in starts if at <= changed.start), default=0),
        min((at for at in starts if at >= changed.stop), default=len(recording)),
    )
    first, end = _ticks(recording, part.start), _ticks(recording, part.stop)
    with TemporaryFile(dir=path.parent) as scratch:
        deque(_encode(recording, scratch, excluded, part), maxlen=0)
        with open_video(earlier) as old, _read_back(scratch) as new:
            kept = (packet for packet in packets(old) if not first <= (packet.pts or 0) < end)
            merged = heapq.merge(kept, _delayed(packets(new), first), key=lambda p: p.pts or 0)
            _write_packets(old, merged, path)


def write_silent_copy(recording: Recording, path: Path) -> Iterator[int]:
    """As `write_proxy`, but copy the frames unchanged if browsers can play them, which is quick."""
    if not _plays_as_it_is(recording):
        yield from write_proxy(recording, path)
        return
    with recording.parts[0].open() as source:
        _write_packets(source, packets(source), path, DROP_SEI)


def thumbnails(recording: Recording) -> Image.Image:
    """A row of THUMBNAILS pictures, spread evenly over the recording."""
    times_s = (np.arange(THUMBNAILS) + 0.5) * recording.edges_s[-1] / THUMBNAILS
    indices = [recording.index_at(time_s) for time_s in times_s]
    width, height = THUMBNAIL_PX, THUMBNAIL_PX * 3 // 4
    strip = Image.new("RGB", (THUMBNAILS * width, height))
    with RecordingReader(recording, indices) as reader:
        for place, index in enumerate(indices):
            if (pixels := reader.preview(index, width)) is not None:
                tile = ImageOps.pad(Image.fromarray(pixels), (width, height))
                strip.paste(tile, (place * width, 0))
    return strip


def _plays_as_it_is(recording: Recording) -> bool:
    """Whether nothing must be hidden, and a browser shows the bare stream as Trocar reads it."""
    video, *others = recording.parts
    if others or recording.privacy.hidden or video.tags != Tags():
        return False
    if np.diff([*video.key_indices, len(video)]).max() > MOST_BETWEEN_KEY_FRAMES:
        return False
    with video.open() as file:
        container, stream, first = file.container, file.stream, dict(video.frames([0])).get(0)
        return (
            "mp4" in container.format.name
            and (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
            and (stream.start_time, container.start_time, stream.frames) == (0, 0, len(video))
            and first is not None
            and not first.interlaced_frame
            and Orientation.of(first) == Orientation()
        )


@contextmanager
def _read_back(scratch: IO[bytes]) -> Iterator[OpenVideo]:
    scratch.seek(0)
    with av.open(scratch, "r", "mp4") as file:
        yield OpenVideo.of(file, file.streams.video[0])


def _encode(
    recording: Recording, into: IO[bytes], excluded: Sequence[range], part: range
) -> Iterator[int]:
    """Encode the frames of `part`, with times that start from 0."""
    with (
        av.open(into, "w", "mp4") as file,
        closing(_pictures(recording, part, excluded)) as pictures,
    ):
        rate = Fraction(len(recording) / recording.edges_s[-1]).limit_denominator(1001)
        stream = file.add_stream("h264", rate, _X264)
        stream.codec_context.time_base, stream.codec_context.colorspace = _TICK_S, _BT601
        for index, pixels in pictures:
            if not stream.codec_context.is_open:
                stream.height, stream.width = (side + side % 2 for side in pixels.shape[:2])
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = _ticks(recording, index) - _ticks(recording, part.start)
            frame.time_base = _TICK_S
            file.mux(stream.encode(frame))
            yield index
        file.mux(stream.encode())


def _pictures(
    recording: Recording, part: range, excluded: Sequence[range]
) -> Generator[tuple[int, Pixels], None, None]:
    """Each frame's pixels, all at the size of the recording's first frame."""
    with RecordingReader(recording, first := range(min(len(recording), 100))) as reader:
        previews = (reader.preview(index, LONGEST_SIDE_PX) for index in first)
        black = np.zeros_like(next((each for each in previews if each is not None), _BLANK))
    shown = {index for index in part if not any(index in stretch for stretch in excluded)}
    with RecordingReader(recording, shown) as reader:
        for index in part:
            pixels = reader.preview(index, LONGEST_SIDE_PX) if index in shown else None
            if pixels is not None and pixels.shape != black.shape:
                pixels = np.asarray(ImageOps.pad(Image.fromarray(pixels), black.shape[1::-1]))
            yield index, black if pixels is None else pixels


def _ticks(recording: Recording, index: int) -> int:
    return round(float(recording.edges_s[index]) / _TICK_S)


def _delayed(each: Iterable[Packet], ticks: int) -> Iterator[Packet]:
    for packet in each:
        packet.pts = packet.dts = (packet.pts or 0) + ticks
        yield packet


def _write_packets(
    like: OpenVideo, each: Iterable[Packet], path: Path, bitstream_filter: str = "null"
) -> None:
    with av.open(f"file:{path}", "w", "mp4", options={"movflags": "faststart"}) as file:
        stream = file.add_stream_from_template(like.stream)
        through = BitStreamFilterContext(bitstream_filter, like.stream, stream)
        for packet in chain.from_iterable(map(through.filter, each)):
            packet.stream = stream
            file.mux(packet)
