"""Caption metrics on pycocoevalcap's scale, with intervals and a paired test."""

from trocar.scoring.cider import CiderD
from trocar.scoring.resampling import Difference
from trocar.scoring.scores import Scores
from trocar.scoring.systems import score, score_systems
from trocar.scoring.tokenizer import tokenize

__all__ = ["CiderD", "Difference", "Scores", "score", "score_systems", "tokenize"]
