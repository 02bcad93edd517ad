"""Instructions from several systems, and what clinicians say of them blind."""

from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from trocar.study.db.schema.base import Base


class Matchup(Base):
    """Two systems' sentences for one frame. Its `key` is all that a judge gets to know it by."""

    __tablename__ = "matchups"

    key: Mapped[str] = mapped_column(primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), index=True)
    sides: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    """Each is a `crowd.judging.Candidate`."""


class Judgement(Base):
    __tablename__ = "judgements"

    matchup_key: Mapped[str] = mapped_column(ForeignKey("matchups.key"), primary_key=True)
    judge_id: Mapped[int] = mapped_column(ForeignKey("people.id"), primary_key=True)
    verdict: Mapped[dict[str, Any]] = mapped_column(JSON)
    """A `crowd.judging.Verdict`, in the order of the matchup's sides."""
