"""Finding copies of a picture. One in both training and test would inflate the scores.

Copies have the same pixels, or were resized or compressed again. Frames of one procedure can be
as alike as that, so among those only the same pixels count. A black frame is a copy of nothing.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from trocar.errors import InputError, Remedy
from trocar.formats.images import read_image
from trocar.formats.run import PARTS, Data, Dropped, Example
from trocar.progress import track

THUMBNAIL_PX = 48
BLACK = 8
"""No pixel of a black frame's thumbnail is brighter, out of 255."""
COLOUR_TOLERANCE = 4
"""For each ninth of the picture, out of 255. It only narrows the search."""
DETAIL_TOLERANCE = 0.5
"""No pixel of a copy's thumbnail is off by this share of the usual step between neighbours.

JPEG at quality 75 reaches about 0.1 on laparoscopic frames, and the next frame of a video 0.6.
"""


class _Fingerprint(NamedTuple):
    pixels: bytes
    colours: NDArray[np.uint8]
    grey: NDArray[np.uint8]


def find_copies(examples: Sequence[Example]) -> list[int]:
    """For each example, the place of the first that shows the same picture, which may be its own.

    An image that is no longer on disk is known by its bytes alone.
    """
    intact = {e.digest: e for e in track(examples, "Comparing images") if e.is_intact()}
    prints = {digest: _fingerprint(e) for digest, e in track(intact.items(), "Looking for copies")}
    black = {digest for digest, found in prints.items() if found.grey.max() <= BLACK}
    prints = {digest: found for digest, found in prints.items() if digest not in black}
    alike = DisjointSet(example.digest for example in examples)
    by_pixels: dict[bytes, str] = {}
    for digest, found in prints.items():
        alike.merge(digest, by_pixels.setdefault(found.pixels, digest))
    distinct = [intact[digest] for digest in by_pixels.values()]
    for one, other in _look_alikes(distinct, [prints[e.digest] for e in distinct]):
        alike.merge(one.digest, other.digest)
    first: dict[str, int] = {}
    return [
        at if example.digest in black else first.setdefault(alike[example.digest], at)
        for at, example in enumerate(examples)
    ]


def kept_apart(
    data: Data, firsts: Sequence[int], *, drop: bool, judged: Collection[str] = PARTS
) -> Data:
    """Refuse, or `drop`, each image of the `judged` splits that an earlier split has too."""
    originals: dict[int, Example] = {}
    for first, example in zip(firsts, data.examples, strict=True):
        originals[first] = min(originals.get(first, example), example, key=_rank)
    copies = {
        at: originals[first]
        for at, (first, example) in enumerate(zip(firsts, data.examples, strict=True))
        if example.split in judged and example.split != originals[first].split
    }
    if copies and not drop:
        copy, original = data.examples[min(copies)], copies[min(copies)]
        raise InputError(
            f"{copy.image} in '{copy.split}' is the same picture as {original.image} in the run's "
            f"'{original.split}' split, so it would score the model's memory. Held-out images "
            f"that are such copies: {len(copies)}.",
            Remedy("Remove them, or have them left out", argument="drop_copies", value=True),
        )
    dropped = [Dropped(image=data.examples[at].image, reason="copy") for at in copies]
    kept = [example for at, example in enumerate(data.examples) if at not in copies]
    return Data(examples=kept, dropped=[*data.dropped, *dropped])


def _rank(example: Example) -> int:
    return PARTS.index(str(example.split))


def _fingerprint(example: Example) -> _Fingerprint:
    image = read_image(example.image)
    small = image.resize((THUMBNAIL_PX, THUMBNAIL_PX), Image.Resampling.BICUBIC)
    return _Fingerprint(
        hashlib.sha256(image.tobytes()).digest(),
        np.asarray(small.reduce(THUMBNAIL_PX // 3)).ravel(),
        np.asarray(small.convert("L")),
    )


def _look_alikes(
    examples: Sequence[Example], prints: Sequence[_Fingerprint]
) -> Iterator[tuple[Example, Example]]:
    if not examples:
        return
    tree, greys = KDTree([p.colours for p in prints]), np.array([p.grey for p in prints])
    for at, example in enumerate(examples):
        near = [
            other
            for other in tree.query_ball_point(prints[at].colours, COLOUR_TOLERANCE, p=np.inf)
            if other < at
            and not (example.procedure and example.procedure == examples[other].procedure)
        ]
        grey = greys[at].astype(np.int16)
        detail = np.concatenate([np.diff(grey), np.diff(grey.T)]).std()
        gaps = abs(greys[near] - grey).max(axis=(1, 2))
        yield from (
            (example, examples[other])
            for other in np.compress(gaps < DETAIL_TOLERANCE * detail, near)
        )
