"""Two ways to write a sentence without learning. A model is worth having if it beats both."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from trocar.formats.run import Example
from trocar.instruct.features import FeatureCache


def most_frequent(train: Sequence[Example], held_out: Sequence[Example]) -> list[str]:
    counts = Counter(sentence for example in train for sentence in example.sentences)
    return [min(counts, key=lambda sentence: (-counts[sentence], sentence))] * len(held_out)


def nearest_image(
    train: Sequence[Example], held_out: Sequence[Example], cache: FeatureCache
) -> list[str]:
    """The first sentence of the training image whose mean features are nearest, by cosine."""
    known = _directions(train, cache)
    return [train[int((known @ one).argmax())].sentences[0] for one in _directions(held_out, cache)]


def _directions(examples: Sequence[Example], cache: FeatureCache) -> Tensor:
    means = torch.cat([cache.load([example]).float().mean(1) for example in examples])
    return torch.nn.functional.normalize(means, dim=1)
