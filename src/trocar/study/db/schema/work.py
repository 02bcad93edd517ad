"""What is asked of workers, and what they answer. Tasks and questions are the protocol's ids."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trocar.study.db.schema.base import Base, Numbered, OptionalJson, Versioned, now, partial_index
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person
from trocar.study.enums import Stage, State


class Quota(Base):
    """How many annotations an item wants in a task, and how many are counted or out on lease."""

    __tablename__ = "quotas"
    __table_args__ = (
        partial_index("ix_quotas_open", "task", "turn", where="taken < wanted"),
        partial_index(
            "ix_quotas_in_dispute", "item_id", where="disputed IS NOT NULL OR reopened IS NOT NULL"
        ),
    )

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True)
    task: Mapped[str] = mapped_column(primary_key=True)
    wanted: Mapped[int]
    taken: Mapped[int] = mapped_column(default=0)
    disputed: Mapped[list[str] | None] = mapped_column(OptionalJson)
    """It has had all the annotations that it may, and on these questions they do not agree."""
    reopened: Mapped[list[str] | None] = mapped_column(OptionalJson)
    """Questions whose dispute was settled with answers that have since been withdrawn."""
    turn: Mapped[int]
    """Items are handed out in this order, which mixes procedures and phases."""


IN_DISPUTE = Quota.disputed.is_not(None) | Quota.reopened.is_not(None)
"""A condition on `Quota`, which has an index."""


class Assignment(Versioned, Numbered):
    """It is paid by the version of the protocol that it was claimed under."""

    __tablename__ = "assignments"
    __table_args__ = (
        partial_index(
            "ix_assignments_unfinished", "worker_id", where="finished_at IS NULL", unique=True
        ),
        Index("ix_assignments_lease", "state", "expires_at"),
    )

    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"), index=True)
    stage: Mapped[Stage]
    task: Mapped[str | None]
    """None for a qualification, which tests every task that can be graded."""
    pays_cents: Mapped[int]
    """What finishing earns, as promised when it was claimed."""
    pay_waits: Mapped[bool] = mapped_column(default=False, index=True)
    """It is finished, but earns only once its answers have been screened."""
    state: Mapped[State] = mapped_column(default=State.OPEN)
    started_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]

    worker: Mapped[Person] = relationship()
    slots: Mapped[list["Slot"]] = relationship(
        order_by="Slot.position", cascade="all, delete-orphan"
    )


class Slot(Numbered):
    """One item's place in an assignment. Workers know an item by that place alone."""

    __tablename__ = "slots"
    __table_args__ = (
        UniqueConstraint("assignment_id", "position"),
        partial_index("ix_slots_graded", "item_id", where="passed IS NOT NULL"),
    )

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"))
    position: Mapped[int]
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), index=True)
    task: Mapped[str]
    graded: Mapped[bool]
    in_quota: Mapped[bool]
    """Whether this slot is counted in its item's `Quota.taken`."""
    swapped: Mapped[bool] = mapped_column(default=False)
    """Its worker sees the pair's right item on the left. Answers are stored as if they did not."""
    proposed: Mapped[bool] = mapped_column(default=False)
    """Its worker gets a proposal to begin from."""
    passed: Mapped[bool | None]
    """The grade, once the assignment is finished."""

    item: Mapped[Item] = relationship()
    annotation: Mapped["Annotation | None"] = relationship(cascade="all, delete-orphan")


class Annotation(Versioned, Numbered):
    """One person's answers to a task's questions about one item."""

    __tablename__ = "annotations"
    __table_args__ = (Index("ix_annotations_counted", "task", "item_id", "counted_at"),)

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), index=True)
    task: Mapped[str]
    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"))
    slot_id: Mapped[int | None] = mapped_column(ForeignKey("slots.id"), unique=True)
    answers: Mapped[dict[str, Any]] = mapped_column(JSON)
    """By question, as its kind dumps them."""
    saved_at: Mapped[datetime] = mapped_column(default=now)
    counted_at: Mapped[datetime | None]
    """When its assignment passed. `work.counting` has the whole rule of what counts."""


class Viewing(Base):
    """When a person first asked for a clip's video. They can't have watched it any sooner."""

    __tablename__ = "viewings"

    person_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True)
    opened_at: Mapped[datetime] = mapped_column(default=now)
