"""CIDEr-D (Vedantam, Zitnick and Parikh 2015), on pycocoevalcap's scale of 0 to 10.

A sentence is a vector of n-gram counts, each weighted by log(items / items whose references have
that n-gram). For a candidate c and a reference r, the score is

    10 * exp(-(len(c) - len(r))^2 / 72) * mean over n = 1..4 of (min(c, r) . r) / (|c| |r|)

and an item's score is the mean over its references.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from trocar.errors import InputError
from trocar.scoring.ngrams import MAX_ORDER, Corpus, Integers, Ngrams, Tokens
from trocar.scoring.statistics import Floats, Statistics, averaged, ratio

SIGMA = 6.0
_UNSEEN = -1

log = logging.getLogger(__name__)


class CiderD:
    """CIDEr-D with its weights fitted once, for the reward of self-critical training.

    Tokens are words or integer ids. An n-gram that the corpus lacks gets the weight of the rarest.

    >>> corpus = [[[1, 2, 3, 4]], [[5, 6, 7, 8]]]
    >>> CiderD(corpus).score([[1, 2, 3, 4], [9]], [corpus[0], corpus[0]]).round(6).tolist()
    [10.0, 0.0]
    """

    def __init__(self, references: Sequence[Sequence[Tokens]]):
        _require_corpus(len(references))
        _require_tokens([], references)
        corpus = Corpus([()] * len(references), references)
        self._vocabulary = corpus.vocabulary
        self._unseen_weight = np.log(corpus.items)
        self._orders = [(ngrams.keys, _weights(ngrams, corpus)) for ngrams in corpus.ngrams()]

    def score(self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Floats:
        """The score of each candidate against its references, which may be new ones."""
        _require_tokens(candidates, references)
        batch = Corpus(candidates, references)
        return _scores(batch, self._weighted(batch))

    def _weighted(self, batch: Corpus) -> Iterator[tuple[Ngrams, Floats]]:
        """Each order of the batch's n-grams, with the weights that were fitted for them."""
        tokens = np.array([self._vocabulary.get(t, _UNSEEN) for t in batch.vocabulary], np.int64)
        found = np.zeros(1, np.int64)
        for ngrams, (keys, fitted) in zip(batch.ngrams(), self._orders, strict=True):
            prefix, last = np.divmod(ngrams.keys, len(tokens))
            found = _find(found[prefix] * len(self._vocabulary) + tokens[last], keys)
            found[tokens[last] == _UNSEEN] = _UNSEEN
            weights = np.full(len(found), self._unseen_weight)
            weights[found != _UNSEEN] = fitted[found[found != _UNSEEN]]
            yield ngrams, weights


def cider_d(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Statistics:
    """CIDEr-D as papers report it, with weights from the references that are being scored."""
    _require_corpus(len(references))
    if len({frozenset(map(tuple, own)) for own in references}) == 1:
        log.warning("All items have the same references, so CIDEr-D's weights and scores are 0.")
    corpus = Corpus(candidates, references)
    return averaged(_scores(corpus, ((n, _weights(n, corpus)) for n in corpus.ngrams())))


def _require_corpus(items: int) -> None:
    if items < 2:
        raise InputError(
            "CIDEr-D needs a corpus of two or more items for its word weights: with one, every "
            "weight and so every score is 0. Score the whole test set at once."
        )


def _require_tokens(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> None:
    """Refuse a plain string, which is a sequence too and would be scored letter by letter."""
    for sentence in chain(candidates, *references):
        if isinstance(sentence, str):
            raise InputError(
                f"CiderD got the text {sentence!r:.60} where it needs a sentence's list of words "
                "or token ids. `tokenize` makes one, and each item has a list of such references."
            )


def _weights(ngrams: Ngrams, corpus: Corpus) -> Floats:
    items = np.bincount(ngrams.use_gram[ngrams.in_references > 0], minlength=len(ngrams.keys))
    weights: Floats = np.log(corpus.items / np.maximum(items, 1))
    return weights


def _find(wanted: Integers, keys: Integers) -> Integers:
    """The index of each of `wanted` in the sorted `keys`, or _UNSEEN if it is not there.

    An n-gram with an unseen prefix has a negative key, so it is never found.
    """
    places = np.searchsorted(keys, wanted)
    return np.where(np.searchsorted(keys, wanted, side="right") > places, places, _UNSEEN)


def _scores(corpus: Corpus, orders: Iterable[tuple[Ngrams, Floats]]) -> Floats:
    candidate = corpus.candidate[corpus.item]  # (sentences,)
    cosines = np.zeros(len(candidate))
    for ngrams, weights in orders:
        squared = (weights**2)[ngrams.use_gram[ngrams.row_use]] * ngrams.row_count
        clipped = np.minimum(ngrams.in_candidate[ngrams.row_use], ngrams.row_count)
        dots = np.bincount(ngrams.row_sentence, squared * clipped, len(candidate))
        norms = np.bincount(ngrams.row_sentence, squared * ngrams.row_count, len(candidate)) ** 0.5
        cosines += ratio(dots.astype(np.float64), norms * norms[candidate])
    penalties = np.exp(-((corpus.lengths - corpus.lengths[candidate]) ** 2) / (2 * SIGMA**2))
    totals = np.bincount(corpus.item, cosines * penalties * ~corpus.is_candidate, corpus.items)
    scores: Floats = 10 * totals / (MAX_ORDER * corpus.reference_counts)
    return scores
