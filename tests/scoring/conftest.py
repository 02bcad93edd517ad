import json

import pytest

ORACLE_KEYS = {"CIDEr": "cider_d"}


@pytest.fixture(scope="session")
def read_scores(data):
    return lambda name: json.loads((data / "scores" / f"{name}.json").read_text("utf-8"))


@pytest.fixture(scope="session")
def thumb(read_scores):
    """THumB's references and candidates, as the PTB tokeniser gives them."""
    return read_scores("thumb/refs"), read_scores("thumb/cands")


@pytest.fixture(scope="session")
def oracle(read_scores):
    """pycocoevalcap's scores on THumB, under our keys: of the corpus, then of each item."""
    scores = read_scores("thumb/oracle")
    return tuple(
        {ORACLE_KEYS.get(key, key.lower()): value for key, value in scores[level].items()}
        for level in ("corpus", "per_item")
    )
