"""How far to trust an answer, and when to give none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from torch import Tensor

from trocar.formats.run import Example
from trocar.instruct.checkpoint import read_tensors, write_tensors
from trocar.instruct.features import FeatureCache
from trocar.scoring.statistics import Floats

FAMILIAR_SHARE = 0.99
MOST_KNOWN = 4096
_PRIOR_DEVIATIONS = np.array([1.0, 3.0])


@dataclass(frozen=True)
class Calibration:
    """Platt's scaling, confidence = sigmoid(slope * logit(p) + intercept), and a test of novelty.

    An image's strangeness is the cosine distance from its mean features to the nearest of `known`,
    which are training images (Sun et al. 2022). Beyond `limit`, the model should abstain.
    """

    slope: float
    intercept: float
    known: Tensor
    limit: float

    @classmethod
    def read(cls, path: Path) -> Self:
        parts = read_tensors(path)
        slope, intercept, limit = parts["numbers"].tolist()
        return cls(slope, intercept, parts["known"], limit)

    def write(self, path: Path) -> None:
        numbers = torch.tensor([self.slope, self.intercept, self.limit])
        write_tensors(path, {"numbers": numbers, "known": self.known})

    def confidence(self, log_probability: float) -> float:
        return float(expit(self.slope * _logit(log_probability) + self.intercept))

    def is_familiar(self, mean: Tensor) -> bool:
        return float(_distances(mean, self.known).min()) <= self.limit


def fit_scaling(log_probabilities: Sequence[float], right: Sequence[bool]) -> tuple[float, float]:
    """The likeliest slope and intercept, under a weak prior that nothing needs scaling.

    The prior keeps them finite where a small validation split is all right or all wrong. The slope
    stays above 0, so that answers keep their order.
    """
    logits = np.array([_logit(log_p) for log_p in log_probabilities])
    signs = np.where(right, 1, -1)

    def surprise(line: Floats, /) -> float:
        prior = np.square(np.subtract(line, (1, 0)) / _PRIOR_DEVIATIONS).sum() / 2
        return float(prior - log_expit(signs * (line[0] * logits + line[1])).sum())

    slope, intercept = minimize(surprise, (1, 0), bounds=[(0.05, None), (None, None)]).x
    return float(slope), float(intercept)


def fit_novelty(
    train: Sequence[Example], val: Sequence[Example], cache: FeatureCache
) -> tuple[Tensor, float]:
    """The known images, and the strangeness that few frames of a new procedure would exceed.

    Each image is measured against the other procedures only. Against its own, in which it has near
    copies, the limit would be so tight that the model abstained on every new operation. Without
    two procedures to train on, the validation images are measured against all.
    """
    chosen = train[:: math.ceil(len(train) / MOST_KNOWN)]
    known = torch.stack([cache.direction(example) for example in chosen])
    procedures = np.array([example.procedure or "" for example in chosen])
    if len(set(procedures)) < 2:
        nearest = [_distances(cache.mean(example), known).min() for example in val]
    else:
        nearest = [
            _distances(cache.mean(e), known)[procedures != (e.procedure or "")].min()
            for e in (*chosen, *val)
        ]
    return known, float(torch.stack(nearest).quantile(FAMILIAR_SHARE))


def _distances(mean: Tensor, known: Tensor) -> Tensor:
    return 1 - known @ torch.nn.functional.normalize(mean, dim=0)


def _logit(log_probability: float) -> float:
    log_p = min(log_probability, -1e-6)
    return log_p - math.log(-math.expm1(log_p))
