"""Dividing examples into train, val and test, about 80:10:10."""

import random
from collections.abc import Sequence
from typing import TypeVar

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.run import Example

T = TypeVar("T")
SPLITS = ("given", "procedure", "within", "random")


def default_split(examples: Sequence[Example | Record]) -> str:
    return "given" if any(example.split for example in examples) else "procedure"


def split_examples(examples: Sequence[Example], how: str, seed: int) -> list[Example]:
    """`within` is the paper's way. It puts near-identical frames on both sides of the split."""
    if how not in SPLITS:
        raise InputError(f"There is no split '{how}'. Choose from: {', '.join(SPLITS)}.")
    needed = "split" if how == "given" else "procedure"
    if how != "random" and (lacking := [e for e in examples if not getattr(e, needed)]):
        raise InputError(
            f"The split '{how}' needs each image's {needed}, and {len(lacking)} have none, such as "
            f"{lacking[0].image.name}. Add it, or use --split random."
        )
    names = _names(examples, how, random.Random(seed))
    for name in ("train", "val"):
        if names.count(name) < 2:
            raise InputError(
                f"The split '{how}' leaves {names.count(name)} of {len(names)} images for "
                f"'{name}', and training needs at least two. Add images, or choose another --split."
            )
    return [e.model_copy(update={"split": name}) for e, name in zip(examples, names, strict=True)]


def _names(examples: Sequence[Example], how: str, rng: random.Random) -> list[str]:
    if how == "given":
        return [str(example.split) for example in examples]
    groups: dict[str | None, list[int]] = {}
    for at, example in enumerate(examples):
        groups.setdefault(None if how == "random" else example.procedure, []).append(at)
    if how == "procedure":
        if len(groups) < 3:
            raise InputError(
                f"Splitting by procedure needs three procedures, and there are {len(groups)}. "
                "Use --split within, and expect scores that flatter the model."
            )
        dealt = _deal(sorted(groups, key=str), rng, at_least=1)
        return [dealt[example.procedure] for example in examples]
    places = {at: name for group in groups.values() for at, name in _deal(group, rng).items()}
    return [places[at] for at in range(len(examples))]


def _deal(units: Sequence[T], rng: random.Random, at_least: int = 0) -> dict[T, str]:
    """A tenth each for val and test. Rounding at random keeps that true of many small groups."""
    held = max(at_least, int(len(units) / 10 + rng.random())) if len(units) >= 3 else 0
    names = ["val"] * held + ["test"] * held + ["train"] * (len(units) - 2 * held)
    return dict(zip(rng.sample(units, len(units)), names, strict=True))
