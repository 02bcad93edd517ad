"""A model with its words: features in, sentences out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from trocar.formats.run import Example, Setup
from trocar.instruct.decoding import search
from trocar.instruct.features import FeatureCache
from trocar.instruct.hardware import autocast
from trocar.instruct.models import build_model
from trocar.instruct.models.captioner import Captioner
from trocar.instruct.recipe import Recipe
from trocar.instruct.vocabulary import Vocabulary

BATCH = 32


class Sentence(NamedTuple):
    text: str
    probability: float


@dataclass(frozen=True)
class Writer:
    model: Captioner
    recipe: Recipe
    vocabulary: Vocabulary
    device: torch.device

    @classmethod
    def untrained(cls, setup: Setup, device: torch.device) -> Self:
        recipe = Recipe.model_validate(setup.recipe)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(setup.seed)
            model = build_model(recipe.model, setup.feature_width, len(setup.vocabulary))
        return cls(model.to(device), recipe, Vocabulary(setup.vocabulary), device)

    @torch.no_grad()
    def write(self, features: Tensor, *, exact: bool = True) -> list[Sentence]:
        """`exact` decodes in fp32. In bf16, rounding lets the rest of a batch tip a close call."""
        self.model.eval()
        with autocast("fp32" if exact else self.recipe.precision, self.device):
            memory = self.model.encode(features.to(self.device).float())
            rows, log_p = search(self.model, memory, self.recipe.text.max_words, self.recipe.beams)
        texts = map(self.vocabulary.decode, rows.tolist())
        return list(map(Sentence, texts, log_p.exp().tolist()))

    def describe(
        self, examples: Sequence[Example], cache: FeatureCache, *, exact: bool = True
    ) -> list[str]:
        batches = (examples[at : at + BATCH] for at in range(0, len(examples), BATCH))
        return [s.text for batch in batches for s in self.write(cache.load(batch), exact=exact)]
