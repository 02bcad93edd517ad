"""Opening a video file, and reading its packets. Like a player, it reads on past any damage."""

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
"""`ffmpeg` takes the largest stream, and counts the default one as this many pixels larger."""
DROP_SEI = "filter_units=remove_types=6"
"""An FFmpeg filter that removes the metadata stored between H.264 pictures.

That can hold captions, a recorder's notes, or x264's version and the machine's number of cores.
"""

Packet: TypeAlias = "av.Packet[av.VideoStream]"


@dataclass(frozen=True)
class OpenVideo:
    """An open file, and the video stream that is read from it."""

    container: InputContainer
    stream: av.VideoStream
    codec_aspect: Fraction
    """The pixel aspect ratio that the codec states at the start of the file."""

    @classmethod
    def of(cls, container: InputContainer, stream: av.VideoStream) -> Self:
        return cls(container, stream, _codec_aspect(stream))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def start_s(self) -> float:
        """The timestamp at which a player starts the file, whether with picture or with sound."""
        return (self.container.start_time or 0) / av.time_base

    @property
    def is_transport_stream(self) -> bool:
        """Whether it is MPEG-TS or the like, which can be cut anywhere and whose clock may jump."""
        return bool(self.container.format.flags & cast(int, av.format.Flags.ts_discont.value))


def open_video(
    path: Path, *, first_stream: bool = False, ranges: Sequence[ByteRange] = ()
) -> OpenVideo:
    """Open the stream that a player would show, or else the `first_stream`.

    With `ranges`, those bytes are read in place of the file's own.
    """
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
    streams = streams if first_stream else sorted(streams, key=_stream_rank, reverse=True)
    if problem := _why_unreadable(streams):
        container.close()
        raise InputError(f"{path} {problem}")
    return OpenVideo.of(container, streams[0])


def packets(video: OpenVideo) -> Iterator[Packet]:
    """The video's packets from here on, as far as they can be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in video.container.demux(video.stream) if packet.size)


def decode(video: OpenVideo, numbered: Iterator[tuple[int, Packet]]) -> Iterator[av.VideoFrame]:
    """Decode frames in display order. Each frame's `pts` is set to the number of its packet.

    PyAV's frames don't carry their pixel aspect ratio. So if the ratio changes partway through, and
    the container does not override the codec, the new ratio is put in the frame's `opaque`.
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


def _stream_rank(stream: av.VideoStream) -> tuple[bool, int]:
    """Rank streams as the `ffmpeg` command does, but put stills and thumbnails last."""
    if stream.codec_context is None:
        return False, -1
    stills = Disposition.timed_thumbnails | Disposition.still_image
    moves = stream.frames != 1 and not stream.disposition & stills
    is_default = Disposition.default in stream.disposition
    return moves, stream.width * stream.height + DEFAULT_STREAM_PX * is_default


def _why_unreadable(streams: Sequence[av.VideoStream]) -> str | None:
    if not streams:
        return "has no moving pictures in it. Is it sound only?"
    if streams[0].codec_context is None:
        return "is in a codec that FFmpeg can't decode. Export it as H.264."
    if streams[0].width * streams[0].height > MAX_PIXELS:
        return f"has more than {MAX_PIXELS:,} pixels in a frame. Scale it down."
    return None
