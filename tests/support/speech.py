"""Synthesised speech, and videos that have it as their sound."""

import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.signal import resample_poly

from trocar.video.sound import RATE


def spoken(text):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    command = ["espeak-ng", "--stdout", "-v", "en-us", "-s", "145", text]
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    rate = int.from_bytes(wav[24:28], "little")
    return resample_poly(np.frombuffer(wav[44:], "<i2") / 2**15, RATE, rate).astype(np.float32)


def tone(seconds, hertz=440):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)).astype(np.float32)


def with_sound(video, path, sounds, codec="aac"):
    """A copy of the video. `sounds` are samples by their start, and between them are no packets."""
    with av.open(video) as source, av.open(str(path), "w") as file:
        pictures = file.add_stream_from_template(source.streams.video[0])
        sound = file.add_stream(codec, RATE, layout="mono")
        sound.codec_context.open()
        packets = [packet for packet in source.demux(video=0) if packet.size]
        for packet in packets:
            packet.stream = pictures
        for start_s, samples in sounds.items():
            packets += _encoded(samples, start_s, sound, codec)
        for packet in sorted(packets, key=lambda each: (each.dts or 0) * each.time_base):
            file.mux(packet)
    return path


def _encoded(samples, start_s, stream, codec):
    encoder = av.CodecContext.create(codec, "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "mono", stream.format
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), round(start_s * RATE)
    packets = [*encoder.encode(frame), *encoder.encode()]
    for packet in packets:
        packet.stream = stream
    return packets
