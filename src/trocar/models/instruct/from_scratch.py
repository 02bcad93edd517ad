"""The papers' models, which learn their words from the training sentences alone."""

from collections.abc import Sequence

import torch

from trocar.formats.run import Example, Setup, Stage
from trocar.models.devices import autocast
from trocar.models.instruct.batch import Batch
from trocar.models.instruct.decoding import search
from trocar.models.instruct.networks import build_network
from trocar.models.instruct.networks.heads import HeadPrediction
from trocar.models.instruct.networks.network import Network
from trocar.models.instruct.objectives import CrossEntropy, LabelLoss, Objective, SelfCritical
from trocar.models.instruct.predictor import Answer, Predictor
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.vocabulary import Vocabulary


class FromScratch(Predictor):
    network: Network

    def __init__(self, setup: Setup, recipe: Recipe, device: torch.device) -> None:
        self.network, self.recipe = build_network(recipe, setup).to(device), recipe
        self.vocabulary, self.device = Vocabulary(setup.vocabulary), device

    def encode(self, sentence: str) -> list[int]:
        return self.vocabulary.encode(sentence)

    def objective(self, stage: Stage, train: Sequence[Example]) -> Objective:
        if stage == "self-critical":
            corpus = [[*map(self.encode, example.sentences)] for example in train]
            return SelfCritical(self.network, self.recipe, corpus)
        return (CrossEntropy if self.network.captioner else LabelLoss)(self.network, self.recipe)

    @torch.no_grad()
    def answer(self, batch: Batch, *, exact: bool = True) -> list[Answer]:
        network, recipe = self.network.eval(), self.recipe
        with autocast("fp32" if exact else recipe.precision, self.device):
            memory, guess = network(batch.to(self.device))
            readings = (
                network.heads.read(guess) if network.heads else [HeadPrediction()] * len(batch[0])
            )
            if network.captioner is None:
                return [Answer(None, *reading) for reading in readings]
            rows, log_ps = search(network.captioner, memory, recipe.text.max_words, recipe.beams)
        return [
            Answer(self.vocabulary.decode(row), reading.phase, reading.tips, log_p)
            for row, reading, log_p in zip(rows.tolist(), readings, log_ps.tolist(), strict=True)
        ]
