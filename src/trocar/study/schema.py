"""The tables of a study. A change here needs a migration beside it. Times are UTC."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    Dialect,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from trocar.dataset import Mark, Marks


class Role(StrEnum):
    WORKER = "worker"
    EXPERT = "expert"


class Standing(StrEnum):
    NEW = "new"
    TRAINED = "trained"
    QUALIFIED = "qualified"
    FAILED = "failed"
    REVOKED = "revoked"


class Use(StrEnum):
    """What a reference frame is set aside for. Such a frame is no part of the crowd's work."""

    TRAINING = "training"
    QUALIFICATION = "qualification"
    GOLD = "gold"


class Task(StrEnum):
    QUALIFICATION = "qualification"
    MARKS = "marks"
    INSTRUCTIONS = "instructions"


class State(StrEnum):
    OPEN = "open"
    LAPSED = "lapsed"
    PASSED = "passed"
    FAILED = "failed"


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class MarksAsJson(TypeDecorator[Marks]):
    """`[{"instrument": id, "points": {id: [x, y] or null}}]`."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Marks | None, dialect: Dialect) -> Any:
        if value is None:
            return None
        return [{"instrument": mark.instrument, "points": dict(mark.points)} for mark in value]

    def process_result_value(self, value: Any, dialect: Dialect) -> Marks | None:
        if value is None:
            return None
        return tuple(
            Mark(
                mark["instrument"], {name: p and (p[0], p[1]) for name, p in mark["points"].items()}
            )
            for mark in value
        )


class Base(DeclarativeBase):
    # SQLite can only alter a constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        StrEnum: Enum(
            StrEnum, native_enum=False, length=20, values_callable=lambda e: [m.value for m in e]
        ),
    }


class Numbered(Base):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(
        name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where)
    )


class Setting(Base):
    """What all servers of a study must share: its key, its seed, the landmarks in use."""

    __tablename__ = "settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(JSON)


class Procedure(Numbered):
    __tablename__ = "procedures"

    name: Mapped[str] = mapped_column(unique=True)


class Source(Numbered):
    """A video file that frames came from. The study keeps no copy of it."""

    __tablename__ = "sources"

    fingerprint: Mapped[str] = mapped_column(unique=True)
    path: Mapped[str]
    procedure_id: Mapped[int] = mapped_column(ForeignKey("procedures.id"))

    procedure: Mapped[Procedure] = relationship()


class Frame(Numbered):
    __tablename__ = "frames"
    __table_args__ = (UniqueConstraint("source_id", "source_index"),)

    digest: Mapped[str] = mapped_column(unique=True)
    """Of the stored image, and the name of its file."""
    width: Mapped[int]
    height: Mapped[int]
    procedure_id: Mapped[int | None] = mapped_column(ForeignKey("procedures.id"))
    phase: Mapped[str | None]
    time_s: Mapped[float | None]
    source_id: Mapped[int | None] = mapped_column(ForeignKey("sources.id"))
    source_index: Mapped[int | None]
    to_source: Mapped[list[float] | None] = mapped_column(JSON(none_as_null=True))
    """The affine map from stored pixels back to the video's."""
    imported_as: Mapped[str | None]
    """The name of the image file. Only staff see it."""
    use: Mapped[Use | None] = mapped_column(index=True)
    reference_shown: Mapped[bool] = mapped_column(default=False)
    """A worker has seen its reference in training, so it can never be graded."""

    procedure: Mapped[Procedure | None] = relationship()
    references: Mapped[list["Reference"]] = relationship(order_by="Reference.saved_at")

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def reference(self) -> Marks | None:
        """The marks in force: those that were saved last."""
        return next((r.marks for r in reversed(self.references) if r.marks is not None), None)


class Quota(Base):
    """How many annotations a frame wants, and how many are counted or out on lease."""

    __tablename__ = "quotas"
    __table_args__ = (_partial_index("ix_quotas_open", "task", "turn", where="taken < wanted"),)

    frame_id: Mapped[int] = mapped_column(ForeignKey("frames.id"), primary_key=True)
    task: Mapped[Task] = mapped_column(primary_key=True)
    wanted: Mapped[int]
    taken: Mapped[int] = mapped_column(default=0)
    disputed: Mapped[bool] = mapped_column(default=False)
    """It has had all the annotations that it may, and they do not agree."""
    turn: Mapped[int]
    """Frames are handed out in this order, which mixes procedures and phases."""


class Person(Numbered):
    __tablename__ = "people"

    role: Mapped[Role]
    name: Mapped[str | None]
    """For staff's eyes. Results carry the pseudonym."""
    standing: Mapped[Standing] = mapped_column(default=Standing.NEW)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def pseudonym(self) -> str:
        return f"{self.role}-{self.id}"


class Link(Numbered):
    """A way in. With no person it is open: each browser that follows it becomes a new worker."""

    __tablename__ = "links"

    person_id: Mapped[int | None] = mapped_column(ForeignKey("people.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    person: Mapped[Person | None] = relationship()


class ConsentText(Base):
    __tablename__ = "consent_texts"

    version: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


class Consent(Base):
    __tablename__ = "consents"

    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)
    version: Mapped[str] = mapped_column(ForeignKey("consent_texts.version"), primary_key=True)
    given_at: Mapped[datetime] = mapped_column(default=now)


class Reference(Base):
    """One expert's answer for one frame."""

    __tablename__ = "reference_answers"

    frame_id: Mapped[int] = mapped_column(ForeignKey("frames.id"), primary_key=True)
    expert_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)
    marks: Mapped[Marks | None] = mapped_column(MarksAsJson)
    instruction: Mapped[str | None]
    saved_at: Mapped[datetime] = mapped_column(default=now)


class Assignment(Numbered):
    __tablename__ = "assignments"
    __table_args__ = (
        _partial_index(
            "ix_assignments_unfinished", "worker_id", where="finished_at IS NULL", unique=True
        ),
        Index("ix_assignments_lease", "state", "expires_at"),
    )

    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"), index=True)
    task: Mapped[Task]
    state: Mapped[State] = mapped_column(default=State.OPEN)
    started_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]

    worker: Mapped[Person] = relationship()
    slots: Mapped[list["Slot"]] = relationship(
        order_by="Slot.position", cascade="all, delete-orphan"
    )


class Slot(Numbered):
    """One frame's place in an assignment. Workers know a frame by that place alone."""

    __tablename__ = "slots"
    __table_args__ = (UniqueConstraint("assignment_id", "position"),)

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"))
    position: Mapped[int]
    frame_id: Mapped[int] = mapped_column(ForeignKey("frames.id"), index=True)
    graded: Mapped[bool]
    in_quota: Mapped[bool]
    """It holds one of the frame's `taken`."""
    passed: Mapped[bool | None]
    """The grade, once the assignment is finished."""

    frame: Mapped[Frame] = relationship()
    annotation: Mapped["Annotation | None"] = relationship(cascade="all, delete-orphan")


class Annotation(Numbered):
    __tablename__ = "annotations"

    frame_id: Mapped[int] = mapped_column(ForeignKey("frames.id"), index=True)
    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"))
    slot_id: Mapped[int | None] = mapped_column(ForeignKey("slots.id"), unique=True)
    marks: Mapped[Marks | None] = mapped_column(MarksAsJson)
    instruction: Mapped[str | None]
    saved_at: Mapped[datetime] = mapped_column(default=now)
    counted_at: Mapped[datetime | None]
    """When its assignment passed. Until then it is kept, but left out of every result."""


class LedgerEntry(Numbered):
    """Money that a worker has earned. Rows are only ever added."""

    __tablename__ = "ledger"
    __table_args__ = (UniqueConstraint("assignment_id", "reason"),)

    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"), index=True)
    assignment_id: Mapped[int | None] = mapped_column(ForeignKey("assignments.id"))
    reason: Mapped[str]
    cents: Mapped[int]
    currency: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
