"""Choosing between a model's own sentence and those of its training set."""

import logging
import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from trocar.formats.run import Example
from trocar.models.feature_cache import FeatureCache
from trocar.models.instruct.metrics import merit
from trocar.models.instruct.predictor import Answer
from trocar.models.instruct.retrieval import Retrieval

SHARES = 0, 0.5, 0.7, 0.8, 0.9, 0.95, 1
"""The model has all its weight on one sentence, so it has its way until retrieval's is large."""

log = logging.getLogger(__name__)


def blended(answer: Answer, features: Tensor, retrieval: Retrieval, share: float) -> Answer:
    """With the sentence of the highest expected CIDEr-D, a tenth of which is its probability.

    The reference is taken to be as retrieval expects with the chance `share`, else the model's.
    """
    if not share or answer.sentence is None:
        return answer
    cider, chances = retrieval.cider, retrieval.chances(features)
    by_retrieval = np.append(cider.of_each(chances), cider.of_each(chances, [answer.sentence]))
    scores = share * by_retrieval + (1 - share) * np.append(cider.against(answer.sentence), 10)
    return answer._replace(
        sentence=[*cider.sentences, answer.sentence][scores.argmax()],
        log_probability=math.log(np.clip(scores.max() / 10, 1e-6, 1)),
    )


def fit_share(
    val: Sequence[Example], answers: Sequence[Answer], cache: FeatureCache, retrieval: Retrieval
) -> list[Answer]:
    """Give retrieval the least share that does best on these, and say what is then answered."""
    tried = {
        share: [
            blended(answer, cache.mean(example)[None], retrieval, share)
            for example, answer in zip(val, answers, strict=True)
        ]
        for share in SHARES
    }
    merits = {share: merit(val, own) for share, own in tried.items()}
    retrieval.share = max(merits, key=merits.__getitem__)
    log.info(
        "Validation CIDEr-D: %.3f by the model, %.3f by retrieval, %.3f with its share at %g.",
        *(merits[0], merits[1], merits[retrieval.share], retrieval.share),
    )
    return tried[retrieval.share]
