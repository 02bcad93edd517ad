"""Dividing examples into train, val and test, about 80:10:10."""

import random
from collections.abc import Sequence
from typing import TypeVar

from trocar.dataset import Record
from trocar.errors import InputError, Remedy
from trocar.formats.run import STUDY_SPLIT, Example

T = TypeVar("T")
SPLITS = ("given", "procedure", "within", "random", STUDY_SPLIT)

_Unit = tuple[str | None, str | int]
"""What is never divided: a procedure, one of its passages or, by its place, a single image."""
_WITH = ("with a phase", "with marks", "with sentences")


def default_split(examples: Sequence[Example | Record]) -> str:
    return "given" if any(example.split for example in examples) else "procedure"


def split_examples(
    examples: Sequence[Example], how: str, seed: int, firsts: Sequence[int] = ()
) -> list[Example]:
    """`within` is the paper's way. It puts near-identical frames on both sides of the split.

    `firsts` is from `find_copies`. Where single images are dealt, a copy goes with its first.
    """
    if how not in SPLITS:
        raise InputError(f"There is no split '{how}'. Choose from: {', '.join(SPLITS)}.")
    needed = "split" if how in ("given", STUDY_SPLIT) else "procedure"
    if how != "random" and (lacking := [e for e in examples if not getattr(e, needed)]):
        raise InputError(
            f"The split '{how}' needs each image's {needed}, and {len(lacking)} have none, such as "
            f"{lacking[0].image.name}.",
            Remedy(
                f"Give each its '{needed}' in the file or, for scores that may flatter the model, "
                "divide the images at random",
                argument="split",
                value="random",
            ),
        )
    names = _names(examples, how, firsts, random.Random(seed))
    _refuse_divided_passages(examples, names)
    placed = [e.model_copy(update={"split": name}) for e, name in zip(examples, names, strict=True)]
    require_enough(placed, how)
    return placed


def require_enough(examples: Sequence[Example], how: str) -> None:
    most = max(example.fullness for example in examples)
    fullest = [example.split for example in examples if example.fullness == most]
    for name, least in {"train": 2, "val": 2, "test": int(how == STUDY_SPLIT)}.items():
        if fullest.count(name) < least:
            raise InputError(
                f"The split '{how}' leaves {fullest.count(name)} of {len(fullest)} images "
                f"{_WITH[most]} for '{name}', and it needs at least {least}.",
                Remedy("Add images, or divide them in another way", argument="split"),
            )


def _names(
    examples: Sequence[Example], how: str, firsts: Sequence[int], rng: random.Random
) -> list[str]:
    """What has sentences is dealt first and apart, so that each split gets its share of them."""
    if how in ("given", STUDY_SPLIT):
        return [str(example.split) for example in examples]
    units: list[_Unit] = [
        (e.procedure, "" if how == "procedure" else e.passage or at)
        for at, e in enumerate(examples)
    ]
    if how != "procedure":
        for at, first in enumerate(firsts):
            units[at] = units[at] if examples[at].passage else units[first]
    fullness: dict[_Unit, int] = {}
    for unit, example in zip(units, examples, strict=True):
        fullness[unit] = max(fullness.get(unit, 0), example.fullness)
    groups: dict[tuple[int, str | None], list[_Unit]] = {}
    for unit in sorted(fullness, key=lambda unit: -fullness[unit]):
        groups.setdefault((fullness[unit], unit[0] if how == "within" else None), []).append(unit)
    places: dict[_Unit, str] = {}
    if how == "procedure":
        most = max(fullness.values())
        places = _deal_procedures(groups.pop((most, None)), _WITH[most], rng)
    for group in groups.values():
        places |= _deal(group, rng)
    return [places[unit] for unit in units]


def _deal_procedures(units: Sequence[_Unit], kind: str, rng: random.Random) -> dict[_Unit, str]:
    if len(units) < 3:
        raise InputError(
            f"Splitting by procedure needs three procedures {kind}, and there are {len(units)}.",
            Remedy(
                "For scores that flatter the model, divide each procedure",
                argument="split",
                value="within",
            ),
        )
    return _deal(sorted(units), rng, at_least=1)


def _refuse_divided_passages(examples: Sequence[Example], names: Sequence[str]) -> None:
    homes: dict[_Unit, str] = {}
    for example, name in zip(examples, names, strict=True):
        if not example.passage:
            continue
        if (home := homes.setdefault((example.procedure, example.passage), name)) != name:
            raise InputError(
                f"The passage '{example.passage}' has images in both '{home}' and '{name}', so its "
                "sentence would be tested on after training on it.",
                Remedy("Move it, or divide the images in another way", argument="split"),
            )


def _deal(units: Sequence[T], rng: random.Random, at_least: int = 0) -> dict[T, str]:
    """A tenth each for val and test. Rounding at random keeps that true of many small groups."""
    held = max(at_least, int(len(units) / 10 + rng.random())) if len(units) >= 3 else 0
    names = ["val"] * held + ["test"] * held + ["train"] * (len(units) - 2 * held)
    return dict(zip(rng.sample(units, len(units)), names, strict=True))
