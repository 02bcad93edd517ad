"""The sentences of the training images that look most like a picture."""

from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from trocar.formats.run import Example
from trocar.models.feature_cache import FeatureCache


class Neighbours(nn.Module):
    """Images are compared by the cosine of their mean features, around the training set's mean.

    A training image gets no neighbour from its own procedure, which a new operation would not have.
    """

    means: Tensor

    def __init__(self, train: Sequence[Example], width: int) -> None:
        super().__init__()
        self._train, self._sentences = train, [_typical(e.sentences) for e in train]
        self._has_procedures = len({example.procedure for example in train} - {None}) > 1
        self.register_buffer("means", torch.zeros(len(train), width))

    def fill(self, cache: FeatureCache) -> None:
        for at, example in enumerate(self._train):
            self.means[at] = cache.mean(example)

    def sentences(self, features: Tensor, count: int, own: Example | None = None) -> list[str]:
        """The nearest first. `own` is the example that is being trained on, if it is one."""
        if not self._train:
            return []
        centre = self.means.mean(0)
        with torch.autocast(centre.device.type, enabled=False):
            likeness = normalize(self.means - centre) @ (features.float().mean(0) - centre)
        order = likeness.argsort(descending=True, stable=True).tolist()
        others = (at for at in order if not (own and self._is_related(own, self._train[at])))
        return [self._sentences[at] for at in islice(others, count)]

    def _is_related(self, one: Example, other: Example) -> bool:
        return (
            one.digest == other.digest
            or (one.passage is not None and one.passage == other.passage)
            or (self._has_procedures and one.procedure == (other.procedure or ""))
        )


def _typical(sentences: Sequence[str]) -> str:
    """The one that shares most words with the others."""
    words = [set(sentence.split()) for sentence in sentences]
    shares = [sum(len(own & other) / len(own | other) for other in words) for own in words]
    return sentences[shares.index(max(shares))]
