"""The types of values in `study.toml`, and the base of its tables."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

Id = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Length = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
PositiveCount = Annotated[int, Field(ge=1, le=10_000)]
Minutes = Annotated[float, Field(gt=0, le=525_600)]

STANDARD_DIAGONAL_PX = math.hypot(640, 480)


def frame_scale(size: tuple[int, int]) -> float:
    """Lengths in a protocol are for a 640x480 frame. This is the factor for a frame of `size`."""
    return math.hypot(*size) / STANDARD_DIAGONAL_PX


def plain_name(name: str) -> str:
    """A name without case, spaces and punctuation, which vary from file to file.

    >>> plain_name("Irrigation / Aspiration") == plain_name("irrigation_aspiration")
    True
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def refuse_repeats(names: Iterable[str], what: str) -> None:
    """Files are matched by `plain_name`, so names must differ in more than punctuation."""
    alike = defaultdict(list)
    for name in names:
        alike[plain_name(name)].append(name)
    for first, *others in alike.values():
        if others:
            raise ValueError(f"{1 + len(others)} {what} are called '{first}', or nearly so")


def _check_box(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    left, top, right, bottom = box
    if left >= right or top >= bottom:
        raise ValueError("a box is [left, top, right, bottom], with left < right and top < bottom")
    return box


Box = Annotated[tuple[Fraction, Fraction, Fraction, Fraction], AfterValidator(_check_box)]
"""Left, top, right and bottom, as fractions of the whole upright picture."""


def setting(title: str, meaning: str, default: object = ..., **more: Any) -> Any:
    """The owner's form and the manual's page of settings are both made from these words."""
    return Field(default, title=title, description=meaning, **more)


def columns(key: str, value: str) -> dict[str, Any]:
    """For a `setting` that is a mapping: what the form calls its two sides."""
    return {"json_schema_extra": {"columns": [key, value]}}


class Section(BaseModel):
    """A table of `study.toml`. An unknown key is an error, so a misspelt one can't be ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
