"""What workers have earned."""

from datetime import datetime

from sqlalchemy import (
    ForeignKey,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from trocar.study.schema.base import Numbered, now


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
