"""Who takes part, how they get in, and what they agreed to."""

from datetime import datetime
from functools import lru_cache

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trocar.study.db.schema.base import Base, Numbered, now
from trocar.study.enums import Role, Standing


@lru_cache(2**16)
def pseudonym(role: Role, person_id: int) -> str:
    return f"{role}-{person_id}"


class Person(Numbered):
    __tablename__ = "people"

    role: Mapped[Role]
    name: Mapped[str | None]
    """Only staff see the name. Results carry the pseudonym."""
    platform: Mapped[str | None]
    """Where a worker was recruited, if not by a link."""
    payee: Mapped[str | None]
    """How a worker who came by the open link has asked to be paid."""
    standing: Mapped[Standing] = mapped_column(default=Standing.NEW)
    revoked_by_owner: Mapped[bool] = mapped_column(default=False)
    """The owner ended their part, so a corrected gold frame does not bring them back."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def pseudonym(self) -> str:
        return pseudonym(self.role, self.id)


class Link(Numbered):
    """A signed link. One with no person is open: each browser that follows it is a new worker."""

    __tablename__ = "links"

    person_id: Mapped[int | None] = mapped_column(ForeignKey("people.id"))
    joinable: Mapped[bool] = mapped_column(default=True)
    """False while it only carries the platforms' links, and nobody has asked for an open one."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]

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
