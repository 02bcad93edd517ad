"""A decoded frame as a person should see it: upright, in true proportions, without combing."""

from dataclasses import dataclass
from fractions import Fraction

import av
import av.filter
from PIL import Image

Affine = tuple[float, float, float, float, float, float]
"""(a, b, c, d, e, f) takes (x, y) to (ax + by + c, dx + ey + f)."""


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    to_source: Affine


def upright(frame: av.VideoFrame, pixel_aspect: Fraction) -> Picture:
    """Deinterlace, stretch to square pixels, then turn as the file's rotation tag asks."""
    width, height = frame.width, frame.height
    quarter_turns = round(frame.rotation / 90) % 4
    progressive = _deinterlace(frame) if frame.interlaced_frame else frame
    image = Image.fromarray(progressive.to_ndarray(format="rgb24"))
    if pixel_aspect != 1:
        image = image.resize((round(width * pixel_aspect), height), Image.Resampling.LANCZOS)
    squeeze = width / image.width
    to_source: list[Affine] = [
        (squeeze, 0, 0, 0, 1, 0),
        (0, -squeeze, width, 1, 0, 0),
        (-squeeze, 0, width, 0, -1, height),
        (0, squeeze, 0, -1, 0, height),
    ]
    return Picture(image.rotate(90 * quarter_turns, expand=True), to_source[quarter_turns])


def _deinterlace(frame: av.VideoFrame) -> av.VideoFrame:
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
    )
    graph.link_nodes(source, graph.add("yadif"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()
