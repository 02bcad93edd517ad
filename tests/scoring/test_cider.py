from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.errors import InputError
from trocar.scoring.cider import CiderD, cider_d


def corpora(tokens, min_size):
    sentence = st.lists(st.integers(0, tokens), max_size=9)
    item = st.tuples(sentence, st.lists(sentence, min_size=1, max_size=3))
    return st.lists(item, min_size=min_size, max_size=6)


def text(tokens):
    return " ".join(map(str, tokens))


def official_reward(corpus, batch):
    """pycocoevalcap's scores of `batch`, with the weights of `corpus`."""
    module = pytest.importorskip("pycocoevalcap.cider.cider_scorer")
    scorer = module.CiderScorer()
    for candidate, references in batch:
        scorer += (text(candidate), [text(r) for r in references])
    scorer.document_frequency = Counter(
        ngram for item in corpus for ngram in {n for r in item for n in module.precook(text(r))}
    )
    # It reads the size of the corpus from this list, and scores as far as the candidates go.
    scorer.crefs += [[]] * (len(corpus) - len(batch))
    return scorer.compute_cider()


@given(corpora(tokens=3, min_size=6), corpora(tokens=5, min_size=1))
def test_a_batch_with_unseen_ngrams_scores_as_in_pycocoevalcap(training, batch):
    corpus = [references for _, references in training]
    scores = CiderD(corpus).score(*zip(*batch, strict=True))
    assert scores == pytest.approx(official_reward(corpus, batch), abs=1e-9)


@given(corpora(tokens=4, min_size=2))
def test_fitting_first_gives_the_same_as_one_pass(items):
    candidates, references = zip(*items, strict=True)
    expected = cider_d(candidates, references).of_items().ravel()
    assert CiderD(references).score(candidates, references) == pytest.approx(expected)


def test_ids_in_arrays_score_as_words_do():
    words = [[["cut", "the", "duct"], ["clip", "it"]], [["lift", "the", "liver"]]]
    ids = [[np.array([0, 1, 2]), np.array([3, 4])], [np.array([5, 1, 6])]]
    expected = CiderD(words).score([["cut", "the", "liver"]], words[:1])
    assert expected > 0
    assert CiderD(ids).score(np.array([[0, 1, 6]]), ids[:1]) == pytest.approx(expected)


def test_an_empty_batch_has_no_scores():
    assert CiderD([[[1]], [[2]]]).score([], []).shape == (0,)


def test_one_item_is_no_corpus():
    with pytest.raises(InputError, match="needs a corpus"):
        CiderD([[["cut", "here"]]])


@pytest.mark.parametrize("references", [[], [[]], [[[1]], [[2]]]])
def test_each_candidate_needs_references(references):
    with pytest.raises(InputError, match="one or more references"):
        CiderD([[[1]], [[2]]]).score([[1]], references)
