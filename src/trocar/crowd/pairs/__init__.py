"""Paired comparisons: a score for each item, its reliability, and which pairs to ask next.

A table has the columns worker, left, right and label. A label is the item that won, or TIE.
"""

from trocar.crowd.pairs.agreement import PairAgreement, pair_agreement
from trocar.crowd.pairs.choosing import choose_pairs
from trocar.crowd.pairs.scores import PairScores, score_pairs
from trocar.crowd.pairs.table import COLUMNS, TIE

__all__ = [
    "COLUMNS",
    "TIE",
    "PairAgreement",
    "PairScores",
    "choose_pairs",
    "pair_agreement",
    "score_pairs",
]
