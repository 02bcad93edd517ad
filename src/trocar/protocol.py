"""What `study.toml` holds. Each setting is declared once, with the paper's value as default."""

import hashlib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

Id = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Length = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
PositiveCount = Annotated[int, Field(ge=1, le=10_000)]

STANDARD_DIAGONAL_PX = math.hypot(640, 480)


def frame_scale(size: tuple[int, int]) -> float:
    """Lengths in a protocol are for a 640x480 frame. This is the factor for a frame of `size`."""
    return math.hypot(*size) / STANDARD_DIAGONAL_PX


def plain_name(name: str) -> str:
    """A phase's name without case, spaces and punctuation, in which files differ.

    >>> plain_name("Irrigation / Aspiration") == plain_name("irrigation_aspiration")
    True
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _refuse_repeats(names: Iterable[str], what: str) -> None:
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


class Section(BaseModel):
    """A table of `study.toml`. An unknown key is an error, so a misspelt one can't be ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Keypoint(Section):
    id: Id
    description: Text
    tip: bool = False
    twin: Id | None = None
    at: tuple[Fraction, Fraction] | None = None
    tolerance_px: Length | None = None


class CrossSection(Section):
    keypoint: Id
    width_px: Annotated[float, Field(ge=0, le=640)] = 0
    handle: Fraction = 0


class Outline(Section):
    """An instrument's shape, as cross-sections from its tip backward. See `crowd.outline`."""

    sections: Annotated[tuple[CrossSection, ...], Field(min_length=2)]
    arms: bool = False
    reaches_edge: bool = True


class Instrument(Section):
    id: Id
    name: Text
    description: Text
    picture: str | None = None
    keypoints: tuple[Keypoint, ...] = ()
    outline: Outline | None = None

    @property
    def groups(self) -> list[tuple[Keypoint, ...]]:
        """The key points in order, each alone or together with its twin."""
        groups: dict[frozenset[str], tuple[Keypoint, ...]] = {}
        for point in self.keypoints:
            pair = frozenset((point.id, point.twin or point.id))
            groups[pair] = (*groups.get(pair, ()), point)
        return list(groups.values())

    @model_validator(mode="after")
    def _check_keypoints(self) -> Self:
        _refuse_repeats((point.id for point in self.keypoints), f"key points of '{self.id}'")
        by_id = {point.id: point for point in self.keypoints}
        for point in self.keypoints:
            twin = by_id.get(point.twin or "")
            if point.twin and (twin is None or twin is point or twin.twin != point.id):
                raise ValueError(f"'{point.id}' and '{point.twin}' must name each other as twin")
            if twin and (twin.tip, twin.tolerance_px) != (point.tip, point.tolerance_px):
                raise ValueError(f"twins '{point.id}' and '{twin.id}' differ in tip or tolerance")
            if self.picture and point.at is None:
                raise ValueError(f"'{point.id}' needs `at`, its place on the picture")
        return self

    @model_validator(mode="after")
    def _check_outline(self) -> Self:
        if self.outline is None:
            return self
        twins = {point.id: point.twin for point in self.keypoints}
        seen: set[str | None] = set()
        for section in self.outline.sections:
            name = section.keypoint
            if name not in twins:
                raise ValueError(
                    f"the outline names '{name}', which is no key point of '{self.id}'"
                )
            if name in seen:
                raise ValueError(f"the outline repeats '{name}' or its twin; name one of them once")
            if section.handle and (self.outline.arms or not twins[name] or not section.width_px):
                raise ValueError(f"a `handle` at '{name}' needs a twin, a width_px, and no `arms`")
            seen |= {name, twins[name]}
        measured = not self.outline.arms and any(twins[s.keypoint] for s in self.outline.sections)
        if not measured and not any(section.width_px for section in self.outline.sections):
            raise ValueError(f"the outline of '{self.id}' is only a line; give it a width_px")
        return self


class PhaseNames(Section):
    """How the names in other people's phase files become this protocol's phases."""

    rename: dict[Text, Text] = {}
    by_occurrence: dict[Text, Annotated[tuple[Text, ...], Field(min_length=1)]] = {}
    ignore: tuple[Text, ...] = ()
    numbered: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _one_rule_a_name(self) -> Self:
        _refuse_repeats([*self.rename, *self.by_occurrence, *self.ignore], "entries")
        return self


class Privacy(Section):
    """What of a video must not be seen. Every mask is painted black; then the crop is cut out."""

    crop: Box = (0, 0, 1, 1)
    masks: tuple[Box, ...] = ()


class Clearing(Section):
    required: bool = True


class Consent(Section):
    text: Text

    @property
    def version(self) -> str:
        """A digest of the words, so that no edit can go unrecorded."""
        return hashlib.sha256(" ".join(self.text.split()).encode()).hexdigest()[:12]


class Rules(Section):
    workers_per_frame: PositiveCount = 9
    frames_per_assignment: PositiveCount = 30
    gold_per_assignment: Count = 1
    gold_keypoints: Literal["tips", "all"] = "tips"
    max_instruments: Annotated[int, Field(ge=1, le=6)] = 2
    tolerance_px: Length = 15
    lease_minutes: Annotated[float, Field(gt=0, le=525_600)] = 30

    @model_validator(mode="after")
    def _leave_room_for_work(self) -> Self:
        if self.gold_per_assignment >= self.frames_per_assignment:
            raise ValueError("frames_per_assignment must be more than gold_per_assignment")
        return self


class Adaptive(Section):
    enabled: bool = False
    first: PositiveCount = 3
    lead: PositiveCount = 3


class Qualification(Section):
    frames_per_instrument: PositiveCount = 1
    empty_frames: Annotated[int, Field(ge=0, le=100)] = 1
    attempts: PositiveCount = 2
    practice_frames: Annotated[int, Field(ge=0, le=100)] = 3


class Pay(Section):
    currency: Annotated[str, StringConstraints(pattern=r"^[A-Z]{3}$")] = "USD"
    assignment_cents: Count = 100
    first_bonus_cents: Count = 10
    pay_failed_gold: bool = True
    qualification_cents: Count = 0
    budget_cents: Annotated[int, Field(ge=0, le=10**9)] | None = None
    fee_percent: Annotated[int, Field(ge=0, le=500)] = 0
    hourly_floor_cents: Count = 800


class Context(Section):
    enabled: bool = False
    seconds: Annotated[float, Field(gt=0, le=10)] = 1


class Recruiting(Section):
    id_parameter: Text = "id"
    completion_url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = None


class Instructions(Section):
    written_by: Literal["nobody", "experts", "workers"] = "nobody"
    prompt: Text = "In one sentence, what should the surgeon do at this moment?"
    per_frame: PositiveCount = 1


class Protocol(Section):
    """The design of a study: what is asked, of whom, by which rules and for what pay."""

    format: Literal[1]
    title: Text
    notice: str = ""
    phases: tuple[Text, ...] = ()
    phase_names: PhaseNames = PhaseNames()
    privacy: Privacy = Privacy()
    clearing: Clearing = Clearing()
    consent: Consent
    rules: Rules = Rules()
    adaptive: Adaptive = Adaptive()
    qualification: Qualification = Qualification()
    context: Context = Context()
    pay: Pay = Pay()
    recruiting: Recruiting = Recruiting()
    instructions: Instructions = Instructions()
    instruments: Annotated[tuple[Instrument, ...], Field(min_length=1)]

    @property
    def taught(self) -> list[Instrument]:
        """The instruments that training and qualification cover: those with key points."""
        return [instrument for instrument in self.instruments if instrument.keypoints]

    def instrument(self, instrument_id: str) -> Instrument:
        return {instrument.id: instrument for instrument in self.instruments}[instrument_id]

    def tolerance_px(self, keypoint: Keypoint, size: tuple[int, int]) -> float:
        """How far from the reference a click may land, on a frame of `size`."""
        return (keypoint.tolerance_px or self.rules.tolerance_px) * frame_scale(size)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _refuse_repeats(self.phases, "phases")
        _refuse_repeats((instrument.id for instrument in self.instruments), "instruments")
        if any(instrument.id == "none" for instrument in self.instruments):
            raise ValueError("the id 'none' is kept for the answer \"no instrument\"")
        if not self.taught:
            raise ValueError("at least one instrument needs key points")
        return self
