"""The whole of what is trained: a captioner, heads on its encoder, and a time embedding."""

import torch
from torch import Tensor, nn

from trocar.models.instruct.batch import Batch
from trocar.models.instruct.networks.captioner import Captioner, Memory
from trocar.models.instruct.networks.heads import HeadOutputs, Heads
from trocar.models.instruct.networks.sigformer import Encoder, SigFormer


class TimeEmbedding(nn.Module):
    """Stamps an earlier frame's features with its age, on a scale of logarithms."""

    def __init__(self, feature_width: int) -> None:
        super().__init__()
        self.stamp = nn.Sequential(nn.Linear(1, 32), nn.ReLU(), nn.Linear(32, feature_width))

    def forward(self, past: Tensor, gaps_s: Tensor) -> Tensor:
        stamped: Tensor = past + self.stamp(gaps_s.log1p()[..., None])
        return stamped


class Network(nn.Module):
    """With no sentences to learn, `core` is an encoder alone. Earlier frames are further cells."""

    def __init__(
        self,
        core: Captioner | Encoder,
        heads: Heads | None = None,
        clock: TimeEmbedding | None = None,
    ) -> None:
        super().__init__()
        self.core, self.heads, self.clock = core, heads, clock

    @property
    def captioner(self) -> Captioner | None:
        return self.core if isinstance(self.core, Captioner) else None

    def forward(self, batch: Batch) -> tuple[Memory, HeadOutputs | None]:
        features = batch.features
        if self.clock:
            features = torch.cat([features, self.clock(batch.past, batch.gaps_s)], 1)
        if isinstance(self.core, Encoder):
            encoded, memory = self.core(features), []
        elif isinstance(self.core, SigFormer):
            memory = self.core.remember(encoded := self.core.encoder(features))
        else:
            return self.core.encode(features), None
        return memory, self.heads(encoded, batch.centres) if self.heads else None
