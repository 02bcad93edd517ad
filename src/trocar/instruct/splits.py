"""Dividing examples into train, val and test, about 80:10:10."""

import random
from collections.abc import Sequence
from typing import TypeVar

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.run import Example

T = TypeVar("T")
SPLITS = ("given", "procedure", "within", "random")

_Unit = tuple[str | None, str | int]
"""What is never divided: a procedure's passage or, by its place, an image that is in none."""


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
    _refuse_divided_passages(examples, names)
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
    if how == "procedure":
        procedures = sorted({str(example.procedure) for example in examples})
        if len(procedures) < 3:
            raise InputError(
                f"Splitting by procedure needs three procedures, and there are {len(procedures)}. "
                "Use --split within, and expect scores that flatter the model."
            )
        dealt = _deal(procedures, rng, at_least=1)
        return [dealt[str(example.procedure)] for example in examples]
    units = [(example.procedure, example.passage or at) for at, example in enumerate(examples)]
    groups: dict[str | None, list[_Unit]] = {}
    for unit in dict.fromkeys(units):
        groups.setdefault(None if how == "random" else unit[0], []).append(unit)
    places = {unit: name for group in groups.values() for unit, name in _deal(group, rng).items()}
    return [places[unit] for unit in units]


def _refuse_divided_passages(examples: Sequence[Example], names: Sequence[str]) -> None:
    homes: dict[_Unit, str] = {}
    for example, name in zip(examples, names, strict=True):
        if not example.passage:
            continue
        if (home := homes.setdefault((example.procedure, example.passage), name)) != name:
            raise InputError(
                f"The passage '{example.passage}' has images in both '{home}' and '{name}', so its "
                "sentence would be tested on after training on it. Move it, or use another --split."
            )


def _deal(units: Sequence[T], rng: random.Random, at_least: int = 0) -> dict[T, str]:
    """A tenth each for val and test. Rounding at random keeps that true of many small groups."""
    held = max(at_least, int(len(units) / 10 + rng.random())) if len(units) >= 3 else 0
    names = ["val"] * held + ["test"] * held + ["train"] * (len(units) - 2 * held)
    return dict(zip(rng.sample(units, len(units)), names, strict=True))
