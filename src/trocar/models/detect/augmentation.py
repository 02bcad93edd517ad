"""A training image as the network sees it: mirrored, turned, zoomed and recoloured at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from kornia import augmentation
from PIL import Image
from torch import Tensor

from trocar import masks
from trocar.crowd.twins import left_first
from trocar.crowd.votes import Floats
from trocar.dataset import Box, Mark, Point, Size
from trocar.errors import InputError
from trocar.formats.images import read_image
from trocar.formats.run import Example, Finding
from trocar.models.detect.data import box_of, can_be_mirrored
from trocar.models.detect.recipe import Recipe
from trocar.protocol.instruments import IGNORE


@dataclass(frozen=True)
class Seen:
    """In the pixels of the network's input. `marks` have a box, and lie in the picture.

    `masks` and `counts` are (classes, height, width). The second is 0 where a class is not known.
    """

    image: Tensor
    marks: list[Mark]
    masks: Tensor
    counts: Tensor


def as_input(image: Image.Image, size: Size) -> Tensor:
    """(3, height, width), from 0 to 1."""
    resized = np.array(image.resize(size, Image.Resampling.BILINEAR))
    return torch.from_numpy(resized).permute(2, 0, 1) / 255


class Augmenter:
    """It draws from torch's random numbers, so seed those first."""

    def __init__(self, finding: Finding, recipe: Recipe) -> None:
        most, self._finding = recipe.augmentation, finding
        self._wants_masks = recipe.model.finds == "masks"
        self._mirrors = most.mirror and can_be_mirrored(finding.classes)
        self._recolour = augmentation.ColorJiggle(
            most.colour / 2, most.colour, most.colour, most.colour / 10, p=0.8
        )
        self._move = augmentation.RandomAffine(
            most.degrees, (most.shift, most.shift), (1 - most.zoom, 1 + most.zoom), p=1
        )

    def __call__(self, example: Example) -> Seen:
        if not example.is_intact():
            raise InputError(
                f"{example.image} has moved or changed since it was read. Repeat the command."
            )
        size = self._finding.size
        image = self._recolour(as_input(read_image(example.image), size)[None])
        to_input = np.diag([*np.divide(size, example.size), 1])
        if self._mirrors and torch.rand(()) < 0.5:
            image, to_input = (
                image.flip(-1),
                np.array([[-1, 0, size[0]], [0, 1, 0], [0, 0, 1]]) @ to_input,
            )
        image = self._move(image)[0]
        to_input = _of_edges(self._move.transform_matrix[0].numpy()) @ to_input
        marks = [self._moved(mark, example.size, to_input) for mark in example.marks or ()]
        return Seen(image, [*filter(None, marks)], *self._pixels(example, to_input))

    def _moved(self, mark: Mark, size: Size, to_input: Floats) -> Mark | None:
        """None if it is no class of the model's, or little of it is left in the picture."""
        own = next((each for each in self._finding.classes if each.id == mark.instrument), None)
        if self._wants_masks or own is None or (box := box_of(mark, size)) is None:
            return None
        whole = _moved_box(box, to_input)
        left, top, right, bottom = np.clip(whole, 0, self._finding.size * 2).tolist()
        if (right - left) * (bottom - top) <= 0.2 * (whole[2] - whole[0]) * (whole[3] - whole[1]):
            return None
        points = {
            name: point and self._moved_point(point, to_input)
            for name, point in mark.points.items()
        }
        ordered = {name: points[source] for name, source in left_first(points, own).items()}
        return Mark(own.id, ordered, (left, top, right, bottom))

    def _moved_point(self, point: Point, to_input: Floats) -> Point | None:
        (x, y, _), (width, height) = (to_input @ [*point, 1]).tolist(), self._finding.size
        return (x, y) if 0 <= x <= width and 0 <= y <= height else None

    def _pixels(self, example: Example, to_input: Floats) -> tuple[Tensor, Tensor]:
        """A class is unknown where that is ignored, and all over if a mark of it has no place."""
        marks, size = example.marks or (), self._finding.size
        known = 1 - _warped([m for m in marks if m.instrument == IGNORE], to_input, size)
        shapes, counts = [], []
        for each in self._finding.classes:
            own = [mark for mark in marks if mark.instrument == each.id]
            is_whole = all(m.mask if self._wants_masks else box_of(m, example.size) for m in own)
            shapes.append(_warped(own if self._wants_masks else [], to_input, size))
            counts.append(known * is_whole)
        return torch.stack(shapes), torch.stack(counts)


_HALF_A_PIXEL = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])


def _of_edges(of_middles: Floats) -> Floats:
    """kornia and OpenCV put a pixel's place at its middle, and Trocar at its corner."""
    return np.asarray(_HALF_A_PIXEL @ of_middles @ np.linalg.inv(_HALF_A_PIXEL))


def _warped(marks: Sequence[Mark], to_input: Floats, size: Size) -> Tensor:
    if not (own := [mark.mask for mark in marks if mark.mask]):
        return torch.zeros(size[::-1])
    of_middles = np.linalg.inv(_HALF_A_PIXEL) @ to_input @ _HALF_A_PIXEL
    bitmap = np.ascontiguousarray(masks.decode(masks.union(own)), np.float32)
    return torch.from_numpy(cv2.warpAffine(bitmap, of_middles[:2], size))


def _moved_box(box: Box, to_input: Floats) -> Box:
    """Around the ellipse inside it. The box around its turned corners would be too wide."""
    middle, half = np.add(box[:2], box[2:]) / 2, np.subtract(box[2:], box[:2]) / 2
    (x, y, _), (across, down) = to_input @ [*middle, 1], np.hypot(*(to_input[:2, :2] * half).T)
    return x - across, y - down, x + across, y + down
