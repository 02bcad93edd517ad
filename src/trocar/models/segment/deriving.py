"""A mask from a box or from key points, and whether a person should look at it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from trocar import masks
from trocar.crowd.outline import centre_lines, outline
from trocar.crowd.votes import Floats
from trocar.dataset import Box, Mark, Mask, Point, Size
from trocar.masks import Bitmap
from trocar.models.segment.sam import Embedding, Prompt, Sam
from trocar.protocol.fields import frame_scale
from trocar.protocol.instruments import Instrument

SURE_SCORE = 0.9
"""From a box, a mask is doubtful if the model expects a lower IoU."""
SURE_AGREEMENT = 0.7
"""From key points, it is doubtful if the whole frame and a close view give a lower IoU."""

# These lengths are for a 640x480 frame.
PADDING_PX = 10
CLOSE_VIEW_MARGIN_PX = 30
CORRIDOR_PX = 20
"""A mask stays this near to the outline, where the instrument has one."""

SPECK_SHARE = 0.05

Logits = NDArray[np.float32]


@dataclass(frozen=True)
class Derived:
    mask: Mask
    confidence: float
    is_doubtful: bool


def derive(
    sam: Sam, image: Image.Image, embedding: Embedding, mark: Mark, instrument: Instrument | None
) -> Derived:
    """The mark must have a box or a visible key point."""
    if mark.box:
        return _from_box(sam, embedding, mark.box)
    return _from_keypoints(sam, image, embedding, mark, instrument)


def _from_box(sam: Sam, embedding: Embedding, box: Box) -> Derived:
    """People draw an edge about a pixel further out than the model does."""
    [found] = sam.decode(embedding, Prompt(box=box), several=False)
    within = _filled(box, embedding.size)
    bitmap = masks.grown(found.bitmap, 1) & within if found.bitmap.any() else found.bitmap
    return _result(bitmap, within, found.score, found.score < SURE_SCORE)


def _from_keypoints(
    sam: Sam, image: Image.Image, embedding: Embedding, mark: Mark, instrument: Instrument | None
) -> Derived:
    """The mean of several prompts, on the whole frame and on a close view of the instrument.

    The model's masks have a cell for each 4 px of its input, which is a third of a needle's width.
    """
    size, scale = image.size, frame_scale(image.size)
    points = [point for point in mark.points.values() if point]
    polygons = outline(mark, instrument, size) if instrument else []
    known = np.array([*points, *(corner for polygon in polygons for corner in polygon)])
    prompts = [
        Prompt(points, box=_around(np.array(points), PADDING_PX * scale, size)),
        Prompt(box=(box := _around(known, PADDING_PX * scale / 2, size))),
    ]
    if instrument and (middles := _along_the_middle(mark, instrument, PADDING_PX * scale)):
        prompts.append(Prompt(middles, box=box))
    whole = _mean_logits(sam, embedding, prompts)
    close = _close_view(sam, image, _around(known, CLOSE_VIEW_MARGIN_PX * scale, size), prompts)
    rough = masks.decode(masks.from_polygons(polygons, size)) if polygons else _filled(box, size)
    corridor = masks.grown(rough, CORRIDOR_PX * scale)
    one, other = (whole > 0) & corridor, (close > 0) & corridor
    agreement = float((one & other).sum() / max((one | other).sum(), 1))
    bitmap = _without_specks((whole + close > 0) & corridor)
    return _result(bitmap, rough, agreement, agreement < SURE_AGREEMENT or len(points) < 2)


def _mean_logits(sam: Sam, embedding: Embedding, prompts: list[Prompt]) -> Logits:
    found = [sam.decode(embedding, prompt, several=False)[0].logits for prompt in prompts]
    return np.asarray(cv2.resize(np.mean(found, axis=0), embedding.size), np.float32)


def _close_view(sam: Sam, image: Image.Image, box: Box, prompts: list[Prompt]) -> Logits:
    """Of a square around the box, as far as the frame allows. The rest of the frame is outside."""
    low, high = np.array(box[:2]), np.array(box[2:])
    sides = np.minimum((high - low).max().round(), image.size).astype(int)
    corner = np.clip((low + high - sides) / 2, 0, image.size - sides).astype(int)
    (left, top), (right, bottom) = corner.tolist(), (corner + sides).tolist()
    moved = [
        replace(
            prompt,
            inside=[(x - left, y - top) for x, y in prompt.inside],
            box=prompt.box and tuple(np.subtract(prompt.box, np.tile(corner, 2)).tolist()),
        )
        for prompt in prompts
    ]
    logits = np.full(image.size[::-1], -np.inf, np.float32)
    embedding = sam.embed(image.crop((left, top, right, bottom)))
    logits[top:bottom, left:right] = _mean_logits(sam, embedding, moved)
    return logits


def _along_the_middle(mark: Mark, instrument: Instrument, inset_px: float) -> list[Point]:
    """Key points lie on an instrument's edge, where the model can't tell which side is meant."""
    points = []
    for line in map(np.array, centre_lines(mark, instrument)):
        for end, neighbour in ((0, 1), (-1, -2)):
            inward = line[neighbour] - line[end]
            line[end] += inward * min(1 / 3, inset_px / max(float(np.hypot(*inward)), 1))
        points += [(x, y) for x, y in line.tolist()]
    return points


def _around(points: Floats, margin_px: float, size: Size) -> Box:
    left, top = np.maximum(points.min(axis=0) - margin_px, 0).tolist()
    right, bottom = np.minimum(points.max(axis=0) + margin_px, size).tolist()
    return left, top, right, bottom


def _filled(box: Box, size: Size) -> Bitmap:
    bitmap, (left, top), (right, bottom) = np.zeros(size[::-1], bool), box[:2], np.ceil(box[2:])
    bitmap[int(top) : int(bottom), int(left) : int(right)] = True
    return bitmap


def _without_specks(bitmap: Bitmap) -> Bitmap:
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(bitmap.astype(np.uint8))
    is_large = statistics[:, cv2.CC_STAT_AREA] >= SPECK_SHARE * bitmap.sum()
    return np.asarray(bitmap & is_large[parts.astype(int)])


def _result(bitmap: Bitmap, rough: Bitmap, confidence: float, is_doubtful: bool) -> Derived:
    """Where the model finds nothing, a person gets the `rough` shape to mend."""
    if not bitmap.any():
        return Derived(masks.encode(rough), 0, is_doubtful=True)
    return Derived(masks.encode(bitmap), confidence, is_doubtful)
