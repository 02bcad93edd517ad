"""The single tables of `study.toml`. Each default is the paper's value, where it has one."""

import hashlib
import json
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from trocar.protocol.fields import (
    Box,
    Count,
    Fraction,
    Length,
    Minutes,
    PositiveCount,
    Section,
    Text,
    refuse_repeats,
)

SAM = "facebook/sam2.1-hiera-tiny"


class PhaseNames(Section):
    """How the names in other people's phase files become this protocol's phases."""

    rename: dict[Text, Text] = Field(default_factory=dict)
    by_occurrence: dict[Text, Annotated[tuple[Text, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    ignore: tuple[Text, ...] = ()
    numbered: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _one_rule_a_name(self) -> Self:
        refuse_repeats([*self.rename, *self.by_occurrence, *self.ignore], "entries")
        return self


class LabelNames(Section):
    """How the names in other people's label files become this protocol's classes."""

    rename: dict[Text, Text] = Field(default_factory=dict)
    ignore: tuple[Text, ...] = ()
    unannotated: Literal["empty", "unlabelled"] | None = None

    @model_validator(mode="after")
    def _one_rule_a_name(self) -> Self:
        refuse_repeats([*self.rename, *self.ignore], "entries")
        return self


class Assistance(Section):
    """SAM 2, which turns clicks into masks. `model` also derives masks, and carries them along."""

    enabled: bool = False
    model: Text = SAM
    cache_gb: Annotated[float, Field(gt=0, le=100_000)] = 8


class Privacy(Section):
    """What of a video must not be seen. Privacy masks are painted black, before the crop."""

    crop: Box = (0, 0, 1, 1)
    masks: tuple[Box, ...] = ()

    @property
    def key(self) -> str:
        """JSON that is the same for all settings that give the same picture."""
        crop, *masks = ([*map(float, box)] for box in (self.crop, *sorted(set(self.masks))))
        return json.dumps({"crop": crop, "masks": masks})

    @property
    def hidden(self) -> set[Box]:
        """The privacy masks, and all that lies outside the crop."""
        left, top, right, bottom = self.crop
        margins = (0, 0, left, 1), (0, 0, 1, top), (right, 0, 1, 1), (0, bottom, 1, 1)
        return {*self.masks, *(box for box in margins if box[0] < box[2] and box[1] < box[3])}

    def covering(self, other: "Privacy") -> "Privacy":
        """With all that `other` hides painted over too, so that no pixel moves."""
        left, top, right, bottom = self.crop
        within = {
            b for b in other.hidden if b[0] < right and b[1] < bottom and b[2] > left and b[3] > top
        }
        return Privacy(crop=self.crop, masks=tuple(sorted({*self.masks, *within})))


class OwnPrivacy(Section):
    """For the procedures of one recorder. What it leaves out is as for the rest of the study."""

    names: Annotated[tuple[Text, ...], Field(min_length=1)]
    crop: Box | None = None
    masks: tuple[Box, ...] | None = None

    def is_for(self, procedure: str) -> bool:
        """`*` in a name stands for any text."""
        patterns = (name.casefold().replace("[", "[[]") for name in self.names)
        return any(fnmatchcase(procedure.casefold(), pattern) for pattern in patterns)


class StudyPrivacy(Privacy):
    procedures: tuple[OwnPrivacy, ...] = ()

    def of(self, procedure: str | None) -> Privacy:
        """By the first table that names the procedure."""
        own = next((own for own in self.procedures if procedure and own.is_for(procedure)), None)
        given = own.model_dump(exclude={"names"}, exclude_none=True) if own else {}
        return Privacy(**{"crop": self.crop, "masks": self.masks} | given)

    @property
    def of_any_video(self) -> Privacy:
        """For a video from any of the recorders: it hides all that is hidden of any procedure."""
        privacy = self.of(None)
        for own in self.procedures:
            privacy = privacy.covering(Privacy(crop=own.crop or self.crop, masks=own.masks or ()))
        return privacy


class Clearing(Section):
    required: bool = True


class Consent(Section):
    text: Text

    @property
    def version(self) -> str:
        """A digest of the words, so that no edit can go unrecorded."""
        return hashlib.sha256(" ".join(self.text.split()).encode()).hexdigest()[:12]


class Rules(Section):
    workers_per_frame: Annotated[int, Field(ge=0, le=10_000)] = 9
    frames_per_assignment: PositiveCount = 30
    gold_per_assignment: Count = 1
    gold_keypoints: Literal["tips", "all"] = "tips"
    max_instruments: Annotated[int, Field(ge=1, le=6)] = 2
    max_marks: Annotated[int, Field(ge=1, le=200)] = 30
    tolerance_px: Length = 15
    min_iou: Fraction = 0.7
    edge_tolerance_px: Annotated[float, Field(ge=0, le=50)] = 3
    share_to_pass: Fraction = 0.8
    lease_minutes: Minutes = 30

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
    items_per_answer: PositiveCount = 1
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


class Panel(Section):
    """For the people who are invited as panelists. They rate every item, or `items` of them."""

    size: Annotated[int, Field(ge=2, le=100)] = 3
    items: Annotated[int, Field(ge=1, le=1_000_000)] | None = None


class Words(Section):
    """What the pages call the things that are marked, which may be a mesh or a duct."""

    instrument: Text = "instrument"
    instruments: Text | None = None

    @property
    def plural(self) -> str:
        return self.instruments or f"{self.instrument}s"

    @property
    def indefinite(self) -> str:
        """
        >>> Words().indefinite, Words(instrument="duct").indefinite
        ('an instrument', 'a duct')
        """
        return f"{'an' if self.instrument[0].lower() in 'aeiou' else 'a'} {self.instrument}"
