"""How far to trust an answer, and when to give none."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from torch import Tensor
from torch.nn.functional import normalize

from trocar.formats.run import Example
from trocar.models.checkpoint import read_tensors, write_tensors
from trocar.models.feature_cache import FeatureCache
from trocar.scoring.statistics import Floats

FAMILIAR_SHARE = 0.975
KNOWN_CELLS, MOST_IMAGES = 4096, 1024
_PRIOR_DEVIATIONS = np.array([1.0, 3.0])


@dataclass(frozen=True)
class Calibration:
    """Platt's scaling, confidence = sigmoid(slope * logit(p) + intercept), and a test of novelty.

    An image's strangeness is the mean over its cells of the cosine distance to the nearest of
    `known`, which are cells of training images. Beyond `limit`, the model should abstain. Cells
    tell more than whole images do, since an eye and an abdomen are both a red disc on black.
    """

    slope: float
    intercept: float
    known: Tensor
    limit: float

    @classmethod
    def read(cls, path: Path) -> Self:
        parts = read_tensors(path)
        slope, intercept, limit = parts["numbers"].tolist()
        return cls(slope, intercept, parts["known"].float(), limit)

    def write(self, path: Path) -> None:
        numbers = torch.tensor([self.slope, self.intercept, self.limit])
        write_tensors(path, {"numbers": numbers, "known": self.known.half()})

    def confidence(self, log_probability: float) -> float:
        return float(expit(self.slope * _logit(log_probability) + self.intercept))

    def is_familiar(self, cells: Tensor) -> bool:
        return _strangeness(_distances(cells, self.known)) <= self.limit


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
    train: Sequence[Example], val: Sequence[Example], cache: FeatureCache, seed: int
) -> tuple[Tensor, float]:
    """The known cells, and the strangeness that few frames of a new procedure would exceed.

    Each image is measured against the other procedures only. Against its own, in which it has near
    copies, the limit would be so tight that the model abstained on every new operation. Without
    two procedures to train on, the validation images are measured against all.
    """
    rng = random.Random(seed)
    train, val = (rng.sample(each, min(len(each), MOST_IMAGES)) for each in (train, val))
    cells, owners = [], []
    for example in train:
        grid = cache.load([example])[0]
        chosen = rng.sample(range(len(grid)), min(len(grid), KNOWN_CELLS // len(train)))
        cells.append(normalize(grid[chosen].float()))
        owners += [example.procedure or ""] * len(chosen)
    known, procedures = torch.cat(cells), np.array(owners)
    apart = len(set(owners)) > 1
    found = []
    for example in [*train, *val] if apart else val:
        distances = _distances(cache.load([example])[0], known)
        others = procedures != (example.procedure or "")
        found.append(_strangeness(distances[:, others] if apart else distances))
    return known, float(np.quantile(found, FAMILIAR_SHARE))


def _distances(cells: Tensor, known: Tensor) -> Tensor:
    return 1 - normalize(cells.float()) @ known.T


def _strangeness(distances: Tensor) -> float:
    return float(distances.amin(1).mean())


def _logit(log_probability: float) -> float:
    log_p = min(log_probability, -1e-6)
    return log_p - math.log(-math.expm1(log_p))
