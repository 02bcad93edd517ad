"""What training and inference need of any model that writes instructions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn

from trocar.formats.run import Example, Stage, Tip
from trocar.models.instruct.batch import Batch, BatchLoader
from trocar.models.instruct.objectives import Objective
from trocar.models.instruct.recipe import Recipe
from trocar.progress import track

BATCH = 32


class Answer(NamedTuple):
    """None is what the run was not taught. The probability is the sentence's, else the labels'."""

    sentence: str | None = None
    phase: str | None = None
    tips: tuple[Tip, ...] | None = None
    log_probability: float = 0


class Predictor(ABC):
    """Batches in, answers out. `network` has all the weights that a run stores, and no others."""

    network: nn.Module
    recipe: Recipe
    device: torch.device

    @abstractmethod
    def encode(self, sentence: str) -> list[int]:
        """Its ids, and then that of its end."""

    @abstractmethod
    def objective(self, stage: Stage, train: Sequence[Example]) -> Objective:
        """Called once for each stage, before any of it is trained."""

    @abstractmethod
    def answer(self, batch: Batch, *, exact: bool = True) -> list[Answer]:
        """`exact` decodes in fp32. In bf16, rounding lets the rest of a batch tip a close call."""

    def answer_all(
        self, examples: Sequence[Example], loader: BatchLoader, *, exact: bool = True
    ) -> list[Answer]:
        batches = [examples[at : at + BATCH] for at in range(0, len(examples), BATCH)]
        loaded = map(loader.load, track(batches, "Writing"))
        return [one for batch in loaded for one in self.answer(batch, exact=exact)]
