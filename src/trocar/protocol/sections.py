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
    columns,
    refuse_repeats,
    setting,
)

SAM = "facebook/sam2.1-hiera-tiny"


class PhaseNames(Section):
    """How the names in other people's phase files become this protocol's phases."""

    rename: dict[Text, Text] = setting(
        "Other names",
        "A name in a phase file, and your phase for it.",
        {},
        **columns("Their name", "Your phase"),
    )
    by_occurrence: dict[Text, Annotated[tuple[Text, ...], Field(min_length=1)]] = setting(
        "Names that repeat",
        "A name in a phase file, and your phases for the first time that it occurs, the second, "
        "and so on.",
        {},
        **columns("Their name", "Your phases"),
    )
    ignore: tuple[Text, ...] = setting(
        "Names to ignore", "Names in a phase file from which no frames are drawn.", ()
    )
    numbered: tuple[Text, ...] = setting(
        "Numbered names", "What 0, 1 and so on mean in a file that has a row for each frame.", ()
    )

    @model_validator(mode="after")
    def _one_rule_a_name(self) -> Self:
        refuse_repeats([*self.rename, *self.by_occurrence, *self.ignore], "entries")
        return self


class LabelNames(Section):
    """How the names in other people's label files become this protocol's classes."""

    rename: dict[Text, Text] = setting(
        "Other names",
        "A name in a label file, and your class or key point for it.",
        {},
        **columns("Their name", "Your name"),
    )
    ignore: tuple[Text, ...] = setting(
        "Names to ignore", "Labels with these names are left out.", ()
    )
    unannotated: Literal["empty", "unlabelled"] | None = setting(
        "An image with no annotation is",
        'What an imported image with no annotation is: "empty" of instruments, or "unlabelled". '
        "If this is not set, such an image is refused.",
        None,
    )

    @model_validator(mode="after")
    def _one_rule_a_name(self) -> Self:
        refuse_repeats([*self.rename, *self.ignore], "entries")
        return self


class Assistance(Section):
    """SAM 2, which turns clicks into masks. `model` also derives masks, and carries them along."""

    enabled: bool = setting(
        "Offer assistance", "Workers and staff get a tool that draws a mask from a click.", False
    )
    model: Text = setting(
        "Model",
        "A SAM 2 checkpoint or its folder. It also derives masks, and follows them through a "
        "video.",
        SAM,
    )
    cache_gb: Annotated[float, Field(gt=0, le=100_000)] = setting(
        "Cache, in gigabytes",
        "The most disk space for what the model has computed for each frame.",
        8,
    )


class Privacy(Section):
    """What of a video must not be seen. Privacy masks are painted black, before the crop."""

    crop: Box = setting(
        "Crop",
        "The part of the picture that is kept: its left, top, right and bottom, as fractions.",
        (0, 0, 1, 1),
    )
    masks: tuple[Box, ...] = setting(
        "Privacy masks", "Boxes that are painted black, given as the crop is.", ()
    )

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
        """These settings, with masks over all that `other` hides. The crop stays as it is."""
        left, top, right, bottom = self.crop
        within = {
            b for b in other.hidden if b[0] < right and b[1] < bottom and b[2] > left and b[3] > top
        }
        return Privacy(crop=self.crop, masks=tuple(sorted({*self.masks, *within})))


class OwnPrivacy(Section):
    """Settings for one recorder's procedures. Any that it leaves out are the study's."""

    names: Annotated[tuple[Text, ...], Field(min_length=1)] = setting(
        "Procedures", "The procedures that have settings of their own. `*` stands for any text."
    )
    crop: Box | None = setting("Crop", "Their crop, in place of the study's.", None)
    masks: tuple[Box, ...] | None = setting(
        "Privacy masks", "Their privacy masks, in place of the study's.", None
    )

    def is_for(self, procedure: str) -> bool:
        """`*` in a name stands for any text."""
        patterns = (name.casefold().replace("[", "[[]") for name in self.names)
        return any(fnmatchcase(procedure.casefold(), pattern) for pattern in patterns)


class StudyPrivacy(Privacy):
    procedures: tuple[OwnPrivacy, ...] = setting(
        "Other recorders", "Another crop or other privacy masks for some procedures.", ()
    )

    def of(self, procedure: str | None) -> Privacy:
        """A procedure's settings, from the first table that names it, or else the study's."""
        own = next((own for own in self.procedures if procedure and own.is_for(procedure)), None)
        given = own.model_dump(exclude={"names"}, exclude_none=True) if own else {}
        return Privacy(**{"crop": self.crop, "masks": self.masks} | given)

    @property
    def of_any_video(self) -> Privacy:
        """Settings that are safe for any recorder: they hide all that any procedure hides."""
        privacy = self.of(None)
        for own in self.procedures:
            privacy = privacy.covering(Privacy(crop=own.crop or self.crop, masks=own.masks or ()))
        return privacy


class Clearing(Section):
    required: bool = setting(
        "Require clearing",
        "Staff clear each frame before a worker, an export or a model gets it. Turn this off "
        "only for video that is public already.",
        True,
    )


class Consent(Section):
    text: Text = setting(
        "Consent text",
        "Use the words that your ethics board approved. After a change, every worker is asked "
        "again.",
    )

    @property
    def version(self) -> str:
        """A digest of the words, so that no edit can go unrecorded."""
        return hashlib.sha256(" ".join(self.text.split()).encode()).hexdigest()[:12]


class Rules(Section):
    workers_per_frame: Annotated[int, Field(ge=0, le=10_000)] = setting(
        "Workers for each frame",
        "How many different workers mark a frame. With 0, only staff and a panel do.",
        9,
    )
    frames_per_assignment: PositiveCount = setting(
        "Frames in an assignment",
        "How many frames a worker does in one sitting, including the gold frames.",
        30,
    )
    gold_per_assignment: Count = setting(
        "Gold frames in an assignment",
        "How many gold frames an assignment has. A gold frame has an expert's answer, and is "
        "hidden among the others as a check.",
        1,
    )
    gold_keypoints: Literal["tips", "all"] = setting(
        "Key points that are graded on gold",
        'Which key points are graded on a gold frame: only the "tips", or "all".',
        "tips",
    )
    max_instruments: Annotated[int, Field(ge=1, le=6)] = setting(
        "Most instruments in a frame",
        "How many instruments a worker may mark in one frame, up to 6.",
        2,
    )
    max_marks: Annotated[int, Field(ge=1, le=200)] = setting(
        "Most objects in a frame",
        "How many objects a worker may mark in one frame, up to 200. If any class is a box or a "
        "mask, this replaces the limit on instruments.",
        30,
    )
    tolerance_px: Length = setting(
        "Tolerance of a click, in pixels",
        "A graded click must be nearer than this to the reference.",
        15,
    )
    min_iou: Fraction = setting(
        "Least overlap of a box or a mask",
        "A graded shape must overlap the reference this much, as intersection over union.",
        0.7,
    )
    edge_tolerance_px: Annotated[float, Field(ge=0, le=50)] = setting(
        "Tolerance of an edge, in pixels",
        "In grading a box or a mask, a pixel this near to the other shape counts as shared.",
        3,
    )
    share_to_pass: Fraction = setting(
        "Share of objects to get right",
        "In a study with boxes or masks, the share of a graded frame's objects that must be right.",
        0.8,
    )
    lease_minutes: Minutes = setting(
        "Minutes until an idle assignment ends",
        "After this many minutes without work, an assignment ends and its frames go to other "
        "workers.",
        30,
    )

    @model_validator(mode="after")
    def _leave_room_for_work(self) -> Self:
        if self.gold_per_assignment >= self.frames_per_assignment:
            raise ValueError("frames_per_assignment must be more than gold_per_assignment")
        return self


class Adaptive(Section):
    enabled: bool = setting(
        "Stop early", "Stop asking about an item once its answer is clear.", False
    )
    first: PositiveCount = setting(
        "Workers that every item gets",
        "How many workers every item gets. Agreement is measured on their answers.",
        3,
    )
    lead: PositiveCount = setting(
        "Lead in votes", "The commonest answer must be this many votes ahead of the next.", 3
    )


class Qualification(Section):
    frames_per_instrument: PositiveCount = setting(
        "Frames for each instrument", "How many times the test shows each instrument.", 1
    )
    empty_frames: Annotated[int, Field(ge=0, le=100)] = setting(
        "Frames with no instrument", "How many frames of the test show no instrument.", 1
    )
    items_per_answer: PositiveCount = setting(
        "Items for each answer",
        "How many items the test has for each option of a choice, and for each half of a scale. A "
        "comparison gets four times as many.",
        1,
    )
    attempts: PositiveCount = setting("Attempts", "How many times a worker may take the test.", 2)
    practice_frames: Annotated[int, Field(ge=0, le=100)] = setting(
        "Practice frames",
        "How many practice frames come before the test. Each shows the right answer afterwards.",
        3,
    )


class Pay(Section):
    currency: Annotated[str, StringConstraints(pattern=r"^[A-Z]{3}$")] = setting(
        "Currency", "The currency's code, in three capital letters.", "USD"
    )
    assignment_cents: Count = setting(
        "Cents for an assignment",
        "The pay for a full assignment. A shorter one pays in proportion.",
        100,
    )
    first_bonus_cents: Count = setting(
        "Cents of bonus for the first", "A bonus that is added to a worker's first assignment.", 10
    )
    pay_failed_gold: bool = setting(
        "Pay for a failed assignment",
        "Whether an assignment that fails its gold check is paid. Its answers are left out either "
        "way.",
        True,
    )
    qualification_cents: Count = setting(
        "Cents for the qualification",
        "The pay for the qualification. It is paid once, whether the worker passes or not.",
        0,
    )
    budget_cents: Annotated[int, Field(ge=0, le=10**9)] | None = setting(
        "Budget, in cents",
        "The most that the study may spend, including fees. No paid work is handed out beyond it, "
        "or until it is set.",
        None,
    )
    fee_percent: Annotated[int, Field(ge=0, le=500)] = setting(
        "The platform's fee, in percent",
        "What the recruiting platform adds to the pay. It must be set for Prolific.",
        0,
    )
    hourly_floor_cents: Count = setting(
        "Least cents an hour",
        "You are warned when the median pay for an hour is below this, and a study that pays less "
        "is not sent to Prolific.",
        800,
    )


class Context(Section):
    enabled: bool = setting(
        "Show the video around a frame",
        "Workers can look at the video around a frame. Turn this on before you sample, or sample "
        "again with the same seed.",
        False,
    )
    seconds: Annotated[float, Field(gt=0, le=10)] = setting(
        "Seconds on either side",
        "How much video is shown before the frame and after it, up to 10 seconds.",
        1,
    )


class Recruiting(Section):
    id_parameter: Text = setting(
        "Name of the worker's id",
        "The platform adds its id for a worker to the link, under this name.",
        "id",
    )
    completion_url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = setting(
        "Address to return to",
        "A worker who is done is sent here, with `{code}` and `{id}` filled in.",
        None,
    )


class Instructions(Section):
    written_by: Literal["nobody", "experts", "workers"] = setting(
        "Written by",
        'Who writes instructions: "nobody", "experts", or "workers" as well as experts.',
        "nobody",
    )
    prompt: Text = setting(
        "Question",
        "The question that each instruction answers.",
        "In one sentence, what should the surgeon do at this moment?",
    )
    per_frame: PositiveCount = setting(
        "Workers for each frame", "How many different workers write a sentence for a frame.", 1
    )


class Panel(Section):
    """For the people who are invited as panelists. They rate every item, or `items` of them."""

    size: Annotated[int, Field(ge=2, le=100)] = setting(
        "Panelists for each item",
        "How many panelists rate an item before they settle their differences.",
        3,
    )
    items: Annotated[int, Field(ge=1, le=1_000_000)] | None = setting(
        "Most items",
        "How many items of each task the panel rates. If this is not set, it rates all.",
        None,
    )


class Words(Section):
    """What the pages call the things that are marked, which may be a mesh or a duct."""

    instrument: Text = setting(
        "One is called", 'The word for one thing that is marked, such as "implant".', "instrument"
    )
    instruments: Text | None = setting(
        "Several are called",
        "The word for several of them. By default it is the word for one, with an s.",
        None,
    )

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
