"""The expected CIDEr-D of a sentence, given the probability of each possible reference."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from trocar.scoring.cider import SIGMA
from trocar.scoring.ngrams import MAX_ORDER
from trocar.scoring.statistics import Floats

Gram = tuple[str, ...]


class ExpectedCider:
    """Scores against the distinct `sentences` of a corpus of each item's normalised references.

    It leaves out CIDEr-D's clipping of repeated n-grams. A score is then a product of two vectors,
    so one pass over the corpus scores all its sentences.

    >>> expected = ExpectedCider([["clip the cystic duct"], ["suck up all blood"]])
    >>> expected.of_each(np.array([0.7, 0.3])).round(6).tolist()
    [7.0, 3.0]
    """

    def __init__(self, corpus: Sequence[Sequence[str]]) -> None:
        self.sentences = sorted({sentence for item in corpus for sentence in item})
        grams = {sentence: _grams(sentence) for sentence in self.sentences}
        items = Counter(g for item in corpus for g in {g for s in item for g in grams[s]})
        self._columns = {gram: at for at, gram in enumerate(sorted(items))}
        self._weights = {gram: math.log(len(corpus) / count) for gram, count in items.items()}
        self._unseen_weight = math.log(len(corpus))
        self._vectors, self._lengths = self._as_vectors(self.sentences), _lengths(self.sentences)

    def of_each(self, chances: Floats, candidates: Sequence[str] | None = None) -> Floats:
        """Each candidate's expected score, if `chances` are the probabilities of `sentences`.

        By default the candidates are the `sentences` themselves.
        """
        vectors = self._vectors if candidates is None else self._as_vectors(candidates)
        own_lengths = self._lengths if candidates is None else _lengths(candidates)
        lengths, groups = np.unique(self._lengths, return_inverse=True)
        by_length = self._vectors.T @ (chances[:, None] * np.eye(len(lengths))[groups])
        scores: Floats = (vectors @ by_length * _penalty(own_lengths[:, None] - lengths)).sum(1)
        return 10 * scores

    def against(self, reference: str) -> Floats:
        """The score of each of `sentences` against this one."""
        products = np.asarray(self._vectors @ self._as_vectors([reference]).toarray()[0])
        scores: Floats = 10 * products * _penalty(self._lengths - _lengths([reference]))
        return scores

    def _as_vectors(self, sentences: Sequence[str]) -> sparse.csr_array:
        rows, columns, values = [], [], []
        for row, sentence in enumerate(sentences):
            weighted = {
                gram: count * self._weights.get(gram, self._unseen_weight)
                for gram, count in _grams(sentence).items()
            }
            squares = np.bincount([*map(len, weighted)], np.square([*weighted.values()]))
            for gram, value in weighted.items():
                if value and gram in self._columns:
                    rows.append(row)
                    columns.append(self._columns[gram])
                    values.append(value / np.sqrt(MAX_ORDER * squares[len(gram)]))
        shape = len(sentences), len(self._columns)
        return sparse.csr_array((values, (rows, columns)), shape, dtype=float)


def _grams(sentence: str) -> Counter[Gram]:
    words = tuple(sentence.split()) or ("",)
    orders = range(1, MAX_ORDER + 1)
    return Counter(words[at : at + n] for n in orders for at in range(len(words) - n + 1))


def _lengths(sentences: Sequence[str]) -> Floats:
    return np.array([len(sentence.split()) for sentence in sentences], dtype=float)


def _penalty(differences: Floats) -> Floats:
    return np.exp(-(differences**2) / (2 * SIGMA**2))
