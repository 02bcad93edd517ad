"""How wrong the maps of one image are.

Each loss is of one image alone, so processes can share a batch.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from trocar.dataset import Mark
from trocar.models.detect.augmentation import Seen
from trocar.models.detect.network import CELL_PX, REACH, Maps
from trocar.protocol.instruments import Instrument

SPREAD = 0.12
"""The standard deviation of an object's peak, as a share of its box's side, or at least a cell."""
BOX_WEIGHT = 1.0
POINT_WEIGHT = 0.5


def slots_of(classes: Sequence[Instrument]) -> dict[tuple[str, str], int]:
    names = ((each.id, point.id) for each in classes for point in each.keypoints)
    return {name: slot for slot, name in enumerate(names)}


def cell_middles(like: Tensor) -> Tensor:
    """(2, rows, columns): x and y, in cells."""
    rows, columns = (torch.arange(side, device=like.device) + 0.5 for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"))


def mask_loss(maps: Maps, seen: Seen) -> Tensor:
    """Cross-entropy, and Dice for each class that is there, so that a small one counts as much."""
    logits = maps.heat
    truth, counts = (_on_grid(each, logits) for each in (seen.masks, seen.counts))
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, counts, reduction="none")
    found, truth = (logits.sigmoid() * counts).flatten(1), (truth * counts).flatten(1)
    dice = 2 * (found * truth).sum(1) / (found.sum(1) + truth.sum(1) + 1)
    return entropy.mean((1, 2)).sum() + 0.5 * ((1 - dice) * (truth.sum(1) > 1)).sum()


def object_loss(maps: Maps, seen: Seen, classes: Sequence[Instrument]) -> Tensor:
    """Every cell under an object's peak learns its box and its key points, as in TTFNet."""
    cells, slots = cell_middles(maps.heat), slots_of(classes)
    heat, points = torch.zeros_like(maps.heat), torch.zeros_like(maps.points)
    counts, places = _on_grid(seen.counts, heat), [each.id for each in classes]
    point_counts = counts[[places.index(name) for name, _ in slots]].clone()
    boxes = [cells.new_tensor(mark.box) / CELL_PX for mark in seen.marks]
    peaks = [
        _peak(cells, (b[:2] + b[2:]) / 2, (SPREAD * (b[2:] - b[:2])).clamp(min=1)) for b in boxes
    ]
    loss = heat.new_zeros(())
    for mark, box, peak in zip(seen.marks, boxes, peaks, strict=True):
        own = heat[places.index(mark.instrument)]
        own.copy_(own.maximum(peak))
        weights = peak * (peak >= torch.stack(peaks).amax(0)) * (peak > 0.1)
        weights = weights / weights.sum().clamp(min=1e-6)
        loss = loss + BOX_WEIGHT * (weights * _box_loss(maps.edges, cells, box)).sum()
        own_slots = {name: slots[mark.instrument, name] for name in mark.points}
        if any(mark.points.values()):
            loss = loss + _points_loss(maps, mark, own_slots, cells, weights, points)
        else:  # It has a box alone.
            point_counts[[*own_slots.values()]] = 0
    return (
        loss + _heat_loss(maps.heat, heat, counts) + _heat_loss(maps.points, points, point_counts)
    )


def _on_grid(pixels: Tensor, like: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(pixels.to(like.device), (like.shape[-2], like.shape[-1]))


def _peak(cells: Tensor, middle: Tensor, spread: Tensor) -> Tensor:
    away = (cells - middle[:, None, None]) / spread[:, None, None]
    return (-away.square().sum(0) / 2).exp()


def _heat_loss(logits: Tensor, truth: Tensor, counts: Tensor) -> Tensor:
    """The quality focal loss (Li et al. 2020), which lets the many easy cells count for little."""
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, counts, reduction="none")
    return (entropy * (logits.sigmoid() - truth).square()).sum() / (truth.sum() + 8).sqrt()


def _box_loss(edges: Tensor, cells: Tensor, box: Tensor) -> Tensor:
    """One less the generalised IoU, at each cell."""
    ours, theirs = torch.cat([cells - edges[:2], cells + edges[2:]]), box[:, None, None]
    shared = (ours[2:].minimum(theirs[2:]) - ours[:2].maximum(theirs[:2])).clamp(min=0).prod(0)
    around = (ours[2:].maximum(theirs[2:]) - ours[:2].minimum(theirs[:2])).prod(0)
    either = (ours[2:] - ours[:2]).prod(0) + (theirs[2:] - theirs[:2]).prod(0) - shared
    return 2 - shared / either - either / around


def _points_loss(
    maps: Maps, mark: Mark, slots: dict[str, int], cells: Tensor, weights: Tensor, heat: Tensor
) -> Tensor:
    """It adds each visible point's peak to `heat`."""
    losses = []
    for name, point in mark.points.items():
        logits = maps.visible[slot := slots[name]]
        wrong = functional.softplus(-logits if point else logits)
        if point:
            place = cells.new_tensor(point) / CELL_PX
            heat[slot] = heat[slot].maximum(_peak(cells, place, cells.new_ones(2)))
            off = cells + maps.offsets[2 * slot : 2 * slot + 2] - place[:, None, None]
            wrong = wrong + 2 * (off.abs().sum(0) / REACH).log1p()
        losses.append((weights * wrong).sum())
    return POINT_WEIGHT * torch.stack(losses).mean()
