"""The losses. Each is a module, so that distributed training can wrap it whole."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from trocar.formats.run import Example
from trocar.models.devices import autocast
from trocar.models.instruct.batch import Batch
from trocar.models.instruct.decoding import policy, roll_out
from trocar.models.instruct.networks.captioner import Captioner, Memory
from trocar.models.instruct.networks.network import Network
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.vocabulary import PAD, START
from trocar.scoring.cider import CiderD

References = Sequence[Sequence[list[int]]]
"""For each image, its sentences as word ids. Each ends in END, and none is cut short."""


class Loss(NamedTuple):
    """Sums over a batch: the two parts to minimise, and the figure for the log."""

    words: Tensor
    labels: Tensor
    shown: float


class Objective(nn.Module, ABC):
    def terms(self, references: References) -> int:
        """How many terms the sum for a batch's words has."""
        return len(references)

    @abstractmethod
    def forward(
        self, batch: Batch, references: References, examples: Sequence[Example] = ()
    ) -> Loss: ...


class LabelLoss(Objective):
    """The heads' loss on the `examples`' labels. A subclass adds one for the sentences."""

    uses_dropout = True

    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def forward(
        self, batch: Batch, references: References, examples: Sequence[Example] = ()
    ) -> Loss:
        network, nothing = self.network.train(self.uses_dropout), batch.features.new_zeros(())
        with autocast(self.recipe.precision, batch.features.device):
            memory, guess = network(batch)
        labels = network.heads.loss(guess, examples) if network.heads else nothing
        if network.captioner is None:
            return Loss(nothing, labels, labels.item())
        words, shown = self.words(network.captioner, memory, references)
        return Loss(words, self.recipe.auxiliary.weight * labels, shown)

    def words(
        self, model: Captioner, memory: Memory, references: References
    ) -> tuple[Tensor, float]:
        raise NotImplementedError


class CrossEntropy(LabelLoss):
    """Teacher forcing, on all of an image's sentences with one pass of the encoder."""

    def terms(self, references: References) -> int:
        return sum(len(sentence) for image in references for sentence in image)

    def words(
        self, model: Captioner, memory: Memory, references: References
    ) -> tuple[Tensor, float]:
        rows, device = max(1, *map(len, references)), memory[0].device
        sentences = [s for image in references for s in [*image, *[[PAD]] * (rows - len(image))]]
        length = max(map(len, sentences))
        targets = torch.tensor([(s + [PAD] * length)[:length] for s in sentences], device=device)
        with autocast(self.recipe.precision, device):
            logits = model.teach(memory, _before(targets))
        total = cross_entropy(
            logits.float().flatten(0, 1), targets.flatten(), ignore_index=PAD, reduction="sum"
        )
        return total, total.item()


class SelfCritical(LabelLoss):
    """Equation 4: raise the log-probability of a drawn sentence by its reward less a baseline.

    END is a word to the reward, or a sentence would gain by breaking off at "with a". Dropout is
    off, so the baseline is what the model would really write, the gradient is that of the policy
    which drew the sentence, and one pass of the encoder serves both.
    """

    uses_dropout = False

    def __init__(self, network: Network, recipe: Recipe, corpus: References) -> None:
        super().__init__(network, recipe)
        self.cider = CiderD(corpus)

    def words(
        self, model: Captioner, memory: Memory, references: References
    ) -> tuple[Tensor, float]:
        settings, device = self.recipe.self_critical, memory[0].device
        greedy, samples = settings.baseline == "greedy", settings.samples
        with autocast(self.recipe.precision, device):
            written, _ = roll_out(
                model, memory, self.recipe.text.max_words, greedy=greedy, samples=samples
            )
        drawn = written.view(len(references), -1, written.shape[1])[:, -samples:].flatten(0, 1)
        with autocast(self.recipe.precision, device):
            logits = model.teach(memory, _before(drawn))

        all_rewards = self._rewards(written, references)  # (images, greedy + samples)
        rewards = all_rewards[:, -samples:]
        others = (rewards.sum(1, keepdim=True) - rewards) / max(samples - 1, 1)
        advantages = rewards - (all_rewards[:, :1] if greedy else others)
        total = -(advantages.flatten() * _log_probability(logits, drawn)).sum() / samples
        return total, -rewards.sum().item() / samples

    def _rewards(self, written: Tensor, references: References) -> Tensor:
        candidates = [[word for word in row if word != PAD] for row in written.tolist()]
        rows = len(written) // len(references)
        scores = self.cider.score(candidates, [image for image in references for _ in range(rows)])
        return torch.tensor(scores, dtype=torch.float32, device=written.device).view(-1, rows)


def _before(sentences: Tensor) -> Tensor:
    """What a model is shown when it is to write each of these words."""
    return pad(sentences[:, :-1], (1, 0), value=START)


def _log_probability(logits: Tensor, sentences: Tensor) -> Tensor:
    log_p = torch.cat([policy(logits[:, :1], first=True), policy(logits[:, 1:], first=False)], 1)
    return log_p.gather(2, sentences[..., None])[..., 0].masked_fill(sentences == PAD, 0).sum(1)
