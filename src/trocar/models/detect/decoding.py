"""From the maps of one image to marks with scores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from trocar import masks
from trocar.crowd.shapes.overlap import box_ious
from trocar.dataset import Found, Mark, MaskOrigin, Point, Size
from trocar.formats.run import Finding
from trocar.models.detect.losses import cell_middles, slots_of
from trocar.models.detect.network import Maps

MOST_FOUND = 30
LEAST_HEAT = 0.02
SAME_OBJECT_IOU = 0.45
SPECK_SHARE = 0.001
"""Of the frame. A smaller part of a mask is no object."""


def find_objects(maps: Maps, finding: Finding, size: Size) -> list[Found]:
    """The likeliest first. One object may be there under several classes."""
    heat, cells = maps.heat.sigmoid(), cell_middles(maps.heat)
    peaks = heat * (heat == functional.max_pool2d(heat, 3, 1, 1))
    scores, places = peaks.flatten().topk(min(MOST_FOUND, peaks.numel()))
    to_frame = torch.tensor(size) / torch.tensor(heat.shape[:0:-1])
    corners, slots, found = (
        torch.cat([cells - maps.edges[:2], cells + maps.edges[2:]]),
        slots_of(finding.classes),
        [],
    )
    for score, place in zip(scores.tolist(), places.tolist(), strict=True):
        if score < LEAST_HEAT:
            break
        number, row, column = map(int, np.unravel_index(place, heat.shape))
        near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        weights = torch.zeros_like(heat[number])
        weights[near] = heat[number][near].square()
        weights /= weights.sum()
        box, own = (corners * weights).sum((1, 2)), finding.classes[number]
        points = {
            point.id: _keypoint(maps, slots[own.id, point.id], weights, box, to_frame, size)
            for point in own.keypoints
        }
        left, top, right, bottom = (
            np.clip((box * to_frame.repeat(2)).tolist(), 0, size * 2).round(2).tolist()
        )
        found.append(Found(Mark(own.id, points, (left, top, right, bottom)), score))
    return _with_doubt_of_seconds(without_repeats(found, across_classes=False), finding.several)


def _with_doubt_of_seconds(found: Sequence[Found], several: Sequence[str]) -> list[Found]:
    """Where training never showed two of a class at once, a fainter second is mostly another part
    of the first. One that is as clear as the first keeps its score."""
    firsts = {each.mark.instrument: each.score for each in reversed(found)}
    doubted = (
        each
        if each.mark.instrument in several
        else replace(each, score=each.score * (each.score / firsts[each.mark.instrument]) ** 2)
        for each in found
    )
    return sorted(doubted, key=lambda each: -each.score)


def without_repeats(found: Sequence[Found], *, across_classes: bool) -> list[Found]:
    """Of boxes that overlap much, the first. Masks are never repeats."""
    kept: list[Found] = []
    for each in found:
        rivals = [
            other.mark.box
            for other in kept
            if other.mark.box and (across_classes or other.mark.instrument == each.mark.instrument)
        ]
        if (
            not (each.mark.box and rivals)
            or box_ious([each.mark.box], rivals).max() < SAME_OBJECT_IOU
        ):
            kept.append(each)
    return kept


def find_masks(maps: Maps, finding: Finding, size: Size) -> list[Found]:
    """A class that comes several to a frame has a mask for each separate part.

    A mask's score is the mean probability of its pixels.
    """
    found = []
    for own, logits in zip(finding.classes, maps.heat, strict=True):
        if logits.max() > 0:
            chances = cv2.resize(logits.sigmoid().numpy(), size)
            for part in _parts(chances > 0.5, apart=own.id in finding.several):
                mark = Mark(own.id, mask=masks.encode(part), mask_origin=MaskOrigin.UNSEEN)
                found.append(Found(mark, float(chances[part].mean())))
    return sorted(found, key=lambda each: -each.score)


def _parts(bitmap: masks.Bitmap, *, apart: bool) -> Iterator[masks.Bitmap]:
    count, parts, statistics, _ = cv2.connectedComponentsWithStats(bitmap.astype(np.uint8))
    large = [
        n for n in range(1, count) if statistics[n, cv2.CC_STAT_AREA] >= SPECK_SHARE * bitmap.size
    ]
    for numbers in [[number] for number in large] if apart else [large] * bool(large):
        yield np.isin(parts, numbers)


def _keypoint(
    maps: Maps, slot: int, weights: Tensor, box: Tensor, to_frame: Tensor, size: Size
) -> Point | None:
    """The object's cells say roughly where it is, and its own heat map says exactly."""
    if (maps.visible[slot] * weights).sum() < 0:
        return None
    cells = cell_middles(weights)
    rough = ((cells + maps.offsets[2 * slot : 2 * slot + 2]) * weights).sum((1, 2))
    reach = 1.5 + 0.15 * (box[2:] - box[:2]).norm()
    heat = maps.points[slot].sigmoid()
    likely = heat * (-((cells - rough[:, None, None]) / reach).square().sum(0) / 2).exp()
    best = cells.flatten(1)[:, likely.argmax()]
    around = heat.pow(3) * ((cells - best[:, None, None]).abs().amax(0) <= 2)
    exact = (cells * around).sum((1, 2)) / around.sum()
    x, y = (
        np.clip(((exact if likely.max() > 0.15 else rough) * to_frame).tolist(), 0, size)
        .round(2)
        .tolist()
    )
    return x, y
