"""What is asked about, and the videos that it comes from."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trocar.protocol.tasks import ItemType, Task
from trocar.study.db.schema.base import Numbered, OptionalJson
from trocar.study.db.schema.review import Draft, Reference
from trocar.study.enums import Clearance, Use


class Procedure(Numbered):
    __tablename__ = "procedures"

    name: Mapped[str] = mapped_column(unique=True)
    last_draw: Mapped[dict[str, list[int]] | None] = mapped_column(OptionalJson)
    """The frame ids from the last finished sampling, under a digest of its settings."""
    part: Mapped[str | None]
    """Its part of the split: train, val or test. It is set when it first gets labels."""
    contact_sheet: Mapped[str | None]
    """A digest of the masks and hidden stretches that its contact sheet was made with."""

    @property
    def pseudonym(self) -> str:
        return f"procedure-{self.id}"


class Source(Numbered):
    """A video file that frames came from. The study keeps no copy of it."""

    __tablename__ = "sources"

    fingerprint: Mapped[str] = mapped_column(unique=True)
    path: Mapped[str]
    procedure_id: Mapped[int] = mapped_column(ForeignKey("procedures.id"))
    start_s: Mapped[float] = mapped_column(default=0)
    """How far into the procedure this file begins."""
    duration_s: Mapped[float]

    procedure: Mapped[Procedure] = relationship()


class Item(Numbered):
    """A frame, a clip or a pair. Quotas, slots and answers know only its id, so they serve all."""

    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("source_id", "source_index", "type"),
        Index("ix_items_clearance", "clearance", "outlier_score"),
    )

    type: Mapped[ItemType] = mapped_column(default=ItemType.FRAME)
    digest: Mapped[str] = mapped_column(unique=True)
    """A hash of the stored image, which is also the name of its file."""
    width: Mapped[int]
    height: Mapped[int]
    procedure_id: Mapped[int | None] = mapped_column(ForeignKey("procedures.id"), index=True)
    phase: Mapped[str | None]
    time_s: Mapped[float | None]
    duration_s: Mapped[float | None]
    """The length of a clip, which starts at `time_s`."""
    frame_rate: Mapped[float | None]
    """A clip's frames per second."""
    left_id: Mapped[int | None] = mapped_column(ForeignKey("items.id"), index=True)
    right_id: Mapped[int | None] = mapped_column(ForeignKey("items.id"), index=True)
    """The two items of a pair. A pair may be shown only if both of them may."""
    task: Mapped[str | None]
    """The task that a pair was drawn for."""
    source_id: Mapped[int | None] = mapped_column(ForeignKey("sources.id"))
    source_index: Mapped[int | None]
    to_source: Mapped[list[float] | None] = mapped_column(OptionalJson)
    """The affine map from stored pixels back to the video's."""
    source_size: Mapped[list[int] | None] = mapped_column(OptionalJson)
    """The video's width and height as decoded, before any turn, stretch or crop."""
    privacy: Mapped[str | None]
    """The `Privacy.key` of what is hidden in its stored picture and its context strip."""
    withheld: Mapped[bool] = mapped_column(default=False)
    """Its picture does not meet the privacy settings, or is deleted, until it is cut again."""
    imported_as: Mapped[str | None]
    """The name of the image file. Only staff see it."""
    unmasked_digest: Mapped[str | None] = mapped_column(index=True)
    """A hash of an imported file before masking, to recognise it if it is imported again."""
    has_strip: Mapped[bool] = mapped_column(default=False)
    """Stills of the video around it are stored too, as its context strip."""
    strip_offsets_s: Mapped[list[float] | None] = mapped_column(OptionalJson)
    """For each still of the strip, its greatest distance from `time_s`."""
    edition: Mapped[int] = mapped_column(default=0)
    """Counts the changes to its image and its strip, and its refusals."""
    clearance: Mapped[Clearance] = mapped_column(default=Clearance.PENDING)
    ruled_by: Mapped[int | None] = mapped_column(ForeignKey("people.id"))
    """Who cleared or refused it, kept for an audit."""
    outlier_score: Mapped[float | None]
    """How unlike the rest of its procedure it looks. See `video.outliers`."""
    use: Mapped[Use | None] = mapped_column(index=True)
    explanation: Mapped[str | None]
    """Why its references are right. Workers read it in training and practice."""
    reference_shown: Mapped[bool] = mapped_column(default=False)
    """A worker has seen its reference in training, so it can never be graded."""
    vouched_at: Mapped[datetime | None]
    """When an expert last checked its failed answers. Earlier failures raise no more doubt."""

    procedure: Mapped[Procedure | None] = relationship()
    left: Mapped["Item | None"] = relationship(foreign_keys=[left_id], remote_side="Item.id")
    right: Mapped["Item | None"] = relationship(foreign_keys=[right_id], remote_side="Item.id")
    references: Mapped[list[Reference]] = relationship(
        order_by=Reference.saved_at, cascade="all, delete-orphan"
    )
    draft: Mapped[Draft | None] = relationship(cascade="all, delete-orphan")

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def sides(self) -> list["Item"]:
        """The frames or clips that it shows: the two of a pair, or itself."""
        return [self.left, self.right] if self.left and self.right else [self]

    def is_in(self, task: Task) -> bool:
        return self.type == task.item_type and self.task in (None, task.id)

    @property
    def in_force(self) -> dict[str, Reference]:
        """By question, the reference that was saved last."""
        return {reference.question: reference for reference in self.references}


PICTURED = Item.type != ItemType.PAIR
"""A condition on `Item`: it is a frame or a clip, and so has files."""
