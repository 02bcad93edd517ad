"""How to pay a worker who came by the open link, and of whom the study knows nothing else."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.errors import InputError, NotAllowedError
from trocar.protocol import Protocol
from trocar.study.db.schema.people import Person
from trocar.study.people import tombstones

MAX_CHARACTERS = 200


def is_asked(worker: Person, protocol: Protocol) -> bool:
    return worker.name is None and worker.platform is None and protocol.is_paid


def store(session: Session, worker: Person, given: str) -> None:
    """Save a payee. No two workers may share one, so a second browser gets no second vote."""
    payee = " ".join(given.split())
    if not (3 <= len(payee) <= MAX_CHARACTERS and payee.isprintable()):
        raise InputError(f"Say how to pay you, in 3 to {MAX_CHARACTERS} characters.")
    others = select(Person.payee).where(Person.payee.is_not(None), Person.id != worker.id)
    taken = {_plain(other) for other in session.scalars(others) if other}
    if _plain(payee) in taken or tombstones.has(session, _plain(payee)):
        raise NotAllowedError(
            "Each person can take part once. If you have begun in another browser, go on there, "
            "or write to the study's owner."
        )
    worker.payee = payee


def erase(session: Session, worker: Person) -> None:
    if worker.payee:
        tombstones.add(session, _plain(worker.payee))
    worker.payee = None


def _plain(payee: str) -> str:
    return f"payee {''.join(payee.casefold().split())}"
