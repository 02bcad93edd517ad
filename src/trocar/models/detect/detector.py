"""A model that finds things, ready to look at images."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
import transformers
from PIL import Image

from trocar.dataset import SURE, Found
from trocar.errors import InputError
from trocar.formats.images import read_image
from trocar.formats.run import Example, Finding, RunFolder, Setup
from trocar.models.checkpoint import load_weights, read_tensors
from trocar.models.detect.augmentation import as_input
from trocar.models.detect.decoding import find_masks, find_objects
from trocar.models.detect.network import Maps, Network
from trocar.models.detect.recipe import Recipe
from trocar.models.devices import autocast, find_accelerator, thread_a_core
from trocar.progress import track

AHEAD = 8
"""Images that are looked at side by side."""


@dataclass(frozen=True)
class Detector:
    """An object whose heat reaches `threshold` gets the score `SURE`."""

    setup: Setup
    finding: Finding
    recipe: Recipe
    network: Network
    threshold: float = SURE

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A run holds its whole network, so this downloads nothing."""
        setup = (run := RunFolder(folder)).read_setup()
        if (finding := setup.finding) is None:
            raise InputError(
                f"{folder} writes instructions. Name a run of the recipe 'detect' or 'segment'."
            )
        if not run.finished:
            raise run.unfinished()
        recipe = Recipe.model_validate(setup.recipe)
        configuration = transformers.AutoConfig.for_model(**finding.backbone)
        with torch.random.fork_rng(devices=[]):
            backbone = transformers.AutoModel.from_config(configuration)  # type: ignore[no-untyped-call]
            network = Network(backbone, finding, recipe)
        load_weights(network, run.weights())
        threshold = float(read_tensors(run.calibration)["threshold"])
        return cls(setup, finding, recipe, network.to(find_accelerator().device).eval(), threshold)

    @torch.no_grad()
    def look(self, image: Image.Image, size: tuple[int, int] | None = None) -> list[Found]:
        """The likeliest first, in the pixels of `size` if the image is a smaller copy."""
        device = self.network.mean.device
        with autocast(self.recipe.precision, device):
            batch = self.network(as_input(image, self.finding.size)[None].to(device))
        maps = Maps(*(each[0].cpu() for each in batch))
        if self.network.finds_masks:
            return find_masks(maps, self.finding, size or image.size)
        return rescaled(find_objects(maps, self.finding, size or image.size), self.threshold)

    def look_at_all(self, images: Iterable[Image.Image]) -> Iterator[list[Found]]:
        """Each image has one core to itself, so no result depends on how many there are."""
        with thread_a_core() as pool:
            begun = (pool.submit(self.look, image) for image in images)
            while some := list(islice(begun, AHEAD)):
                yield from (future.result() for future in some)

    def results(self, examples: Sequence[Example]) -> list[tuple[Example, list[Found]]]:
        images = (read_image(example.image) for example in track(examples, "Finding"))
        return list(zip(examples, list(self.look_at_all(images)), strict=True))

    def doubt(self, image: Image.Image) -> float:
        """About how many of its decisions on this image are wrong."""
        return sum(min(each.score, 1 - each.score) ** 2 for each in self.look(image))


@lru_cache(1)
def kept_loaded(folder: Path, _identity: str) -> Detector:
    """For a cluster's worker, which gets one file after another."""
    return Detector.load(folder)


def rescaled(found: Sequence[Found], threshold: float) -> list[Found]:
    return [
        replace(each, score=float(np.interp(each.score, [0, threshold, 1], [0, SURE, 1])))
        for each in found
    ]
