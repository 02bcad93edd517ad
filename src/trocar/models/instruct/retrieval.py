"""Finding the training sentences that suit a picture."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from trocar.formats.run import Example
from trocar.models.checkpoint import damaged, read_tensors, write_tensors
from trocar.models.feature_cache import FeatureCache
from trocar.scoring.expected_cider import ExpectedCider
from trocar.scoring.statistics import Floats, ratio

MOST_IMAGES = 4096
"""Fitting takes the cube of their number, so a larger training set is thinned evenly."""
RIDGE = 0.03


class Retrieval:
    """Kernel ridge regression, from an image's mean features to the chance of each sentence.

    The kernel is exp(cosine - 1), around the training set's mean. Sentences are ranked by the
    CIDEr-D that those chances lead one to expect, which favours what similar images agree on.
    `share` is its weight beside a model's own sentence.
    """

    def __init__(self, train: Sequence[Example], means: Tensor, share: float = 0) -> None:
        self._train, self._means, self.share = _thinned(train), means, share
        self._has_procedures = len({example.procedure for example in train} - {None}) > 1
        self._known = self._directions(means)
        kernel = np.exp(self._known @ self._known.T - 1)
        self._inverse = np.linalg.inv(kernel + RIDGE * np.eye(len(kernel)))
        self.cider = ExpectedCider([example.sentences for example in self._train])
        places = {sentence: at for at, sentence in enumerate(self.cider.sentences)}
        said = [
            (places[s], at, 1 / len(e.sentences))
            for at, e in enumerate(self._train)
            for s in e.sentences
        ]
        self._sentence_at, self._image_at, self._parts = map(np.array, zip(*said, strict=True))

    @classmethod
    def fit(cls, train: Sequence[Example], cache: FeatureCache) -> Self:
        return cls(train, torch.stack([*map(cache.mean, _thinned(train))]))

    @classmethod
    def read(cls, path: Path, train: Sequence[Example]) -> Self:
        parts = read_tensors(path)
        if len(parts["means"]) != len(_thinned(train)):
            raise damaged(path, "it does not fit the run's data.json")
        return cls(train, parts["means"], parts["share"].item())

    def write(self, path: Path) -> None:
        share = torch.tensor(self.share, dtype=torch.float64)
        write_tensors(path, {"means": self._means, "share": share})

    def chances(self, features: Tensor) -> Floats:
        """Of each of `cider.sentences`. They sum to 1, though a regression's can be negative."""
        return self._by_sentence(self._weights(features, self._unrelated(None)))

    def best(self, features: Tensor, count: int, own: Example | None = None) -> list[str]:
        """The best first. `own` is the example that is being trained on, if it is one.

        Nothing then comes from its procedure, which a new operation would not have either.
        """
        if not (usable := self._unrelated(own)).any():
            return []
        scores = self.cider.of_each(self._by_sentence(self._weights(features, usable)))
        order = np.argsort(-scores, kind="stable")
        is_usable = self._by_sentence(usable)[order] > 0
        return [self.cider.sentences[at] for at in order[is_usable][:count]]

    def _by_sentence(self, weights: np.ndarray) -> Floats:
        """Each image's weight is shared among its sentences."""
        return np.bincount(self._sentence_at, weights[self._image_at] * self._parts).astype(float)

    def _weights(self, features: Tensor, usable: np.ndarray) -> Floats:
        """Of each training image, as if the regression were fitted on the `usable` ones alone."""
        direction = self._directions(features.float().mean(0, keepdim=True))[0]
        weights: Floats = self._inverse @ np.exp(self._known @ direction - 1)
        left_out = self._inverse[~usable]
        weights -= left_out.T @ np.linalg.solve(left_out[:, ~usable], weights[~usable])
        weights[usable] += (1 - weights.sum()) / usable.sum()
        return weights

    def _directions(self, means: Tensor) -> Floats:
        centred = (means.cpu() - self._means.mean(0)).double().numpy()
        return ratio(centred, np.linalg.norm(centred, axis=1, keepdims=True))

    def _unrelated(self, own: Example | None) -> np.ndarray:
        return np.array([not (own and self._is_related(own, other)) for other in self._train])

    def _is_related(self, one: Example, other: Example) -> bool:
        return (
            one.digest == other.digest
            or (one.passage is not None and one.passage == other.passage)
            or (self._has_procedures and one.procedure == (other.procedure or ""))
        )


def _thinned(train: Sequence[Example]) -> Sequence[Example]:
    return train[:: math.ceil(len(train) / MOST_IMAGES)]
