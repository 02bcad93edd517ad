"""ROUGE-L (Lin 2004), as pycocoevalcap computes it.

The longest common subsequence with each reference gives a precision and a recall. The best of
each, which may come from different references, make an F-score that favours recall.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from trocar.scoring.ngrams import Tokens
from trocar.scoring.statistics import Statistics, averaged

BETA = 1.2


def rouge_l(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Statistics:
    return averaged([_f_score(*item) for item in zip(candidates, references, strict=True)])


def _f_score(candidate: Tokens, references: Sequence[Tokens]) -> float:
    common = _common_lengths(candidate, references)
    if not any(common):
        return 0.0
    precision = max(common) / len(candidate)
    recall = max(n / len(r) for n, r in zip(common, references, strict=True) if n)
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision)


def _common_lengths(candidate: Tokens, references: Sequence[Tokens]) -> list[int]:
    """The length of the longest common subsequence with each reference.

    One integer holds a row of the usual table, with a zero bit wherever the row steps up.
    """
    places: dict[Hashable, int] = defaultdict(int)
    for place, token in enumerate(candidate):
        places[token] |= 1 << place
    ones = (1 << len(candidate)) - 1
    lengths = []
    for reference in references:
        row = ones
        for token in reference:
            matches = row & places[token]
            row = ((row + matches) | (row - matches)) & ones
        lengths.append(len(candidate) - row.bit_count())
    return lengths
