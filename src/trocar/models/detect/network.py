"""The network: a pretrained backbone, a neck that adds fine detail, and maps of outputs.

Objects are found as in CenterNet (Zhou, Wang and Krähenbühl 2019): each is a peak in its class's
heat map, and the cells around the peak say where its box and its key points are.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from trocar.formats.run import Finding
from trocar.models.detect.recipe import Recipe

CELL_PX = 7
"""Of the maps. An input's sides are multiples of four cells."""
REACH = 4
"""The cells that one unit of a predicted distance stands for."""
_RARE = -3.0
"""The first logit of every heat map, since nearly all cells are background."""


class Maps(NamedTuple):
    """Each is (images, channels, rows, columns). For masks there is only `heat`, at twice the size.

    `edges` are the distances to the left, top, right and bottom of the box, in cells. Every key
    point of every class has a slot, with two `offsets` from the cell, a logit for being `visible`,
    and a heat map of its own `points`.
    """

    heat: Tensor
    edges: Tensor
    offsets: Tensor
    visible: Tensor
    points: Tensor


class Network(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: nn.Module, finding: Finding, recipe: Recipe) -> None:
        super().__init__()
        self.backbone, self.finds_masks = backbone, recipe.model.finds == "masks"
        for name in ("mean", "deviation"):
            self.register_buffer(name, torch.tensor(getattr(finding, name))[:, None, None], False)
        parameters = list(backbone.parameters())
        for frozen in parameters[: round((1 - recipe.features.trained_share) * len(parameters))]:
            frozen.requires_grad_(False)
        with torch.no_grad():
            blank = torch.zeros(1, 3, *finding.size[::-1])
            depths = [each.shape[1] for each in self.eval()._features(blank)]
        width, slots = recipe.model.width, sum(len(each.keypoints) for each in finding.classes)
        self.lateral = nn.ModuleList(_normed(depth, 2 * width) for depth in depths)
        self.context = _block(2 * width, width)
        self.detail = nn.Sequential(_block(3, 16, stride=2), _block(16, 24, stride=2))
        self.fuse = nn.Sequential(_block(width + 24, width), _block(width, width))
        self.widths = [len(finding.classes), 4, 2 * slots, slots, slots]
        if self.finds_masks:
            self.widths[1:], self.refine = [0] * 4, _block(width + 24, 32)
        self.coarse = nn.Conv2d(2 * width, len(finding.classes), 1, bias=False)
        self.output = nn.Conv2d(32 if self.finds_masks else width, sum(self.widths), 1)
        for layer in (self.output, self.coarse):
            nn.init.normal_(layer.weight, std=0.01)
        firsts = torch.tensor([_RARE, 0, 0, 0, _RARE]).repeat_interleave(torch.tensor(self.widths))
        self.output.bias = nn.Parameter(firsts)

    def forward(self, images: Tensor) -> Maps:
        """`images` run from 0 to 1."""
        pixels = (images - self.mean) / self.deviation
        grid = [side // CELL_PX for side in pixels.shape[-2:]]
        pairs = zip(self.lateral, self._features(pixels), strict=True)
        half = [side // 2 for side in grid]
        semantic = torch.stack([_sized(lateral(x), half) for lateral, x in pairs]).sum(0)
        detail = self.detail(pixels.contiguous(memory_format=torch.channels_last))
        fused = self.fuse(_joined(grid, self.context(semantic), detail))
        if self.finds_masks:
            fused = self.refine(_joined([2 * side for side in grid], fused, detail))
        with torch.autocast(fused.device.type, enabled=False):
            heat, edges, offsets, *rest = self.output(fused.float()).split(self.widths, dim=1)
            heat = heat + _sized(self.coarse(semantic.float()), heat.shape[-2:])
        return Maps(heat, REACH * edges.clamp(max=4).exp(), REACH * offsets, *rest)

    def train(self, mode: bool = True) -> "Network":
        """Batches are too small for a backbone's batch statistics."""
        super().train(mode)
        self.backbone.eval()
        return self

    def _features(self, pixels: Tensor) -> list[Tensor]:
        """Its last map, and two from further down. A transformer's patches are laid out as one."""
        output = self.backbone(pixel_values=pixels, output_hidden_states=True)
        last = len(output.hidden_states) - 1
        earlier = [output.hidden_states[round(share * last)] for share in (0.5, 0.75)]
        return [_as_map(each, pixels) for each in (*earlier, output.last_hidden_state)]


def _as_map(features: Tensor, pixels: Tensor) -> Tensor:
    if features.ndim == 4:
        return features
    height, width = pixels.shape[-2:]
    patch_px = math.ceil(math.sqrt(height * width / features.shape[1]) - 1e-6)
    rows, columns = height // patch_px, width // patch_px
    return features[:, -rows * columns :].transpose(1, 2).reshape(len(features), -1, rows, columns)


def _normed(depth: int, width: int) -> nn.Module:
    return nn.Sequential(nn.GroupNorm(1, depth, affine=False), nn.Conv2d(depth, width, 1))


def _block(depth: int, width: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(depth, width, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.GroupNorm(8, width), nn.ReLU())


def _sized(features: Tensor, size: Sequence[int]) -> Tensor:
    return functional.interpolate(features, [*size], mode="bilinear")


def _joined(size: Sequence[int], *parts: Tensor) -> Tensor:
    return torch.cat([_sized(part, size) for part in parts], dim=1)
