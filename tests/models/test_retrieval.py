"""Retrieval, against a regression that is fitted anew, and beside a model."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

from trocar.formats.run import Example
from trocar.models.instruct.ensemble import blended
from trocar.models.instruct.predictor import Answer
from trocar.models.instruct.retrieval import RIDGE, Retrieval
from trocar.scoring.cider import CiderD
from trocar.scoring.expected_cider import ExpectedCider

WORDS = ["clip", "cut", "grasp", "the", "a", "duct", "artery", "liver", "hook", "gently"]


def sentence(rng):
    return " ".join(rng.sample(WORDS, rng.randint(1, 9)))


def examples(seed, count=24):
    rng = random.Random(seed)
    return [
        Example(image=Path("x"), digest=str(at), sentences=(sentence(rng),), procedure=f"p{at % 3}")
        for at in range(count)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_expected_score_is_the_mean_of_cider_d_under_the_chances(seed):
    rng = random.Random(seed)
    corpus = [[sentence(rng), sentence(rng)] for _ in range(12)]
    expected = ExpectedCider(corpus)
    cider = CiderD([[each.split() for each in item] for item in corpus])
    chances = np.random.default_rng(seed).dirichlet(np.ones(len(expected.sentences)))
    references, new = [[each.split()] for each in expected.sentences], "cut some new thing"
    candidates = [*expected.sentences, new]
    table = np.array([cider.score([c.split()] * len(references), references) for c in candidates])
    assert expected.of_each(chances) == pytest.approx(table[:-1] @ chances)
    assert expected.of_each(chances, [new]) == pytest.approx(table[-1:] @ chances)
    assert expected.against(new) == pytest.approx(table[-1])


@pytest.mark.parametrize("seed", range(3))
def test_a_training_image_gets_what_the_other_operations_alone_would_give(seed):
    train = examples(seed)
    means = torch.randn(len(train), 8, generator=torch.Generator().manual_seed(seed))
    retrieval = Retrieval(train, means)
    directions = torch.nn.functional.normalize(means - means.mean(0)).double().numpy()
    others = [at for at, each in enumerate(train) if each.procedure != train[0].procedure]
    scores = np.array([retrieval.cider.against(train[at].sentences[0]) for at in others])
    regression = KernelRidge(RIDGE, kernel="rbf", gamma=0.5)
    regression.fit(directions[others], scores - scores.mean(0))
    predicted = regression.predict(directions[:1])[0] + scores.mean(0)
    by_sentence = dict(zip(retrieval.cider.sentences, predicted, strict=True))
    allowed = {train[at].sentences[0] for at in others}
    best = retrieval.best(means[:1], 99, train[0])
    assert {*best} == allowed
    assert best[:3] == sorted(allowed, key=by_sentence.get, reverse=True)[:3]


def test_the_share_decides_between_the_model_and_retrieval():
    train, means = examples(0), torch.eye(24)
    retrieval, own = Retrieval(train, means), Answer("wait and see", "clipping", None, -1)
    assert blended(own, means[:1], retrieval, 0) == own
    assert blended(own, means[:1], retrieval, 0.2).sentence == own.sentence
    assert blended(own, means[:1], retrieval, 1)[:2] == (train[0].sentences[0], "clipping")
