"""An instrument's outline, from its key points and the shape that the protocol declares.

Each cross-section becomes a small cloud of points: a disc as wide as declared, and the clicks on
its edges. The instrument is the union of the convex hulls of neighbouring clouds. Hulls don't care
which twin is which, and no click, however wild, can make their union cross itself.

Points here are complex numbers, x + iy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from trocar.dataset import Mark, Point, Polygon, Size
from trocar.errors import InputError
from trocar.protocol.fields import frame_scale
from trocar.protocol.instruments import Instrument, Outline

_Cloud = NDArray[np.complex128]

THIN_PX = 20
"""In a 640x480 frame. Below this width, a click a few pixels off moves an outline off its tool."""

_CIRCLE: _Cloud = np.exp(2j * np.pi * np.arange(24) / 24)
_CANVAS_SCALE = 2
"""The union is drawn on a canvas this many times as wide as a 640x480 frame, then traced."""


@dataclass(frozen=True, slots=True)
class _Section:
    """A cross-section in the frame. It reaches `edge` to either side of its centre."""

    centre: complex
    edge: complex
    radius: float
    handle: float

    @property
    def cloud(self) -> _Cloud:
        """The shaft. Where there is a handle, the clicks are on that instead."""
        edge = 0 if self.handle else self.edge
        return np.append(
            self.centre + self.radius * _CIRCLE, [self.centre + edge, self.centre - edge]
        )

    @property
    def bulge(self) -> _Cloud:
        """The handle: an ellipse from one edge to the other."""
        ellipse: _Cloud = _CIRCLE.real + 1j * self.handle * _CIRCLE.imag
        return self.centre + self.edge * ellipse


def outline(mark: Mark, instrument: Instrument, size: Size) -> list[Polygon]:
    """The polygons that `mark` covers on a frame of `size`, largest first. They never overlap.

    There are none if the instrument declares no outline, or if fewer than two of its
    cross-sections are visible.
    """
    if instrument.outline is None:
        return []
    if min(size) <= 0:
        raise InputError(f"An outline needs the frame's width and height, not {size}.")
    chains = _chains(mark, instrument, instrument.outline, frame_scale(size))
    return _union([cloud for chain in chains for cloud in _pieces(chain, instrument.outline)], size)


def centre_lines(mark: Mark, instrument: Instrument) -> list[list[Point]]:
    """The middles of its visible cross-sections, from the tip: one line, or one for each arm."""
    chains = _chains(mark, instrument, instrument.outline, 1) if instrument.outline else []
    return [[(each.centre.real, each.centre.imag) for each in chain] for chain in chains]


def is_thin(instrument: Instrument) -> bool:
    """Whether its outline is too rough to train on: narrow, with no clicks on its edges."""
    if (model := instrument.outline) is None:
        return False
    twinned = {keypoint.id for keypoint in instrument.keypoints if keypoint.twin}
    clicked = not model.arms and any(section.keypoint in twinned for section in model.sections)
    return not clicked and max(section.width_px for section in model.sections) < THIN_PX


def _chains(
    mark: Mark, instrument: Instrument, model: Outline, scale: float
) -> list[list[_Section]]:
    """The visible cross-sections in order: one chain of them, or one for each arm."""
    twins = {keypoint.id: keypoint.twin or keypoint.id for keypoint in instrument.keypoints}
    sections = []
    for declared in model.sections:
        pair = mark.points[declared.keypoint], mark.points[twins[declared.keypoint]]
        if seen := [complex(*point) for point in sorted(filter(None, pair))]:
            centre, edge = (seen[0] + seen[-1]) / 2, (seen[0] - seen[-1]) / 2
            sections.append(_Section(centre, edge, declared.width_px * scale / 2, declared.handle))
    if len(sections) < 2:
        return []
    return [_arm(sections, side) for side in (-1, 1)] if model.arms else [sections]


def _arm(sections: Sequence[_Section], side: int) -> list[_Section]:
    """The chain through those twins that lie on one side of the instrument."""
    across = 1j * (sections[-1].centre - sections[0].centre)
    edges = [s.edge if (s.edge * across.conjugate()).real >= 0 else -s.edge for s in sections]
    return [
        replace(section, centre=section.centre + side * edge, edge=0)
        for section, edge in zip(sections, edges, strict=True)
    ]


def _pieces(chain: Sequence[_Section], model: Outline) -> Iterator[_Cloud]:
    """The clouds whose hulls make up one chain."""
    first, second, last = chain[0], chain[1], chain[-1]
    clouds = [section.cloud for section in chain]
    # A tip is the end of the instrument, not the middle of its disc.
    clouds[0][: len(_CIRCLE)] += first.radius * np.sign(second.centre - first.centre)
    if model.reaches_edge:
        # Straight on, but for no more than the length that was seen.
        clouds.append(clouds[-1] + last.centre - first.centre)
    yield from (np.concatenate(pair) for pair in pairwise(clouds))
    yield from (section.bulge for section in chain if section.handle)


def _union(clouds: Sequence[_Cloud], size: Size) -> list[Polygon]:
    """The outer edges of the clouds' hulls, within the frame."""
    extent = np.ceil(np.multiply(size, _CANVAS_SCALE / frame_scale(size))).astype(int)
    if not clouds:
        return []
    corners = (np.concatenate(clouds).view(float).reshape(-1, 2) * extent / size).round()
    first, last = corners.min(axis=0).clip(0, extent), corners.max(axis=0).clip(0, extent)
    canvas, corners = np.zeros((last - first + 1).astype(int)[::-1], np.uint8), corners - first
    for start, end in pairwise([0, *accumulate(map(len, clouds))]):
        cv2.fillConvexPoly(canvas, cv2.convexHull(corners[start:end].astype(np.int32)), 1)
    contours, _ = cv2.findContours(
        canvas, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=first.astype(int).tolist()
    )
    rings = [cv2.approxPolyDP(contour, epsilon=1, closed=True) for contour in contours]
    return [
        [(x, y) for x, y in (ring[:, 0] * np.array(size) / extent).tolist()]
        for ring in sorted(rings, key=cv2.contourArea, reverse=True)
        if cv2.contourArea(ring) > 0
    ]
