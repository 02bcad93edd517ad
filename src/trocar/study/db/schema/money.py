"""What workers have earned, what they were paid, and the platforms that sent them.

Triggers make the database refuse any change to a row of the ledger, a payment or an outcome.
"""

from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from trocar.study.db.schema.base import Base, Numbered, now
from trocar.study.enums import Method, Stage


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


class Identity(Base):
    """What a platform calls a worker. It is in no export, and withdrawal deletes it."""

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("platform", "external_id"),)

    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)
    platform: Mapped[str]
    external_id: Mapped[str]


class Submission(Numbered):
    """A worker's hold on a Prolific submission, which pays for one qualification or assignment."""

    __tablename__ = "submissions"
    __table_args__ = (UniqueConstraint("external_id", "worker_id"),)

    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"), index=True)
    external_id: Mapped[str | None]
    """Erased on withdrawal, since Prolific can tell whose it is."""
    fingerprint: Mapped[str | None] = mapped_column(index=True)
    """A hash of the erased id, so that Prolific's payments for it can still be matched."""
    returned: Mapped[bool] = mapped_column(default=False)
    stage: Mapped[Stage]
    open: Mapped[bool]
    """Work may be done on it."""
    assignment_id: Mapped[int | None] = mapped_column(ForeignKey("assignments.id"), unique=True)
    """The finished work that used it up."""
    touched_at: Mapped[datetime] = mapped_column(default=now)


class Payment(Numbered):
    """Money on its way to a worker. The row is stored before the money is sent."""

    __tablename__ = "payments"

    worker_id: Mapped[int] = mapped_column(ForeignKey("people.id"), index=True)
    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"))
    method: Mapped[Method]
    cents: Mapped[int]
    currency: Mapped[str]
    receipt: Mapped[str | None]
    """The name of the payout sheet, or Prolific's id for the bonus."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class PaymentOutcome(Numbered):
    """Whether a payment arrived. The latest row holds. With none, nobody knows."""

    __tablename__ = "payment_outcomes"

    payment_id: Mapped[int] = mapped_column(ForeignKey("payments.id"), index=True)
    paid: Mapped[bool]
    by_hand: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)
