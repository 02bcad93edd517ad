"""Plain records. A study and the file readers make them; exports and training read nothing else.

Coordinates are pixels of the upright stored frame, x right and y down, from its top left corner.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Generic, TypeVar

Point = tuple[float, float]
Size = tuple[int, int]
"""Width, then height."""
Polygon = list[Point]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom. The first pixel of a frame is the box (0, 0, 1, 1)."""

NO_INSTRUMENT = "none"
UNFINISHED = "unfinished"
"""In an export, the source of a label that is merged from answers that have not settled it."""

A = TypeVar("A")


@dataclass(frozen=True, slots=True)
class Mask:
    """Any set of a frame's pixels. `counts` are COCO's compressed run lengths."""

    width: int
    height: int
    counts: str

    @property
    def size(self) -> Size:
        return self.width, self.height


class MaskOrigin(StrEnum):
    """Whether people drew a mask, accepted it, or have not seen it."""

    DRAWN = auto()
    """A person drew it or mended it, or it is merged from masks that people drew."""
    ACCEPTED = auto()
    """A model made it, and a person found it right."""
    UNSEEN = auto()
    """A model or a rule made it, and nobody has looked at it."""


@dataclass(frozen=True, slots=True)
class Mark:
    """One instrument or structure, with the shape that the protocol gives its class.

    `points` has every one of its key points by id, and None means not visible. Beside key points or
    a box there may be a `mask` too, which came with an import or was derived from them. One
    with no `mask_origin` was drawn.
    """

    instrument: str
    points: Mapping[str, Point | None] = field(default_factory=dict)
    box: Box | None = None
    mask: Mask | None = None
    mask_origin: MaskOrigin | None = None


Marks = tuple[Mark, ...]
"""The marks of one frame. The empty tuple is the answer "no instrument"."""


@dataclass(frozen=True, slots=True)
class Found:
    """A model's mark. With a `score` of `SURE` or more, it is more likely right than wrong."""

    mark: Mark
    score: float


SURE = 0.5


@dataclass(frozen=True, slots=True)
class Answer(Generic[A]):
    """One person's reply to one question about one item. The question's kind gives its type.

    An answer that was begun `from_proposal` does not count as an independent vote.
    """

    worker: str
    value: A
    from_proposal: bool = False


class Outcome(StrEnum):
    """How far the workers have got with one graded question about one item."""

    OPEN = auto()
    """It wants more answers."""
    DISPUTED = auto()
    """It has had all the answers that it may, none clearly leads, and it has no reference."""
    SETTLED = auto()
    """It has all the answers that it wants, and one clearly leads."""
    DECIDED = auto()
    """It was disputed, and has a reference."""


@dataclass(frozen=True, slots=True)
class Answers(Generic[A]):
    """All that an item has for one question: the answers that count, and the experts' own.

    Only workers' answers to a graded question have an `outcome`. A reference `is_decision` if it
    was taken from their answers, or given because they differed.

    `panel` has a panel's blind answers. Where they need no settling and no expert has given another
    reference, what they say is the reference, and `is_agreed`. A pair's `sides` are the names of
    its two items. `details` are what a table says beside the consensus, such as its interval.
    `size` is the item's.
    """

    given: tuple[Answer[A], ...] = ()
    references: tuple[A, ...] = ()
    consensus: A | None = None
    outcome: Outcome | None = None
    is_decision: bool = False
    panel: tuple[Answer[A], ...] = ()
    panel_outcome: Outcome | None = None
    is_agreed: bool = False
    sides: tuple[str, str] | None = None
    details: Mapping[str, object] = field(default_factory=dict)
    size: Size = (0, 0)

    @property
    def reference(self) -> A | None:
        """Where experts differ, the one saved last is in force."""
        return self.references[-1] if self.references else None

    @property
    def votes(self) -> int:
        return len(self.given)

    @property
    def truth(self) -> A | None:
        """The reference, if it is a fair test of the workers' commonest answer."""
        return self.reference if tests_the_crowd(self) else None


@dataclass(frozen=True, slots=True)
class Annotation:
    """One worker's marks for one frame."""

    worker: str
    marks: Marks
    from_proposal: bool = False


@dataclass(frozen=True, slots=True)
class Consensus:
    """The marks merged from a frame's annotations.

    `confidence` and `tie` concern the instruments named. `spreads_px` has an entry for each mark:
    how far the workers' clicks lie from each visible point.
    """

    marks: Marks
    confidence: float
    tie: bool = False
    spreads_px: tuple[Mapping[str, float], ...] = ()


@dataclass(frozen=True, slots=True)
class Stretch:
    """A part of a procedure that lies in one phase, from `start_s` up to but not at `end_s`."""

    phase: str
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Cue:
    """Words that hold from `start_s` up to but not at `end_s`."""

    start_s: float
    end_s: float
    text: str


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a frame lies in its video's picture, which is of `size`.

    `affine` is (a, b, c, d, e, f), and takes the frame's (x, y) to (ax + by + c, dx + ey + f).
    """

    size: Size
    affine: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Record:
    """One image, and all that is known of it. `annotations` are in the order they were counted.

    `outlines` has the polygons of each of `marks`, where they can't be drawn from the key points.
    Records with one `passage` share a sentence that was written for a stretch of time, so they
    belong in one split.

    In a record from a study, `answers` has every answered question by its id. Marks and
    instructions are also in `annotations`, `reference` and `sentences`, which is where file readers
    put them. `outcome` and `is_decision` are those of the marks. `study` is the tag of the study
    that gave the pseudonyms. If the image may not leave the study yet, `withheld` says what it
    waits for.

    A clip has a `video`, of which `image` is a still. A pair has no file: only its `sides` have.
    """

    image: Path
    size: Size = (0, 0)
    procedure: str | None = None
    phase: str | None = None
    index: int | None = None
    time_s: float | None = None
    annotations: tuple[Annotation, ...] = ()
    consensus: Consensus | None = None
    reference: Marks | None = None
    sentences: tuple[str, ...] = ()
    split: str | None = None
    placement: Placement | None = None
    outlines: tuple[list[Polygon], ...] | None = None
    passage: str | None = None
    answers: Mapping[str, Answers[Any]] = field(default_factory=dict)
    withheld: str = ""
    procedure_id: int | None = None
    outcome: Outcome | None = None
    is_decision: bool = False
    study: str = ""
    video: Path | None = None
    duration_s: float | None = None
    sides: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.image.stem

    @property
    def file(self) -> Path:
        """The file that was asked about: a clip's video, or else the image."""
        return self.video or self.image

    @property
    def is_frame(self) -> bool:
        return not (self.video or self.sides)

    @property
    def votes(self) -> int:
        return len(self.annotations)

    @property
    def marks(self) -> Marks | None:
        """The best answer there is: the reference, else the consensus, else None."""
        if self.reference is not None:
            return self.reference
        return self.consensus.marks if self.consensus else None


def tests_the_crowd(item: Answers[Any] | Record) -> bool:
    """Whether an item's reference may be used to measure the crowd's accuracy.

    A reference that decided a dispute may not, because only the hardest items get one. Nor may that
    of an item with a single answer that still wants more.
    """
    return not item.is_decision and not (item.outcome is Outcome.OPEN and item.votes < 2)


def independent(record: Record) -> Record:
    """The record without answers that began from a proposal, which would inflate agreement."""
    given: tuple[Iterable[Annotation | Answer[Any]], ...]
    given = record.annotations, *(own.given for own in record.answers.values())
    if not any(each.from_proposal for own in given for each in own):
        return record
    answers = {
        name: replace(own, given=tuple(each for each in own.given if not each.from_proposal))
        for name, own in record.answers.items()
    }
    annotations = tuple(each for each in record.annotations if not each.from_proposal)
    return replace(record, answers=answers, annotations=annotations)


def provenance(record: Record) -> dict[str, object]:
    """What an export says of where a record's best marks came from, and how firm they are.

    A consensus that is not settled has no confidence: a single vote would give it 1.0.
    """
    voted = {"votes": record.votes, "state": record.outcome.value} if record.outcome else {}
    if record.reference is not None:
        return {"source": "reference", **voted}
    if (found := record.consensus) is None:
        return {}
    if record.outcome in (None, Outcome.SETTLED):
        return {"source": "consensus", **voted, "confidence": found.confidence, "tie": found.tie}
    votes = Counter(category(annotation.marks) for annotation in record.annotations)
    ahead, behind, *_ = *sorted(votes.values(), reverse=True), 0
    return {"source": UNFINISHED, **voted, "tie": found.tie or ahead == behind}


def procedure_key(name: str) -> str:
    """Names that differ only in case, spacing or leading zeros have one key, and one procedure.

    >>> len({procedure_key(name) for name in ("VID68", "vid 68", "Vid_068")})
    1
    >>> procedure_key("1-11") == procedure_key("11-1")
    False
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    numbered = re.sub(r"\d+", lambda number: f"<{number[0].lstrip('0')}>", folded)
    return re.sub(r"[\s_\-\u200b]", "", numbered)


def category(marks: Iterable[Mark]) -> str:
    """The instruments named, as the one label that kappa and a vote need.

    >>> category([Mark("phaco"), Mark("cannula")]), category([])
    ('cannula+phaco', 'none')
    """
    return "+".join(sorted([mark.instrument for mark in marks])) or NO_INSTRUMENT


def instruments_in(label: str) -> list[str]:
    """The inverse of `category`."""
    return [] if label == NO_INSTRUMENT else label.split("+")
