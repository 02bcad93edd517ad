"""Writing a stretch of a recording as a clip: a silent H.264 MP4 with a constant frame rate.

A clip is always encoded afresh. A copied stream would begin at a key frame, so the file would still
hold hidden frames from before the clip. It would also keep the recorder's metadata.
"""

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image, ImageOps

from trocar.dataset import Size
from trocar.errors import Action, InputError, Remedy
from trocar.progress import track
from trocar.protocol.sections import Privacy
from trocar.video.container import DROP_SEI
from trocar.video.picture import Pixels
from trocar.video.reader import Video
from trocar.video.recording import SLACK_S, Recording, RecordingReader

LONGEST_S = 600
LONGEST_SIDE_PX = 1280
HIGHEST_RATE = 60
USUAL_RATES = [
    *map(Fraction, range(1, 241)),
    *(Fraction(1000 * whole, 1001) for whole in (15, 24, 30, 60, 120, 240)),
]

_BT709 = 1
_MP4 = {"movflags": "faststart", "fflags": "bitexact", "use_editlist": "0"}
_X264 = {"preset": "veryfast", "crf": "23", "bf": "0", "g": "30"}
"""There are no B-frames and key frames are close together, so that stepping back is quick."""


class DamagedVideoError(InputError):
    """A frame that a clip needs can't be decoded."""


@dataclass(frozen=True)
class Cut:
    """Where a clip starts in its recording, how many frames it has, and their rate."""

    start_s: float
    frames: int
    rate: Fraction

    @classmethod
    def of(cls, recording: Recording, part: range) -> Self:
        """The cut that shows exactly this range of the recording's frames."""
        start_s, end_s = float(recording.edges_s[part.start]), float(recording.edges_s[part.stop])
        rate = frame_rate(recording, part.start)
        if (frames := max(1, math.ceil((end_s - start_s) * rate - 0.51))) > LONGEST_S * rate + 1:
            raise InputError(
                f"A clip lasts {LONGEST_S // 60} minutes at most, and this one would last "
                f"{end_s - start_s:.1f} s. Divide it into shorter ones."
            )
        return cls(round(start_s, 6), frames, rate)

    @classmethod
    def lasting(cls, start_s: float, duration_s: float, rate: float) -> Self:
        """The cut with the start, duration and frame rate that a study has stored for a clip."""
        return cls(start_s, round(duration_s * rate), Fraction(rate).limit_denominator(10_000))

    @property
    def duration_s(self) -> float:
        return round(float(self.frames / self.rate), 6)

    @property
    def end_s(self) -> float:
        """A time just after `last_s`. It comes before the next frame even if times are rounded."""
        return round(self.moment_s(self.frames - 1) + 0.25 / float(self.rate), 6)

    @property
    def last_s(self) -> float:
        """The last moment of the recording that the clip shows."""
        return self.moment_s(self.frames - 1)

    def shows_any(self, stretches_s: Iterable[tuple[float, float]]) -> bool:
        """Whether the clip shows part of any of these stretches. A stretch excludes its end."""
        return any(
            start_s - SLACK_S <= self.last_s and self.start_s < end_s - SLACK_S
            for start_s, end_s in stretches_s
        )

    def moment_s(self, frame: int) -> float:
        """The middle of one of the clip's frames. It shows what the recording shows then."""
        return self.start_s + (frame + 0.5) / float(self.rate)


def frame_rate(recording: Recording, index: int) -> Fraction:
    """The usual frame rate of the file that has this frame, divided down to 60 or less."""
    video = recording.parts[recording.locate(index)[0]]
    steps_s = np.diff(video.times_s, append=video.duration_s)
    middle_s = np.quantile(steps_s, 0.5, method="lower")
    measured = 1 / steps_s[abs(steps_s - middle_s) < 0.3 * middle_s].mean()
    rate = min(USUAL_RATES, key=lambda usual: abs(usual - measured))
    if abs(rate - measured) > 0.005 * measured:
        rate = Fraction(measured).limit_denominator(100)
    return rate / math.ceil(rate / HIGHEST_RATE)


def check_ready_clip(path: Path) -> None:
    """Raise InputError unless the whole file can be one clip."""
    recording = Recording([video := Video(path)], Privacy())
    try:
        Cut.of(recording, range(len(video)))
    except InputError:
        raise InputError(
            f"{path} lasts {video.duration_s:.0f} s, and a clip may last {LONGEST_S} s at most.",
            Remedy("To cut clips from it, add it as a video", Action.ADD_VIDEOS),
        ) from None
    intact = sum(not frame.is_corrupt for _, frame in video.frames(range(len(video))))
    if video.is_damaged or intact < len(video):
        raise DamagedVideoError(f"{path} is cut short or damaged. Copy or export it again.")


def write_clip(
    recording: Recording, cut: Cut, path: Path, description: str = "Cutting a clip"
) -> Image.Image:
    """Write the clip with the recording's crop and privacy masks, and return its middle frame."""
    with av.open(str(path), "w", "mp4", options=_MP4) as file:
        with closing(_pictures(recording, cut)) as pictures:
            encoder = _Encoder(file, cut.rate, poster := next(pictures))
            for number, pixels in enumerate(track(pictures, description, cut.frames - 1), start=1):
                encoder.add(pixels)
                poster = pixels if number == cut.frames // 2 else poster
        encoder.finish()
    return Image.fromarray(poster)


class _Encoder:
    """An H.264 encoder that takes its size from the first picture and tags colours as BT.709."""

    def __init__(self, file: OutputContainer, rate: Fraction, first: Pixels) -> None:
        self._file, self._count, self._to_yuv = file, 0, VideoReformatter()
        self._stream = file.add_stream("h264", rate, _X264)
        self._stream.height, self._stream.width = first.shape[:2]
        codec = self._stream.codec_context
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        file.start_encoding()
        self._filter = BitStreamFilterContext(DROP_SEI, self._stream)
        self.add(first)

    def add(self, pixels: Pixels) -> None:
        rgb = av.VideoFrame.from_ndarray(pixels, "rgb24")
        frame = self._to_yuv.reformat(
            rgb,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range="MPEG",
            threads=1,
        )
        frame.pts, self._count = self._count, self._count + 1
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for encoded in self._stream.encode(frame):
            time_base = encoded.time_base
            for packet in self._filter.filter(encoded):
                packet.stream, packet.time_base, packet.duration = self._stream, time_base, 1
                self._file.mux(packet)


def _pictures(recording: Recording, cut: Cut) -> Generator[Pixels, None, None]:
    indices = [recording.index_at(cut.moment_s(frame)) for frame in range(cut.frames)]
    size = None
    with RecordingReader(recording, indices) as reader:
        for index in indices:
            if (picture := reader.picture(index)) is None:
                path = recording.parts[recording.locate(index)[0]].path
                raise DamagedVideoError(
                    f"{path} is damaged: the frame at {recording.edges_s[index]:.1f} s can't be "
                    "decoded."
                )
            size = size or _clip_size(picture.image.size)
            yield _fitted(picture.image, size)


def _clip_size(size: Size) -> Size:
    """The size scaled down to fit a clip, with the even sides that H.264 needs in a browser."""
    scale = min(1, LONGEST_SIDE_PX / max(size))
    width, height = (max(2, round(side * scale) // 2 * 2) for side in size)
    return width, height


def _fitted(image: Image.Image, size: Size) -> Pixels:
    """Scale the image to `size`. If a later file has another shape, it gets black bars."""
    if _clip_size(image.size) != size:
        return np.asarray(ImageOps.pad(image, size))
    if max(image.size) <= LONGEST_SIDE_PX:
        return np.asarray(image.crop((0, 0, *size)))
    return np.asarray(cv2.resize(np.asarray(image), size, interpolation=cv2.INTER_AREA), np.uint8)
