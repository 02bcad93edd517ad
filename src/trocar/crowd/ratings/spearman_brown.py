"""The reliability of a mean of k ratings, from that of one (Spearman 1910; Brown 1910).

r_k = k r / (1 + (k - 1) r)
"""

import math

from trocar.errors import InputError

GOOD_RELIABILITY = 0.8


def spearman_brown(reliability: float, raters: float) -> float | None:
    """None for a reliability of -1 / (k - 1) or less, where the formula has no meaning.

    >>> spearman_brown(0.5, 3)
    0.75
    """
    denominator = 1 + (raters - 1) * reliability
    return raters * reliability / denominator if denominator > 1e-12 else None


def raters_needed(reliability: float, target: float = GOOD_RELIABILITY) -> int | None:
    """The fewest raters whose mean reaches `target`, given one's reliability. None if none do.

    >>> raters_needed(0.5), raters_needed(0.29), raters_needed(0.0)
    (4, 10, None)
    """
    if not 0 < target < 1:
        raise InputError(f"Can't aim at a reliability of {target}. Choose one between 0 and 1.")
    raters = (
        target * (1 - reliability) / (reliability * (1 - target)) if reliability > 1e-9 else None
    )
    return None if raters is None else max(1, math.ceil(round(raters, 9)))
