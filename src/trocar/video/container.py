"""Opening a video file, and reading its packets as a player does: past any damage."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition

from trocar.errors import InputError

MAX_PIXELS = 40_000_000

Packet: TypeAlias = "av.Packet[av.VideoStream]"


def open_video(path: Path) -> InputContainer:
    if not path.is_file():
        raise InputError(f"{path} {'is no file' if path.exists() else 'does not exist'}.")
    try:
        container = av.open(f"file:{path}", metadata_errors="ignore")
    except av.FFmpegError as error:
        raise InputError(
            f"{path} can't be read as a video: {error.strerror}. Does a player open it?"
        ) from None
    if problem := _problem(container):
        container.close()
        raise InputError(f"{path} {problem}")
    return container


def _problem(container: InputContainer) -> str | None:
    streams = container.streams.video
    if not streams or Disposition.attached_pic in streams[0].disposition:
        return "has no moving pictures in it. Is it sound only?"
    if streams[0].codec_context is None:
        return "is in a codec that FFmpeg can't decode. Export it as H.264."
    if streams[0].width * streams[0].height > MAX_PIXELS:
        return f"has more than {MAX_PIXELS:,} pixels in a frame. Scale it down."
    return None


def packets(container: InputContainer) -> Iterator[Packet]:
    """The video's packets from here on, as far as they can be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(video=0) if packet.size)


def decode(
    container: InputContainer, numbered: Iterator[tuple[int, Packet]]
) -> Iterator[av.VideoFrame]:
    """Frames in order of display. Each one's `pts` is the number of the packet that it is from."""
    decoder = container.streams.video[0].codec_context
    for number, packet in numbered:
        packet.pts = number
        with suppress(av.FFmpegError):
            yield from decoder.decode(packet)
    with suppress(av.FFmpegError):
        yield from decoder.decode(None)
