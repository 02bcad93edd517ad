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
"""Most are large, since retrieval spreads its weight over many sentences and the model does not."""

log = logging.getLogger(__name__)


def blended(answer: Answer, features: Tensor, retrieval: Retrieval, share: float) -> Answer:
    """The answer, with whichever sentence has the highest expected CIDEr-D.

    The expectation weighs retrieval's sentences by `share`, and the model's by the rest. CIDEr-D
    is at most 10, so a tenth of the expected score serves as the sentence's probability.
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
    """Give retrieval the least share that scores best on `val`, and return the answers with it."""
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
