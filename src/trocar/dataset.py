"""Plain records. A study and the file readers make them; exports and training read nothing else.

Coordinates are pixels of the upright stored frame, x right and y down, from its top left corner.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

Point = tuple[float, float]
Size = tuple[int, int]
"""Width, then height."""

NO_INSTRUMENT = "none"


@dataclass(frozen=True, slots=True)
class Mark:
    """One instrument, and every one of its key points by id. None means not visible."""

    instrument: str
    points: Mapping[str, Point | None] = field(default_factory=dict)


Marks = tuple[Mark, ...]
"""All that is in one frame. The empty tuple is the answer "no instrument"."""


@dataclass(frozen=True, slots=True)
class Annotation:
    """One worker's marks for one frame."""

    worker: str
    marks: Marks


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
class Record:
    """One image, and all that is known of it. `annotations` are in the order they were counted."""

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

    @property
    def marks(self) -> Marks | None:
        """The best answer there is: the reference, else the consensus, else None."""
        if self.reference is not None:
            return self.reference
        return self.consensus.marks if self.consensus else None


def category(marks: Iterable[Mark]) -> str:
    """The instruments named, as the one label that kappa and a vote need.

    >>> category([Mark("phaco"), Mark("cannula")]), category([])
    ('cannula+phaco', 'none')
    """
    return "+".join(sorted(mark.instrument for mark in marks)) or NO_INSTRUMENT


def instruments_in(label: str) -> list[str]:
    """The inverse of `category`."""
    return [] if label == NO_INSTRUMENT else label.split("+")
