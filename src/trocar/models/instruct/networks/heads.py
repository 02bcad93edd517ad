"""Auxiliary heads: the phase, which instruments are in view, and where each one's tip is.

For each instrument, every cell of the encoder gives a weight w and a vote v for the tip's place.

    P(in view) = sigmoid(log mean exp w)
    p(tip at x) is proportional to the sum over cells of softmax(w) exp(-|v - x| / SPREAD)

The two share their weights, so an instrument is recognised by the cells near its tip, and not by
the tissue around it. Places are fractions of the picture's width and height.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from trocar.formats.run import Example, Labels, Tip

SPREAD = 0.05
REACH = 0.1
"""How far from its own centre a cell votes, for an output of 1."""
UNKNOWN_PHASE = -1


class HeadOutputs(NamedTuple):
    phase: Tensor  # (images, phases), logits
    weights: Tensor  # (images, instruments, cells)
    votes: Tensor  # (images, instruments, cells, 2)

    @property
    def in_view(self) -> Tensor:
        """(images, instruments), logits."""
        return self.weights.logsumexp(2) - math.log(self.weights.shape[2])

    @property
    def tips(self) -> Tensor:
        """(images, instruments, 2). Votes far from the strongest may be for another instrument."""
        leading = self.votes.take_along_dim(self.weights.argmax(2)[..., None, None], 2)
        far = (self.votes - leading).norm(dim=3) > 2 * SPREAD
        shares = self.weights.masked_fill(far, -math.inf).softmax(2)
        return (shares[..., None] * self.votes).sum(2).clamp(0, 1)


class HeadPrediction(NamedTuple):
    """What the heads make of one image. None is what they were not taught."""

    phase: str | None = None
    tips: tuple[Tip, ...] | None = None
    log_probability: float = 0


class Heads(nn.Module):
    def __init__(self, labels: Labels, width: int) -> None:
        super().__init__()
        self.labels = labels
        self._sizes = [len(labels.phases), len(labels.instruments), 2 * len(labels.instruments)]
        self.linear = nn.Linear(width, sum(self._sizes))

    def forward(self, encoded: Tensor, centres: Tensor) -> HeadOutputs:
        """`encoded` has the cells at `centres`, then any earlier frames, for the phase alone."""
        phase, weights, offsets = self.linear(encoded).float().split(self._sizes, 2)
        images, cells, _ = centres.shape
        offsets = offsets[:, :cells].reshape(images, cells, weights.shape[2], 2).transpose(1, 2)
        return HeadOutputs(phase.mean(1), weights[:, :cells].mT, centres[:, None] + REACH * offsets)

    def loss(self, guess: HeadOutputs, examples: Sequence[Example]) -> Tensor:
        """Minus the log-likelihood of whatever labels each example has, summed."""
        return (
            self._phase_loss(guess, examples)
            + self._view_loss(guess, examples)
            + self._tip_loss(guess, examples)
        )

    def read(self, guess: HeadOutputs) -> list[HeadPrediction]:
        """The log-probability is that of the phase and the set of instruments together."""
        names, readings = self.labels, []
        for phase, in_view, tips in zip(guess.phase, guess.in_view, guess.tips, strict=True):
            found = tuple(
                Tip(instrument=name, at=at if name in names.located else None)
                for name, logit, at in zip(names.instruments, in_view, tips.tolist(), strict=True)
                if logit > 0
            )
            log_p = in_view.abs().sigmoid().log().sum()
            reading = HeadPrediction(None, found if names.instruments else None, float(log_p))
            if names.phases:
                log_p += phase.log_softmax(0).max()
                reading = HeadPrediction(
                    names.phases[int(phase.argmax())], reading.tips, float(log_p)
                )
            readings.append(reading)
        return readings

    def _phase_loss(self, guess: HeadOutputs, examples: Sequence[Example]) -> Tensor:
        if not (phases := self.labels.phases):
            return guess.phase.sum()
        true = [phases.index(e.phase) if e.phase else UNKNOWN_PHASE for e in examples]
        targets = torch.tensor(true, device=guess.phase.device)
        return cross_entropy(guess.phase, targets, ignore_index=UNKNOWN_PHASE, reduction="sum")

    def _view_loss(self, guess: HeadOutputs, examples: Sequence[Example]) -> Tensor:
        marked = [image for image, example in enumerate(examples) if example.tips is not None]
        logits = guess.in_view[marked]
        named = [{tip.instrument for tip in examples[image].tips or ()} for image in marked]
        true = logits.new_tensor([[i in names for i in self.labels.instruments] for names in named])
        return binary_cross_entropy_with_logits(logits, true.view_as(logits), reduction="sum")

    def _tip_loss(self, guess: HeadOutputs, examples: Sequence[Example]) -> Tensor:
        tips = [(at, tip) for at, e in enumerate(examples) for tip in e.tips or () if tip.at]
        images = [image for image, _ in tips]
        kinds = [self.labels.instruments.index(tip.instrument) for _, tip in tips]
        true = guess.votes.new_tensor([tip.at for _, tip in tips]).view(-1, 1, 2)
        misses: Tensor = (guess.votes[images, kinds] - true).norm(dim=2)  # (tips, cells)
        return -(guess.weights[images, kinds].log_softmax(1) - misses / SPREAD).logsumexp(1).sum()
