"""A recording's sound as one channel, in step with its picture. Gaps are filled with silence."""

import io
import wave
from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np
from av.stream import Disposition
from numpy.typing import NDArray

from trocar.video.container import OpenVideo
from trocar.video.reader import Video
from trocar.video.recording import Recording

RATE = 16_000
DRIFT = RATE // 10
"""Sound within this many samples of its timestamp is played on without a gap or a cut."""

Samples = NDArray[np.float32]


def has_sound(recording: Recording) -> bool:
    for part in recording.parts:
        with part.open() as file:
            if _stream_of(file):
                return True
    return False


def read_sound(recording: Recording, start_s: float, end_s: float) -> Iterator[Samples]:
    """Yield the sound from `start_s` to `end_s`, in short consecutive pieces."""
    at, end = round(start_s * RATE), round(end_s * RATE)
    for time_s, samples in _pieces(recording, start_s, end_s):
        if (early := at - round(time_s * RATE)) < -DRIFT:
            yield from _silence(min(-early, end - at))
            at += min(-early, end - at)
        piece = samples[early if early > DRIFT else 0 :][: end - at]
        at += len(piece)
        yield piece
    yield from _silence(end - at)


def as_wav(pieces: Iterator[Samples]) -> bytes:
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for piece in pieces:
            file.writeframes((piece.clip(-1, 1) * 32_767).astype("<i2").tobytes())
    return buffer.getvalue()


def _silence(length: int) -> Iterator[Samples]:
    return (np.zeros(min(RATE, length - at), np.float32) for at in range(0, length, RATE))


def _pieces(recording: Recording, start_s: float, end_s: float) -> Iterator[tuple[float, Samples]]:
    for part, begins_s in zip(recording.parts, recording.starts_s.tolist(), strict=False):
        first_s, last_s = max(start_s - begins_s, 0), min(end_s - begins_s, part.duration_s)
        for time_s, samples in _decoded(part, first_s, last_s) if first_s < last_s else ():
            before = max(round((first_s - time_s) * RATE), 0)
            if before < len(samples):
                yield begins_s + time_s + before / RATE, samples[before:]


def _decoded(video: Video, first_s: float, last_s: float) -> Iterator[tuple[float, Samples]]:
    """Yield timed pieces from a little before `first_s` up to `last_s`, or until reading fails."""
    clock, resamplers, time_s = video.clock, {}, 0.0
    with video.open() as file, suppress(av.FFmpegError):
        if (stream := _stream_of(file)) is None:
            return
        if first_s > 1 and len(clock.shifts_s) == 1:
            file.container.seek(round((first_s - 1 - clock.shifts_s[0]) * av.time_base))
        for packet in file.container.demux(stream):
            if packet.pts is not None and packet.time_base and packet.pos is not None:
                time_s = clock.played_s(float(packet.pts * packet.time_base), packet.pos)
            if time_s >= last_s:
                return
            frames = []
            with suppress(av.FFmpegError):
                frames = packet.decode()
            for frame in frames:
                if (form := (frame.format.name, frame.layout.name, frame.rate)) not in resamplers:
                    resamplers[form] = av.AudioResampler("flt", "mono", RATE)
                for mono in resamplers[form].resample(frame):
                    yield time_s, np.asarray(mono.to_ndarray()[0], np.float32)
                    time_s += mono.samples / RATE


def _stream_of(file: OpenVideo) -> av.AudioStream | None:
    streams = [stream for stream in file.container.streams.audio if stream.codec_context]
    return max(streams, key=lambda stream: Disposition.default in stream.disposition, default=None)
