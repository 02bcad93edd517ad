"""BLEU-1 to 4 (Papineni et al. 2002), as pycocoevalcap computes them.

BLEU-n is the geometric mean of the clipped precisions of orders 1 to n, times a penalty for
candidates shorter than their closest references. Counts are summed over the corpus first, so its
score is not the mean of its items' scores.
"""

from collections.abc import Sequence

import numpy as np

from trocar.scoring.ngrams import MAX_ORDER, Corpus, Integers, Tokens
from trocar.scoring.statistics import Floats, Statistics

# pycocoevalcap's guards against 0 / 0. They set the score of an item that matches no 4-gram.
_TINY, _SMALL = 1e-15, 1e-9


def bleu(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Statistics:
    corpus = Corpus(candidates, references)
    lengths = corpus.lengths[corpus.candidate]
    matched = [
        np.bincount(n.use_item, np.minimum(n.in_candidate, n.in_references), corpus.items)
        for n in corpus.ngrams()
    ]
    written = [np.maximum(lengths - shorter_by, 0) for shorter_by in range(MAX_ORDER)]
    rows = np.column_stack([*matched, *written, lengths, _closest_lengths(candidates, references)])
    return Statistics(rows.astype(np.float64), _formula)


def _closest_lengths(
    candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]
) -> Integers:
    """The length of each item's closest reference. A tie goes to the shorter."""
    return np.array(
        [
            min((abs(len(r) - len(candidate)), len(r)) for r in of_item)[1]
            for candidate, of_item in zip(candidates, references, strict=True)
        ]
    )


def _formula(sums: Floats) -> Floats:
    matched, written, length, wanted = np.hsplit(sums, np.cumsum([MAX_ORDER, MAX_ORDER, 1]))
    precisions = np.cumprod((matched + _TINY) / (written + _SMALL), axis=1)
    brevity = np.exp(np.minimum(1 - (wanted + _SMALL) / (length + _TINY), 0))
    scores: Floats = precisions ** (1 / np.arange(1, MAX_ORDER + 1)) * brevity
    return scores
