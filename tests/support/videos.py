"""Test videos. Each frame has its own index drawn into it, as twelve black or white blocks."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np

WIDTH, HEIGHT, BITS = 192, 144, 12
TEXTURE = cv2.resize(
    np.random.default_rng(0).integers(40, 255, (60, 400, 3), np.uint8),
    (2400, 360),
    interpolation=cv2.INTER_CUBIC,
)


def picture(index, pan_px=0):
    pixels = TEXTURE[:HEIGHT, pan_px : pan_px + WIDTH].copy()
    for bit in range(BITS):
        pixels[:16, 16 * bit : 16 * bit + 16] = 255 * (index >> bit & 1)
    return pixels


def index_in(image):
    grey = np.asarray(image.convert("L").resize((WIDTH, HEIGHT)))
    return sum(int(grey[8, 16 * bit + 8] > 128) << bit for bit in range(BITS))


def write_video(path, pictures, *, codec="h264", rate=25, stamps_ms=None, options=None, setup=None):
    with av.open(
        str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}
    ) as file:
        default = (
            {"bf": "3", "g": "12", "crf": "16", "preset": "veryfast"}
            if codec == "h264"
            else {"bf": "2", "g": "12"}
        )
        stream = file.add_stream(codec, rate, default | (options or {}))
        stream.height, stream.width = pictures[0].shape[:2]
        if codec != "h264":
            stream.bit_rate = 3_000_000
        if stamps_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if setup:
            setup(stream)
        for index, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            if stamps_ms:
                frame.pts, frame.time_base = stamps_ms[index], Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def write_two_streams(path, previews=10, default=None):
    """A preview at half the size and rate, and then the 20 frames of the video itself."""
    with av.open(str(path), "w") as file:
        streams = [
            file.add_stream("h264", 20 // step, width=WIDTH // step, height=HEIGHT // step)
            for step in (2, 1)
        ]
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default
        for stream, indices in zip(streams, (range(0, 2 * previews, 2), range(20)), strict=True):
            for index in indices:
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture(index), "rgb24")))
            file.mux(stream.encode())
    return path


def add_crop_tag(path, left, top, right, bottom):
    """Put a `clap` box into a QuickTime file of WIDTH x HEIGHT whose index is at its end."""
    content = bytearray(path.read_bytes())
    sides = WIDTH - left - right, 1, HEIGHT - top - bottom, 1, left - right, 2, top - bottom, 2
    clap = struct.pack(">I4s8i", 40, b"clap", *sides)
    at = content.rindex(b"moov")
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = content.index(box, at)
        (size,) = struct.unpack_from(">I", content, at - 4)
        struct.pack_into(">I", content, at - 4, size + len(clap))
    content[at - 4 + size : at - 4 + size] = clap
    path.write_bytes(content)
