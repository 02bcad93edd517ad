"""What a network is shown: an image's cells, and the mean features of frames before it."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from trocar.formats.run import Example
from trocar.models.feature_cache import FeatureCache
from trocar.models.instruct.recipe import Past


class PastFrame(NamedTuple):
    """An earlier frame's mean features, and how long ago it was."""

    mean: Tensor
    gap_s: float


class Known(NamedTuple):
    """What a prompt may say of an image. None is not known."""

    phase: str | None = None
    instruments: tuple[str, ...] | None = None

    @classmethod
    def of(cls, example: Example) -> Self:
        tips = example.tips
        return cls(example.phase, None if tips is None else tuple(t.instrument for t in tips))


class Batch(NamedTuple):
    features: Tensor  # (images, cells, width)
    centres: Tensor  # (images, cells, 2): x and y, as fractions of the picture
    past: Tensor  # (images, frames, width), the latest first
    gaps_s: Tensor  # (images, frames)
    known: Sequence[Known] = ()

    @classmethod
    def of(
        cls, features: Tensor, pasts: Sequence[Sequence[PastFrame]] = (), frames: int = 0
    ) -> Self:
        """An image with fewer than `frames` before it stands in for the rest, at no gap."""
        images, cells, _ = features.shape
        steps = (torch.arange(math.isqrt(cells)) + 0.5) / math.isqrt(cells)
        centres = torch.cartesian_prod(steps, steps).flip(1).expand(images, -1, -1)
        past = features.mean(1, keepdim=True).repeat(1, frames, 1) if frames else features[:, :0]
        gaps_s = torch.zeros(images, frames)
        for image, past_frames in enumerate(pasts):
            for slot, past_frame in enumerate(past_frames):
                past[image, slot], gaps_s[image, slot] = past_frame
        return cls(features, centres, past, gaps_s)

    def to(self, device: torch.device) -> "Batch":
        features, centres, past, gaps_s = (part.to(device).float() for part in self[:4])
        return Batch(features, centres, past, gaps_s, self.known)

    def keeping(self, cells: Tensor) -> "Batch":
        """Only these cells (images, kept) of each image."""
        images = torch.arange(len(cells))[:, None]
        return self._replace(
            features=self.features[images, cells], centres=self.centres[images, cells]
        )


class BatchLoader:
    """Makes batches of examples. Their past is the pictures of `known`, never the labels."""

    def __init__(self, known: Sequence[Example], cache: FeatureCache, settings: Past) -> None:
        self._cache, self._settings = cache, settings
        self._timelines: dict[str | None, list[tuple[float, Example]]] = {}
        timed = [(e.time_s, e) for e in known if e.procedure and e.time_s is not None]
        for entry in sorted(timed, key=lambda entry: entry[0]):
            self._timelines.setdefault(entry[1].procedure, []).append(entry)

    def load(self, examples: Sequence[Example], forgetting: float = 0) -> Batch:
        """`forgetting` is the chance that an earlier frame is left out."""
        pasts = [
            [g for g in self._past_frames(example) if not forgetting or torch.rand(1) >= forgetting]
            for example in examples
        ]
        batch = Batch.of(self._cache.load(examples), pasts, self._settings.frames)
        return batch._replace(known=[*map(Known.of, examples)])

    def _past_frames(self, example: Example) -> list[PastFrame]:
        if example.time_s is None:
            return []
        timeline = self._timelines.get(example.procedure, [])
        now = bisect_left(timeline, example.time_s, key=lambda entry: entry[0])
        return [
            PastFrame(self._cache.mean(earlier), example.time_s - time_s)
            for time_s, earlier in reversed(timeline[max(now - self._settings.frames, 0) : now])
            if example.time_s - time_s <= self._settings.seconds
        ]
