"""Who may go on working: revoking and reinstating."""

import re
from dataclasses import dataclass

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from trocar.errors import NotAllowedError, NotFoundError
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Assignment
from trocar.study.enums import Role, Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.pay.accounts import list_accounts
from trocar.study.work import quotas

REVOCABLE = (Standing.NEW, Standing.TRAINED, Standing.QUALIFIED)


@dataclass(frozen=True)
class Worker:
    """A worker as staff see them. `name` and `platform` are in no result."""

    id: int
    pseudonym: str
    name: str | None
    platform: str | None
    standing: Standing
    revoked_by_owner: bool


def find_workers(
    study: Study, text: str, standing: Standing | None, skip: int, most: int
) -> tuple[list[Worker], int]:
    """One page of the workers whose pseudonym, name, payee or platform matches, and their total."""
    query = select(Person).filter_by(role=Role.WORKER)
    if standing:
        query = query.filter_by(standing=standing)
    if text := text.strip():
        number = re.fullmatch(r"(?:worker-)?([0-9]{1,9})", text.casefold())
        columns = Person.name, Person.payee, Person.platform
        named = (column.icontains(text, autoescape=True) for column in columns)
        query = query.where(or_(Person.id == (int(number[1]) if number else 0), *named))
    with study.db.reading() as session:
        found = session.scalars(query.order_by(Person.id).offset(skip).limit(most))
        return [*map(worker_of, found)], session.count(query)


def place_of(study: Study, worker_id: int) -> int:
    """How many workers come before this one in the list."""
    with study.db.reading() as session:
        return session.count(
            select(Person.id).where(Person.role == Role.WORKER, Person.id < worker_id)
        )


def get_worker(study: Study, worker_id: int) -> Worker:
    with study.db.reading() as session:
        return worker_of(find_worker(session, worker_id))


def worker_of(row: Person) -> Worker:
    return Worker(
        row.id,
        row.pseudonym,
        row.name or row.payee,
        row.platform,
        row.standing,
        row.revoked_by_owner,
    )


def owed_cents(study: Study, worker_id: int) -> int:
    """What a worker has earned and not been sent. It can't be sent once they have withdrawn."""
    return sum(a.owed_cents for a in list_accounts(study) if a.worker_id == worker_id)


def revoke(study: Study, worker_id: int) -> None:
    """End a worker's part. Finished work still counts, and the frames in hand go back."""
    with study.db.writing() as session:
        worker = find_worker(session, worker_id, *REVOCABLE, Standing.REVOKED)
        worker.standing, worker.revoked_by_owner = Standing.REVOKED, True
        end_sitting(session, worker_id)


def reinstate(study: Study, worker_id: int) -> None:
    """Let a revoked worker go on. An assignment that they failed stays failed."""
    with study.db.writing() as session:
        worker = find_worker(session, worker_id, *REVOCABLE, Standing.REVOKED)
        if worker.standing is Standing.REVOKED:
            tests = select(Assignment.state).filter_by(
                worker_id=worker_id, stage=Stage.QUALIFICATION
            )
            qualified = State.PASSED in session.scalars(tests).all()
            worker.standing = Standing.QUALIFIED if qualified else Standing.NEW
            worker.revoked_by_owner = False


def find_worker(session: Session, worker_id: int, *standings: Standing) -> Person:
    worker = session.get(Person, worker_id)
    if worker is None or worker.role is not Role.WORKER:
        raise NotFoundError("There is no such worker.")
    if standings and worker.standing not in standings:
        if worker.standing is Standing.FAILED:
            raise NotAllowedError(
                f"{worker.pseudonym} has failed the qualification. If a reference was wrong, open "
                "that frame from the list of workers, correct it and regrade."
            )
        raise NotAllowedError(f"{worker.pseudonym} has withdrawn, which can't be undone.")
    return worker


def end_sitting(session: Session, worker_id: int) -> None:
    unfinished = select(Assignment).filter_by(worker_id=worker_id, finished_at=None)
    if assignment := session.scalar(unfinished):
        quotas.cut_short(session, assignment)
