"""The mask for a person's clicks. The first gives an object, and each later one mends a part."""

import cv2
import numpy as np

from trocar.dataset import Point
from trocar.masks import Bitmap
from trocar.models.segment.sam import Embedding, Prompt, Sam


def follow_click(sam: Sam, embedding: Embedding, prompt: Prompt, *, adds: bool) -> Bitmap:
    """The last point inside, if it `adds`, or else outside, is the new click.

    The model sometimes collapses a good mask over one more click. So a click that adds takes
    nothing away, one that removes adds nothing, and each changes only the part that it is in.
    """
    if (earlier := prompt.mask) is None:
        is_ambiguous = len(prompt.inside) == 1 and not prompt.box
        return max(
            sam.decode(embedding, prompt, several=is_ambiguous), key=lambda c: c.score
        ).bitmap
    found = sam.decode(embedding, prompt, several=False)[0].bitmap
    if not (clicks := prompt.inside if adds else prompt.outside):
        return earlier | found
    changed = found & ~earlier if adds else earlier & ~found
    return earlier ^ _part_nearest(changed, clicks[-1])


def _part_nearest(bitmap: Bitmap, click: Point) -> Bitmap:
    if not bitmap.any():
        return bitmap
    parts = cv2.connectedComponents(bitmap.astype(np.uint8), connectivity=4)[1]
    rows, columns = np.nonzero(bitmap)
    nearest = np.hypot(columns + 0.5 - click[0], rows + 0.5 - click[1]).argmin()
    return np.asarray(parts == parts[rows[nearest], columns[nearest]])
