"""From records to examples: normalise the sentences, and drop what is no surgical step.

The paper removed title slides and credits by eye. These rules do it the same way every time.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from trocar.dataset import Mark, Record, Size
from trocar.errors import InputError
from trocar.formats.images import digest_of, read_image
from trocar.formats.run import Data, Dropped, Example, Tip
from trocar.models.instruct.recipe import Cleaning, Recipe
from trocar.models.instruct.text import Normaliser
from trocar.progress import track

CREDIT = re.compile(
    r"\b(?:M\.?D|Ph\.?D|FACS|FRCS)\b|\u00a9|\bwww\.|https?://"
    r"|(?i:\b(?:department of|university|school of medicine|copyright|all rights reserved"
    r"|(?:presented|narrated|edited|produced) by|thanks? (?:you )?for watching|disclosures?)\b)"
)
SLIDE_FLAT_SHARE = 0.8
SLIDE_EDGE_SHARE = 0.002


def clean(records: Sequence[Record], recipe: Recipe, *, with_labels: bool = False) -> Data:
    """`with_labels` keeps phases and marks, and the images that have nothing else."""
    normalise = Normaliser(recipe.text)
    examples, dropped = [], []
    for record in track(records, "Checking images"):
        wanted = [s for s in record.sentences if not (recipe.cleaning.credits and CREDIT.search(s))]
        sentences = tuple(text for text in map(normalise, wanted) if any(map(str.isalpha, text)))
        told = recipe.prompt.given if sentences else ()
        phase = record.phase if with_labels or "phase" in told else None
        marks = record.marks if with_labels or "instruments" in told else None
        if record.sentences and not wanted:
            reason: str | None = "credits"
        elif not (sentences or phase or marks is not None):
            reason = "no words"
        else:
            reason = _fault(record.image, recipe.cleaning)
        if reason:
            dropped.append(Dropped(image=record.image, reason=reason))
            continue
        example = Example(
            image=record.image.resolve(),
            digest=digest_of(record.image),
            sentences=sentences,
            procedure=record.procedure,
            passage=record.passage,
            split=record.split,
            time_s=record.time_s,
            phase=phase,
            tips=None if marks is None else tuple(_tip(mark, record.size) for mark in marks),
        )
        examples.append(example)
    return Data(examples=examples, dropped=dropped)


def is_slide(image: Image.Image) -> bool:
    """Nearly all flat, with the hard edges of lettering. Tissue has texture, even in the dark."""
    grey = np.asarray(image.convert("L").resize((256, 192), Image.Resampling.BOX), dtype=np.int16)
    steps = np.maximum(abs(np.diff(grey, axis=0))[:, 1:], abs(np.diff(grey, axis=1))[1:])
    return bool(
        (steps <= 1).mean() >= SLIDE_FLAT_SHARE and (steps >= 64).mean() >= SLIDE_EDGE_SHARE
    )


def _tip(mark: Mark, size: Size) -> Tip:
    """The middle of the mark's visible points."""
    if not (points := [point for point in mark.points.values() if point]):
        return Tip(instrument=mark.instrument)
    return Tip(instrument=mark.instrument, at=(np.mean(points, axis=0) / size).round(4).tolist())


def _fault(path: Path, rules: Cleaning) -> str | None:
    try:
        image = read_image(path)
    except InputError:
        return "unreadable"
    return "title slide" if rules.slides and is_slide(image) else None
