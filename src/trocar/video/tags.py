"""What a file's tags tell a player to do with its frames: trim, stretch, turn and mirror them."""

import re
import threading
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import SideDataContainer

from trocar.video.container import OpenVideo

_CROPPING = re.compile(r"^ +Frame Cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.MULTILINE | re.I)
_LOG_LEVEL = threading.Lock()


@dataclass(frozen=True)
class Tags:
    """How to stretch and trim frames. `trim_px` is left, right, top and bottom, in their pixels."""

    pixel_aspect: Fraction = Fraction(1)
    trim_px: tuple[int, ...] = (0, 0, 0, 0)

    @classmethod
    def of(cls, file: OpenVideo) -> Self:
        stream = file.stream
        own = re.split(r"\n +Stream #", _description(file.container))[stream.index + 1 :][:1]
        found = _CROPPING.search("".join(own))
        left, right, top, bottom = trim_px = tuple(map(int, found.groups() if found else "0000"))
        fits = left + right < stream.width and top + bottom < stream.height
        return cls(Fraction(stream.sample_aspect_ratio or 1), trim_px if fits else cls.trim_px)


@dataclass(frozen=True)
class Orientation:
    """Any quarter turn, mirrored or not: swap rows and columns, then reverse either."""

    transposed: bool = False
    x_reversed: bool = False
    y_reversed: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        # `frame.side_data` would tie the frame into a cycle, and keep its pixels in memory.
        side_data = SideDataContainer(frame)  # type: ignore[call-arg]
        if (matrix := side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)


def _description(container: InputContainer) -> str:
    """FFmpeg's description of the file, which is the only place where PyAV shows a crop tag.

    The description is empty unless FFmpeg's log is turned on.
    """
    with _LOG_LEVEL:
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            return str(container.dumps_format())  # type: ignore[attr-defined]
        finally:
            av.logging.set_level(level)
