"""Opening a video file, and reading its packets as a player does: past any damage."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self, TypeAlias, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from trocar.confinement import require_allowed
from trocar.errors import InputError
from trocar.video.byte_ranges import ByteRange, JoinedFile

MAX_PIXELS = 40_000_000
DEFAULT_STREAM_PX = 5_000_000
"""What being a file's default stream is worth to the `ffmpeg` command, against a larger one."""

Packet: TypeAlias = "av.Packet[av.VideoStream]"


@dataclass(frozen=True)
class OpenVideo:
    """A file, with the one of its streams that is read."""

    container: InputContainer
    stream: av.VideoStream
    codec_aspect: Fraction
    """The shape of a pixel by the codec's own word, at the start of the file."""

    @classmethod
    def of(cls, container: InputContainer, stream: av.VideoStream) -> Self:
        return cls(container, stream, _codec_aspect(stream))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def start_s(self) -> float:
        """Where the file's clock stands when a player begins, be it with the sound."""
        return (self.container.start_time or 0) / av.time_base

    @property
    def is_transport_stream(self) -> bool:
        """MPEG-TS and its like, which can be cut at any byte, and whose clock may jump."""
        return bool(self.container.format.flags & cast(int, av.format.Flags.ts_discont.value))


def open_video(
    path: Path, *, first_stream: bool = False, ranges: Sequence[ByteRange] = ()
) -> OpenVideo:
    """With `ranges`, those bytes are read in place of the file's."""
    require_allowed(path)
    if not path.is_file():
        raise InputError(f"{path} {'is no file' if path.exists() else 'does not exist'}.")
    try:
        file = JoinedFile(ranges) if ranges else f"file:{path}"
        container = av.open(file, "r", metadata_errors="ignore")
    except av.FFmpegError as error:
        raise InputError(
            f"{path} can't be read as a video: {error.strerror}. Does a player open it?"
        ) from None
    streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
    streams = streams if first_stream else sorted(streams, key=_merit, reverse=True)
    if problem := _problem(streams):
        container.close()
        raise InputError(f"{path} {problem}")
    return OpenVideo.of(container, streams[0])


def packets(video: OpenVideo) -> Iterator[Packet]:
    """The video's packets from here on, as far as they can be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in video.container.demux(video.stream) if packet.size)


def decode(video: OpenVideo, numbered: Iterator[tuple[int, Packet]]) -> Iterator[av.VideoFrame]:
    """Frames in order of display. Each one's `pts` is the number of the packet that it is from.

    PyAV's frames don't tell the shape of their pixels. So where that changes midway, and the
    container does not overrule the codec, a frame's `opaque` is its pixel aspect ratio.
    """
    decoder = video.stream.codec_context
    follows_codec = (video.stream.sample_aspect_ratio or 1) == video.codec_aspect
    changed: dict[int | None, Fraction] = {}

    def decoded(packet: "Packet | None") -> list[av.VideoFrame]:
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            return []
        aspect = _codec_aspect(video.stream)
        if packet is not None and follows_codec and aspect != video.codec_aspect:
            changed[packet.pts] = aspect
        for frame in frames:
            frame.opaque = changed.pop(frame.pts, None)
        return frames

    for number, packet in numbered:
        packet.pts = number
        yield from decoded(packet)
    yield from decoded(None)


def _codec_aspect(stream: av.VideoStream) -> Fraction:
    return Fraction(stream.codec_context.sample_aspect_ratio or 1)


def _merit(stream: av.VideoStream) -> tuple[bool, int]:
    """As the `ffmpeg` command chooses, but a still picture or a row of thumbnails never wins."""
    if stream.codec_context is None:
        return False, -1
    stills = Disposition.timed_thumbnails | Disposition.still_image
    moves = stream.frames != 1 and not stream.disposition & stills
    is_default = Disposition.default in stream.disposition
    return moves, stream.width * stream.height + DEFAULT_STREAM_PX * is_default


def _problem(streams: Sequence[av.VideoStream]) -> str | None:
    if not streams:
        return "has no moving pictures in it. Is it sound only?"
    if streams[0].codec_context is None:
        return "is in a codec that FFmpeg can't decode. Export it as H.264."
    if streams[0].width * streams[0].height > MAX_PIXELS:
        return f"has more than {MAX_PIXELS:,} pixels in a frame. Scale it down."
    return None
