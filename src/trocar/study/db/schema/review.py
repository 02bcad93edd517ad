"""Answers from staff, panels and models. Each `value` is JSON, as its question's kind dumps it."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trocar.study.db.schema.base import Base, Numbered, OptionalJson, Versioned, now
from trocar.study.db.schema.people import Person
from trocar.study.enums import MaskState, Origin, Use


class Reference(Versioned, Base):
    """The answer to one question about one item that an expert vouches for."""

    __tablename__ = "reference_answers"

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True)
    question: Mapped[str] = mapped_column(primary_key=True)
    expert_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)
    value: Mapped[Any] = mapped_column(JSON)
    saved_at: Mapped[datetime] = mapped_column(default=now)
    origin: Mapped[Origin]
    sources: Mapped[list[str]] = mapped_column(JSON)
    """The pseudonym of who drew it, the name of its file, or the pseudonyms of its workers."""


class Draft(Versioned, Base):
    """A student's answers, by question, for an item that has no reference yet."""

    __tablename__ = "drafts"

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True)
    student_id: Mapped[int] = mapped_column(ForeignKey("people.id"))
    answers: Mapped[dict[str, Any]] = mapped_column(JSON)
    use: Mapped[Use | None]
    saved_at: Mapped[datetime]
    rejected: Mapped[bool] = mapped_column(default=False)

    student: Mapped[Person] = relationship()


class Opinion(Versioned, Base):
    """An expert's or a panelist's answer, given blind. It never replaces the reference."""

    __tablename__ = "opinions"

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True)
    question: Mapped[str] = mapped_column(primary_key=True)
    expert_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)
    value: Mapped[Any] = mapped_column(JSON)


class Sighting(Base):
    """An expert or a panelist has seen others' answers about an item, and is no longer blind."""

    __tablename__ = "sightings"

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True)
    expert_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)


class Review(Base):
    """An expert's decision on one answer of a worker's annotation."""

    __tablename__ = "reviews"

    annotation_id: Mapped[int] = mapped_column(ForeignKey("annotations.id"), primary_key=True)
    question: Mapped[str] = mapped_column(primary_key=True)
    reviewer_id: Mapped[int] = mapped_column(ForeignKey("people.id"))
    value: Mapped[Any | None] = mapped_column(OptionalJson)
    """The answer as the expert accepted it. None if they rejected it."""


class Proposal(Versioned, Numbered):
    """A model's or an import's suggestion. It is never a worker, a vote or a reference."""

    __tablename__ = "proposals"
    __table_args__ = (UniqueConstraint("item_id", "question", "source"),)

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"))
    question: Mapped[str]
    source: Mapped[str]
    """The run or the file that proposed it."""
    value: Mapped[Any] = mapped_column(JSON)
    confidence: Mapped[float | None]
    withheld: Mapped[bool] = mapped_column(default=False)
    """If so, workers do not see it. Such items are the control group for proposals."""
    saved_at: Mapped[datetime] = mapped_column(default=now)


class DerivedMask(Numbered):
    """A model's mask for one mark of an item. `review.derived_masks` says for how long it holds."""

    __tablename__ = "derived_masks"

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), index=True)
    prompt: Mapped[Any] = mapped_column(JSON)
    """The key points or the box that it was made from."""
    votes: Mapped[str | None]
    """A digest of the answers whose consensus that was. None if it was a reference."""
    counts: Mapped[str]
    model: Mapped[str]
    confidence: Mapped[float]
    state: Mapped[MaskState]
    reviewer_id: Mapped[int | None] = mapped_column(ForeignKey("people.id"))
    version: Mapped[int] = mapped_column(default=0)
