"""The two losses. Each is a module, so that distributed training can wrap it whole."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from trocar.instruct.decoding import policy, roll_out
from trocar.instruct.hardware import autocast
from trocar.instruct.models.captioner import Captioner
from trocar.instruct.recipe import Recipe
from trocar.instruct.vocabulary import PAD, START
from trocar.scoring.cider import CiderD

References = Sequence[Sequence[list[int]]]
"""For each image, its sentences as word ids. Each ends in END, and none is cut short."""


class Loss(NamedTuple):
    """Sums over a batch: what to minimise, and what to show."""

    total: Tensor
    shown: float


class Objective(nn.Module):
    def __init__(self, model: Captioner, recipe: Recipe) -> None:
        super().__init__()
        self.model, self.recipe = model, recipe

    def terms(self, references: References) -> int:
        """How many terms a batch's sums have."""
        return len(references)


class CrossEntropy(Objective):
    """Teacher forcing, on all of an image's sentences with one pass of the encoder."""

    def terms(self, references: References) -> int:
        most = self.recipe.text.max_words
        return sum(min(len(sentence), most) for image in references for sentence in image)

    def forward(self, features: Tensor, references: References) -> Loss:
        rows = max(map(len, references))
        sentences = [s for image in references for s in [*image, *[[]] * (rows - len(image))]]
        length = min(max(map(len, sentences)), self.recipe.text.max_words)
        targets = torch.tensor(
            [(s + [PAD] * length)[:length] for s in sentences], device=features.device
        )
        with autocast(self.recipe.precision, features.device):
            logits = self.model.teach(self.model.encode(features), _before(targets))
        total = cross_entropy(
            logits.float().flatten(0, 1), targets.flatten(), ignore_index=PAD, reduction="sum"
        )
        return Loss(total, total.item())


class SelfCritical(Objective):
    """Equation 4: raise the log-probability of a drawn sentence by its reward less a baseline.

    END is a word to the reward, or a sentence would gain by breaking off at "with a". Dropout is
    off, so the baseline is what the model would really write, the gradient is that of the policy
    which drew the sentence, and one pass of the encoder serves both.
    """

    def __init__(self, model: Captioner, recipe: Recipe, corpus: References) -> None:
        super().__init__(model, recipe)
        self.cider = CiderD(corpus)

    def forward(self, features: Tensor, references: References) -> Loss:
        settings = self.recipe.self_critical
        greedy, samples = settings.baseline == "greedy", settings.samples
        self.model.eval()
        with autocast(self.recipe.precision, features.device):
            memory = self.model.encode(features)
            written, _ = roll_out(
                self.model, memory, self.recipe.text.max_words, greedy=greedy, samples=samples
            )
        drawn = written.view(len(features), -1, written.shape[1])[:, -samples:].flatten(0, 1)
        with autocast(self.recipe.precision, features.device):
            logits = self.model.teach(memory, _before(drawn))

        all_rewards = self._rewards(written, references)  # (images, greedy + samples)
        rewards = all_rewards[:, -samples:]
        others = (rewards.sum(1, keepdim=True) - rewards) / max(samples - 1, 1)
        advantages = rewards - (all_rewards[:, :1] if greedy else others)
        total = -(advantages.flatten() * _log_probability(logits, drawn)).sum() / samples
        return Loss(total, -rewards.sum().item() / samples)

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
