"""Turning a decoded frame into the picture that a person should see.

The picture is upright, has square pixels, is deinterlaced, and has the protocol's crop and privacy
masks.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from trocar.dataset import Size
from trocar.protocol.fields import Box
from trocar.protocol.sections import Privacy
from trocar.video.tags import Orientation, Tags

SMALL_AREA_PX = 256 * 160
"""Frames are measured at about this size, whatever their own."""
_UNSPECIFIED = 2

Affine = tuple[float, float, float, float, float, float]
"""(a, b, c, d, e, f) takes (x, y) to (ax + by + c, dx + ey + f)."""
Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Layout:
    """The size of a picture, and the affine map from its pixels to those of the decoded frame."""

    size: Size
    to_source: tuple[float, ...]
    source_size: Size

    def matches(self, other: "Layout") -> bool:
        return self.size == other.size and np.allclose(self.to_source, other.to_source)


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    to_source: Affine
    source_size: Size

    @property
    def layout(self) -> Layout:
        return Layout(self.image.size, self.to_source, self.source_size)


class View:
    """The only way from a video's frames to pixels, so that `privacy` is always applied."""

    def __init__(self, tags: Tags, privacy: Privacy) -> None:
        self._tags, self._privacy = tags, privacy
        self._to_rgb, self._to_small = VideoReformatter(), VideoReformatter()

    def picture(self, frame: av.VideoFrame, like: Layout | None = None) -> Picture:
        """Deinterlace, trim, stretch and turn the frame as a player does, then mask and crop it.

        With `like`, the picture gets the layout of a stored one, so that existing marks still fit.
        """
        progressive = _deinterlace(frame) if frame.interlaced_frame else frame
        rgb = self._to_rgb.reformat(
            progressive, format="rgb24", src_colorspace=_colour_matrix(frame), threads=1
        )
        whole = np.asarray(rgb.to_ndarray(), np.uint8)
        pixels = self._trimmed(whole, frame)
        height, narrow = pixels.shape[:2]
        if (width := round(narrow * self._aspect(frame))) != narrow:
            stretched = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC)
            pixels = np.asarray(stretched, np.uint8)
        shown, corner = self._turn_and_hide(pixels, frame)
        left, _, top, _ = self._tags.trim_px
        turn, source_size = Orientation.of(frame), (frame.width, frame.height)
        unturning = _unturning(turn, width, height)
        from_upright = np.array([[narrow / width, 0, left], [0, 1, top]]) @ unturning
        to_source = from_upright @ [[1, 0, corner[0]], [0, 1, corner[1]], [0, 0, 1]]
        a, b, c, d, e, f = (to_source + 0.0).ravel().tolist()
        picture = Picture(Image.fromarray(shown), (a, b, c, d, e, f), source_size)
        if like is None or like.source_size != source_size or like.matches(picture.layout):
            return picture
        upright = (height, width, 1) if turn.transposed else (width, height, 1)
        return self._laid_out(whole, like, from_upright * upright / np.c_[[*source_size]])

    def _laid_out(self, whole: Pixels, like: Layout, to_whole: NDArray[np.float64]) -> Picture:
        """The frame in a stored picture's layout.

        A privacy mask may have been drawn on either the old or the new layout, so its place in both
        is painted. `to_whole` maps fractions of the upright picture to those of the decoded frame.
        """
        pixels = whole.copy()
        for left, top, right, bottom in self._privacy.masks:
            (x0, x1), (y0, y1) = np.sort(to_whole @ [[left, right], [top, bottom], [1, 1]])
            _paint(pixels, [(x0, y0, x1, y1)])
        a, b, c, d, e, f = like.to_source
        image = Image.fromarray(pixels).transform(
            like.size, Image.Transform.AFFINE, like.to_source, Image.Resampling.BICUBIC
        )
        image = masked(image, self._privacy, shows=self._privacy.crop)
        return Picture(image, (a, b, c, d, e, f), like.source_size)

    def small(self, frame: av.VideoFrame) -> Pixels:
        """The picture made small and grey, for the filter to measure."""
        area = math.prod(self._kept_size(frame))
        return self._shrunk(frame, math.sqrt(SMALL_AREA_PX / area), "gray")

    def preview(self, frame: av.VideoFrame, longest_px: int) -> Pixels:
        """A quick, rough version of the picture, with at most `longest_px` on its longer side."""
        return self._shrunk(frame, longest_px / max(self._kept_size(frame)), "rgb24")

    def _aspect(self, frame: av.VideoFrame) -> Fraction:
        """The frame's pixel aspect ratio. `container.decode` notes it where it has changed."""
        return frame.opaque if isinstance(frame.opaque, Fraction) else self._tags.pixel_aspect

    def _kept_size(self, frame: av.VideoFrame) -> tuple[float, float]:
        trim, (left, top, right, bottom) = self._tags.trim_px, self._privacy.crop
        narrow, height = frame.width - sum(trim[:2]), frame.height - sum(trim[2:])
        size = float(narrow * self._aspect(frame)), float(height)
        across, down = size[::-1] if Orientation.of(frame).transposed else size
        return across * (right - left), down * (bottom - top)

    def _shrunk(self, frame: av.VideoFrame, scale: float, colours: str) -> Pixels:
        sides = float(frame.width * self._aspect(frame)), frame.height
        width, height = (math.ceil(side * min(1, scale)) for side in sides)
        small = self._to_small.reformat(
            frame, width, height, colours, _colour_matrix(frame), interpolation="AREA", threads=1
        )
        pixels = self._trimmed(np.asarray(small.to_ndarray(), np.uint8), frame)
        return self._turn_and_hide(pixels, frame)[0]

    def _trimmed(self, pixels: Pixels, frame: av.VideoFrame) -> Pixels:
        """Cut off the edges that the file's tags hide. `pixels` are a whole frame at any scale."""
        height, width = pixels.shape[:2]
        left, right = (math.ceil(px * width / frame.width) for px in self._tags.trim_px[:2])
        top, bottom = (math.ceil(px * height / frame.height) for px in self._tags.trim_px[2:])
        return pixels[top : max(height - bottom, top + 1), left : max(width - right, left + 1)]

    def _turn_and_hide(self, pixels: Pixels, frame: av.VideoFrame) -> tuple[Pixels, Size]:
        """Turn the pixels upright, mask and crop them. Also return the crop's top left corner."""
        turn = Orientation.of(frame)
        swapped = pixels.swapaxes(0, 1) if turn.transposed else pixels
        turned = swapped[:: -1 if turn.y_reversed else 1, :: -1 if turn.x_reversed else 1].copy()
        _paint(turned, self._privacy.masks)
        x0, y0, x1, y1 = map(round, _scaled(self._privacy.crop, turned))
        return np.ascontiguousarray(turned[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]), (x0, y0)


def masked(image: Image.Image, privacy: Privacy, shows: Box = (0, 0, 1, 1)) -> Image.Image:
    """A copy of the image in which all that `privacy` hides is painted black.

    `shows` is the part of the whole upright picture that the image covers.
    """
    pixels, origin, extent = (
        np.array(image),
        np.tile(shows[:2], 2),
        np.subtract(shows[2:], shows[:2]),
    )
    boxes = (((box - origin) / np.tile(extent, 2)).clip(0, 1) for box in privacy.hidden)
    _paint(pixels, [tuple(box) for box in boxes])
    return Image.fromarray(pixels)


def _paint(pixels: Pixels, masks: Iterable[Box]) -> None:
    """Paint the masks black in place, including every pixel that they only partly cover."""
    for mask in masks:
        left, top, right, bottom = _scaled(mask, pixels)
        pixels[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)] = 0


def _scaled(box: Box, pixels: Pixels) -> tuple[float, float, float, float]:
    height, width = pixels.shape[:2]
    return box[0] * width, box[1] * height, box[2] * width, box[3] * height


def _unturning(turn: Orientation, width: int, height: int) -> NDArray[np.float64]:
    """The 3x3 map from the upright picture back to the one of this size that was turned."""
    across, down = (height, width) if turn.transposed else (width, height)
    x = [-1, 0, across] if turn.x_reversed else [1, 0, 0]
    y = [0, -1, down] if turn.y_reversed else [0, 1, 0]
    return np.array([*((y, x) if turn.transposed else (x, y)), [0, 0, 1]], np.float64)


def _colour_matrix(frame: av.VideoFrame) -> Colorspace | None:
    """Players read HD video with no colour tag as BT.709, but FFmpeg would assume BT.601."""
    is_hd = max(frame.width, frame.height) >= 1280 or min(frame.width, frame.height) > 576
    is_untagged = frame.colorspace == _UNSPECIFIED and not frame.format.is_rgb
    return Colorspace.ITU709 if is_hd and is_untagged else None


def _deinterlace(frame: av.VideoFrame) -> av.VideoFrame:
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("yadif"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()
