"""BLEU, ROUGE-L and CIDEr-D against pycocoevalcap."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.scoring import score

METRICS = ["bleu", "rouge", "cider"]
KEYS = ["bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l", "cider_d"]


def sentences(min_size):
    return st.lists(st.sampled_from("abcd"), min_size=min_size, max_size=12).map(" ".join)


def test_thumb_matches_the_oracle_for_the_corpus_and_each_item(thumb, oracle):
    scores = score(*thumb, METRICS, tokenized=True)
    corpus, per_item = oracle
    assert list(scores.values) == KEYS
    for key in KEYS:
        assert scores.values[key] == pytest.approx(corpus[key], abs=1e-9)
        ours = {item: values[key] for item, values in scores.per_item.items()}
        assert ours == pytest.approx(per_item[key], abs=1e-9)


@given(
    st.lists(
        st.tuples(st.lists(sentences(1), min_size=1, max_size=3), sentences(0)),
        min_size=2,
        max_size=8,
    )
)
def test_any_corpus_matches_pycocoevalcap(items):
    pytest.importorskip("pycocoevalcap")
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    references = {at: texts for at, (texts, _) in enumerate(items)}
    candidates = {at: [text] for at, (_, text) in enumerate(items)}
    results = [m.compute_score(references, candidates) for m in (Bleu(), Rouge(), Cider())]
    corpus, per_item = zip(*results, strict=True)

    scores = score(references, candidates, METRICS, tokenized=True)
    assert list(scores.values.values()) == pytest.approx(np.hstack(corpus), abs=1e-9)
    ours = np.array([list(values.values()) for values in scores.per_item.values()])
    assert ours == pytest.approx(np.vstack(per_item).T, abs=1e-9)


@pytest.mark.parametrize(
    ("reference", "candidate"), [("cut here", ""), ("", "cut here"), ("", ""), ("cut", "...")]
)
def test_empty_text_scores_nothing(reference, candidate):
    scores = score({1: [reference], 2: [reference]}, {1: candidate, 2: candidate}, METRICS)
    assert scores.values == pytest.approx(dict.fromkeys(KEYS, 0), abs=1e-6)
    assert np.isfinite(list(scores.intervals.values())).all()


def test_nothing_heavy_is_imported():
    program = (
        "import sys; from trocar.scoring import score;"
        f"score({{1: ['a'], 2: ['b']}}, {{1: 'a', 2: 'a'}}, {METRICS});"
        "print({'torch', 'spacy', 'pycocoevalcap'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
