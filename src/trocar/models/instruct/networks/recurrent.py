"""The recurrent baselines. Each keeps an LSTM's hidden and cell vectors as its state."""

from typing import Self

import torch
from torch import Tensor, nn

from trocar.models.instruct.networks.captioner import (
    Captioner,
    Dropout,
    Memory,
    State,
    visual_embedding,
)
from trocar.models.instruct.recipe import Model


class Lstm(Captioner):
    """Vinyals et al. 2015: the pooled image sets the first state, and is not seen again."""

    def __init__(
        self, settings: Model, feature_width: int, words: int, inputs: int = 1, outputs: int = 1
    ) -> None:
        super().__init__()
        width = settings.width
        self.visual = visual_embedding(feature_width, width, settings.dropout)
        self.first_state = nn.Linear(width, 2 * width)
        self.embedding = nn.Sequential(nn.Embedding(words, width), Dropout(settings.dropout))
        self.cell = nn.LSTMCell(inputs * width, width)
        self.head = nn.Sequential(Dropout(settings.dropout), nn.Linear(outputs * width, words))

    def encode(self, features: Tensor) -> Memory:
        return [self.visual(features.mean(1))]

    def start(self, memory: Memory, rows: int) -> State:
        hidden, cell = self.first_state(_for_rows(memory[0], rows)).chunk(2, 1)
        return [hidden.tanh(), cell]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[Tensor, State]:
        hidden, cell = self.cell(self.embedding(word), (state[0], state[1]))
        return self.head(hidden), [hidden, cell]


class SoftAttention(Lstm):
    """Xu et al. 2015: before each word, the state chooses a weighted mean of the cells."""

    def __init__(self, settings: Model, feature_width: int, words: int) -> None:
        super().__init__(settings, feature_width, words, inputs=2, outputs=2)
        self.key = nn.Linear(settings.width, settings.width)
        self.query = nn.Linear(settings.width, settings.width)
        self.score = nn.Linear(settings.width, 1, bias=False)

    def encode(self, features: Tensor) -> Memory:
        cells = self.visual(features)  # (images, cells, width)
        return [cells.mean(1), cells, self.key(cells)]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[Tensor, State]:
        _, cells, keys = memory
        queries = self.query(state[0]).unflatten(0, (len(cells), -1))  # (images, rows each, width)
        scores = self.score((keys[:, None] + queries[:, :, None]).tanh())[..., 0]
        attended = (scores.softmax(-1) @ cells).flatten(0, 1)  # (rows, width)
        hidden, cell = self.cell(
            torch.cat([self.embedding(word), attended], 1), (state[0], state[1])
        )
        return self.head(torch.cat([hidden, attended], 1)), [hidden, cell]


class BiRnn(Lstm):
    """The bidirectional model of the work that introduced DAISI.

    Its backward half reads only the words written so far, last to first. Run over the whole
    sentence, it would be shown the very word that it is to predict.
    """

    def __init__(self, settings: Model, feature_width: int, words: int) -> None:
        super().__init__(settings, feature_width, words, outputs=2)
        self.backwards = nn.LSTM(settings.width, settings.width, batch_first=True)

    def train(self, mode: bool = True) -> Self:
        """The self-critical stage learns with dropout off, and cuDNN gives an LSTM no gradient in
        eval mode. This one has no dropout, so it can stay in training mode."""
        super().train(mode)
        self.backwards.train()
        return self

    def start(self, memory: Memory, rows: int) -> State:
        return [*super().start(memory, rows), _for_rows(memory[0], rows)[:, None]]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[Tensor, State]:
        embedded = self.embedding(word)
        hidden, cell = self.cell(embedded, (state[0], state[1]))
        latest_first = torch.cat([embedded[:, None], state[2]], 1)  # It ends with the image.
        backward = self.backwards(latest_first)[0][:, -1]
        return self.head(torch.cat([hidden, backward], 1)), [hidden, cell, latest_first]


def _for_rows(per_image: Tensor, rows: int) -> Tensor:
    return per_image.repeat_interleave(rows // len(per_image), 0)
