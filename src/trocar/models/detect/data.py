"""From records to examples, and what a model of them is to find."""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from trocar import masks
from trocar.crowd.outline import is_thin, outline
from trocar.crowd.shapes.overlap import extent
from trocar.dataset import Box, Mark, Record, Size, procedure_key
from trocar.errors import InputError
from trocar.formats.images import digest_of
from trocar.formats.run import Data, Example
from trocar.models.copies import find_copies, kept_apart
from trocar.models.detect.network import CELL_PX
from trocar.models.detect.recipe import Recipe
from trocar.models.splits import default_split, split_examples
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.fields import frame_scale
from trocar.protocol.instruments import Instrument

POINT_MARGIN_PX = 30
"""Around key points that have no box, in a 640x480 frame."""
_SIDED = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])", re.IGNORECASE)


def as_examples(records: Sequence[Record], protocol: Protocol, recipe: Recipe) -> list[Example]:
    """Those that are labelled. For masks, an outline from key points serves unless it is thin."""
    spellings: dict[str, str] = {}
    return [
        Example(
            image=record.image.resolve(),
            digest=digest_of(record.image),
            sentences=(),
            procedure=record.procedure
            and spellings.setdefault(procedure_key(record.procedure), record.procedure),
            split=record.split,
            size=record.size,
            marks=tuple(
                _outlined(mark, protocol, record.size) if recipe.model.finds == "masks" else mark
                for mark in record.marks
            ),
        )
        for record in track(records, "Reading images")
        if record.marks is not None
    ]


def divide(
    examples: list[Example], how: str | None, seed: int, drop_copies: bool
) -> tuple[Data, str]:
    if not examples:
        raise InputError("No image has marks to learn from.")
    how, firsts = how or default_split(examples), find_copies(examples)
    if how == "given" and not any(example.split == "val" for example in examples):
        examples = _with_validation(examples, firsts, seed)
    data = Data(examples=split_examples(examples, how, seed, firsts), dropped=[])
    return kept_apart(data, firsts, drop=drop_copies), how


def learnable(train: Sequence[Example], protocol: Protocol, recipe: Recipe) -> list[Instrument]:
    """The classes that have what the recipe learns."""
    wants_masks = recipe.model.finds == "masks"
    marks = (mark for example in train for mark in example.marks or ())
    shown = {mark.instrument for mark in marks if (mark.mask if wants_masks else extent(mark))}
    if not (classes := [each for each in protocol.placed if each.id in shown]):
        what = (
            "a mask. For boxes or key points, use the recipe 'detect'"
            if wants_masks
            else "a box or key points"
        )
        raise InputError(f"No training image has {what}.")
    return [
        each.model_copy(update={"keypoints": (), "outline": None}) if wants_masks else each
        for each in classes
    ]


def several_to_a_frame(train: Sequence[Example]) -> list[str]:
    counts = (Counter(mark.instrument for mark in example.marks or ()) for example in train)
    return sorted({name for own in counts for name, count in own.items() if count > 1})


def input_size(train: Sequence[Example], image_px: int) -> Size:
    stretch = math.sqrt(median(example.size[0] / example.size[1] for example in train))
    step = 4 * CELL_PX
    width, height = (max(round(image_px * by / step), 2) * step for by in (stretch, 1 / stretch))
    return width, height


def can_be_mirrored(classes: Sequence[Instrument]) -> bool:
    """Not if a name says left or right. Twins are put in order again after every change."""
    points = (point.id for each in classes for point in each.keypoints if not point.twin)
    return not any(
        map(_SIDED.search, [*points, *(name for c in classes for name in (c.id, c.name))])
    )


def box_of(mark: Mark, size: Size) -> Box | None:
    """Its own, its mask's, or one around its key points. None if it has no place."""
    if mark.box:
        return mark.box
    if mark.mask:
        return masks.bounds(mark.mask)
    if (around := extent(mark)) is None:
        return None
    (left, top, right, bottom), margin = around, POINT_MARGIN_PX * frame_scale(size)
    return left - margin, top - margin, right + margin, bottom + margin


def _outlined(mark: Mark, protocol: Protocol, size: Size) -> Mark:
    instrument = protocol.instrument(mark.instrument)
    if mark.mask or is_thin(instrument) or not (polygons := outline(mark, instrument, size)):
        return mark
    return replace(mark, mask=masks.from_polygons(polygons, size))


def _with_validation(examples: list[Example], firsts: Sequence[int], seed: int) -> list[Example]:
    """A tenth of the training procedures or, with under three, the last tenth of the images."""
    train = [at for at, example in enumerate(examples) if example.split == "train"]
    procedures = sorted({examples[at].procedure or "" for at in train})
    if len(procedures) >= 3:
        chosen = random.Random(seed).sample(procedures, max(1, len(procedures) // 10))
        held = {at for at in train if (examples[at].procedure or "") in chosen}
    else:
        held = set(train[-max(2, len(train) // 10) :])
    kept = {firsts[at] for at in train if at not in held}
    return [
        example.model_copy(update={"split": "val"})
        if at in held and firsts[at] not in kept
        else example
        for at, example in enumerate(examples)
    ]
