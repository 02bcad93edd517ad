"""Ratings on a scale: how far raters agree, each item's mean, and a crowd against a panel.

A table has the columns item, worker and label. A label is a number, or a step of a given `order`.
"""

from trocar.crowd.ratings.agreement import RatingAgreement, rating_agreement
from trocar.crowd.ratings.estimate import Estimate
from trocar.crowd.ratings.icc import FORMS
from trocar.crowd.ratings.means import MeanRatings, mean_ratings
from trocar.crowd.ratings.panel import PanelComparison, compare_with_panel
from trocar.crowd.ratings.spearman_brown import raters_needed

__all__ = [
    "FORMS",
    "Estimate",
    "MeanRatings",
    "PanelComparison",
    "RatingAgreement",
    "compare_with_panel",
    "mean_ratings",
    "raters_needed",
    "rating_agreement",
]
