"""Merging masks by each worker's reliability, as STAPLE does (Warfield, Zou and Wells 2004).

A worker marks a pixel of the object with the chance `sensitivity`, and leaves a pixel outside it
with the chance `specificity`. The pixels' truth and these two are estimated in turn.

It departs from the paper in two ways. A worker's figures are pooled over all their objects, since
one object is too little to tell a careful worker from one who happens to side with a careless one.
And only the pixels near an object count. The rest of the frame would make everybody's specificity
nearly 1, and the result too large.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from trocar import masks
from trocar.crowd.votes import Floats
from trocar.dataset import Mask

ROUNDS = 30
PRIOR_OBJECTS = 2
"""A worker starts as if they had been as good as the crowd on this many objects."""

Drawn = Mapping[str, Mask]
"""One object's masks, by worker."""


@dataclass(frozen=True, slots=True)
class Reliability:
    """By worker, the change in a pixel's log odds when they `marked` it or `left` it out."""

    marked: Mapping[str, float]
    left: Mapping[str, float]


def fit(objects: Iterable[Drawn]) -> Reliability:
    """Estimate the workers' reliability.

    Pixels that the same workers marked are interchangeable, so only their counts are kept.
    """
    workers: dict[str, int] = {}
    votes, weights = [], []
    for drawn in (drawn for drawn in objects if len(drawn) > 1):
        patterns, shares = _patterns(drawn)
        places = [workers.setdefault(worker, len(workers)) for worker in drawn]
        votes.append((np.where(patterns, 1, -1), places))
        weights.append(shares)
    if not votes:
        return Reliability({}, {})
    signs = np.concatenate([own.ravel() for own, _ in votes])
    columns = np.concatenate([np.tile(places, len(own)) for own, places in votes])
    lengths = np.concatenate([np.full(len(own), len(places)) for own, places in votes])
    table = sparse.csr_array((signs, columns, np.append(0, lengths.cumsum())))
    gains = _expect_and_maximise(
        (table > 0).astype(float), (table < 0).astype(float), np.concatenate(weights)
    )
    return Reliability(*(dict(zip(workers, own.tolist(), strict=True)) for own in gains))


def fuse(drawn: Drawn, reliability: Reliability | None = None) -> Mask:
    """Merge one object's masks. With no `reliability`, keep what half of the workers marked.

    If that leaves under half of a typical mask's area, as when thin masks lie side by side, return
    the most typical mask instead.
    """
    given = [drawn[worker] for worker in sorted(drawn)]
    if len(set(given)) == 1:
        return given[0]
    bitmaps, window = masks.crop(given)
    odds = np.zeros(bitmaps.shape[1:])
    for worker, bitmap in zip(sorted(drawn), bitmaps, strict=True):
        known = reliability or Reliability({}, {})
        odds += np.where(bitmap, known.marked.get(worker, 1), known.left.get(worker, -1))
    merged = (odds >= 0) & bitmaps.any(axis=0) | bitmaps.all(axis=0)
    if 2 * merged.sum() < np.median(bitmaps.sum(axis=(1, 2))):
        return given[int(masks.ious(given, given).sum(axis=1).argmax())]
    return masks.paste(merged, window, given[0].size)


def _patterns(drawn: Drawn) -> tuple[masks.Bitmap, Floats]:
    """List each combination of workers who marked some pixel, with its share of the pixels.

    The pixels on which all agree are given as much weight as the disputed ones: half of it inside
    the object, and half outside.
    """
    bitmaps, _ = masks.crop([*drawn.values()])
    marked = bitmaps[:, bitmaps.any(axis=0) & ~bitmaps.all(axis=0)]
    counts = pd.DataFrame(marked.T).value_counts(sort=False)
    patterns = counts.index.to_frame().to_numpy(bool).reshape(-1, len(drawn))
    agreed = np.array([[True] * len(drawn), [False] * len(drawn)])
    pixels = np.append(counts.to_numpy(float), [max(marked.shape[1], 1) / 2] * 2)
    return np.concatenate([patterns, agreed]), pixels / pixels.sum()


def _expect_and_maximise(
    marked: sparse.csr_array, left: sparse.csr_array, shares: Floats
) -> tuple[Floats, Floats]:
    """The tables have a row for each pattern, and a column for each worker."""
    voted = marked + left
    inside = marked.sum(axis=1) / voted.sum(axis=1)
    for _ in range(ROUNDS):
        sensitivity = _rate(marked, voted, shares * inside)
        specificity = _rate(left, voted, shares * (1 - inside))
        gains = np.log(sensitivity / (1 - specificity)), np.log((1 - sensitivity) / specificity)
        inside = scipy.special.expit(marked @ gains[0] + left @ gains[1])
    return gains


def _rate(hits: sparse.csr_array, tries: sparse.csr_array, weights: Floats) -> Floats:
    own_hits, own_tries = hits.T @ weights, tries.T @ weights
    usual, prior = own_hits.sum() / own_tries.sum(), PRIOR_OBJECTS / 2
    return np.asarray(np.clip((own_hits + prior * usual) / (own_tries + prior), 0.01, 0.99))
