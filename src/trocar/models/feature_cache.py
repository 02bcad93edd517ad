"""The feature cache: one half-precision file for each image and backbone, mapped when read."""

import io
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trocar.errors import InputError
from trocar.formats.files import write_atomically
from trocar.formats.images import read_image
from trocar.formats.run import Example
from trocar.models.backbone import Backbone
from trocar.models.pretrained import cache_folder
from trocar.progress import track

log = logging.getLogger(__name__)


class FeatureCache:
    """Filling resumes, processes can share the work, and a damaged file is made again."""

    def __init__(self, backbone: Backbone) -> None:
        self._folder = cache_folder("features") / backbone.key
        self._backbone = backbone
        whole = _as_file(backbone.blank)
        self._header, self._size = whole[: -backbone.blank.nbytes], len(whole)
        self._means: dict[str, Tensor] = {}

    def fill(self, examples: Sequence[Example]) -> None:
        missing = list({e.digest: e for e in examples if not self._has(e)}.values())
        if missing:
            log.info("Extracting the features of %d images.", len(missing))
        size = self._backbone.batch
        for start in track(range(0, len(missing), size), "Extracting features"):
            self._extract(missing[start : start + size])

    def load(self, examples: Sequence[Example]) -> Tensor:
        """(examples, cells, width) in half precision."""
        maps = [np.load(self._path(example), mmap_mode="r") for example in examples]
        return torch.from_numpy(np.stack(maps))

    def mean(self, example: Example) -> Tensor:
        """(width,), over the image's cells."""
        if example.digest not in self._means:
            self._means[example.digest] = self.load([example])[0].float().mean(0)
        return self._means[example.digest]

    def direction(self, example: Example) -> Tensor:
        return torch.nn.functional.normalize(self.mean(example), dim=0)

    def _extract(self, examples: Sequence[Example]) -> None:
        for example in examples:
            if not example.is_intact():
                raise InputError(
                    f"{example.image} has moved or changed since it was read. Repeat the command."
                )
        grids = self._backbone([read_image(example.image) for example in examples])
        for example, grid in zip(examples, grids, strict=True):
            write_atomically(self._path(example), _as_file(grid))

    def _has(self, example: Example) -> bool:
        path = self._path(example)
        if not path.is_file() or path.stat().st_size != self._size:
            return False
        with path.open("rb") as file:
            return file.read(len(self._header)) == self._header

    def _path(self, example: Example) -> Path:
        return self._folder / example.digest[:2] / f"{example.digest}.npy"


def _as_file(grid: Tensor) -> bytes:
    np.save(buffer := io.BytesIO(), grid.numpy())
    return buffer.getvalue()
