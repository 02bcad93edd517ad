"""How a visit from a platform ends, and the code that the worker takes back."""

from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.study.db.schema.money import Submission
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Assignment
from trocar.study.enums import Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.people.identities import digest
from trocar.study.people.roster import Worker, worker_of
from trocar.study.people.submissions import PROLIFIC


class Ending(StrEnum):
    QUALIFIED = "qualified"
    NOT_QUALIFIED = "not_qualified"
    FINISHED = "finished"
    FAILED_GOLD = "failed_gold"
    NO_WORK = "no_work"


def ending_of(study: Study, worker_id: int) -> tuple[Worker, Ending | None]:
    """The worker and how their visit ended. None if they have work in hand, or no platform."""
    with study.db.reading() as session:
        worker = session.get_one(Person, worker_id)
        in_hand = select(Assignment.id).filter_by(worker_id=worker_id, finished_at=None)
        may_work = worker.standing in (Standing.TRAINED, Standing.QUALIFIED)
        if worker.platform is None or (may_work and session.scalar(in_hand)):
            return worker_of(worker), None
        return worker_of(worker), _ending(worker, _last_sitting(session, worker))


def shared_code(study: Study, ending: Ending) -> str:
    """Prolific wants one code for everybody who ends this way."""
    return digest(study, "code", ending.value)[:10].upper()


def own_code(study: Study, ending: Ending, worker_id: int) -> str:
    """A code that is of no use to another worker, such as `FINISHED-3FA9C07B`."""
    return f"{ending}-{digest(study, 'code', ending.value, worker_id)[:8]}".upper()


def every_digest(study: Study, session: Session) -> dict[str, str]:
    """What the codes are made from, so that a backup goes on giving the same ones."""
    sent = session.scalars(select(Person.id).where(Person.platform.is_not(None)))
    whose: list[tuple[int, ...]] = [(), *((worker_id,) for worker_id in sent)]
    abouts = [("code", ending.value, *who) for who in whose for ending in Ending]
    return {repr(about): digest(study, *about)[:10] for about in abouts}


def _last_sitting(session: Session, worker: Person) -> Assignment | None:
    """On Prolific, only the work that was done on the latest submission counts."""
    if worker.platform == PROLIFIC:
        held = select(Submission.assignment_id).filter_by(worker_id=worker.id)
        latest = session.scalar(held.order_by(Submission.touched_at.desc()))
        return session.get(Assignment, latest) if latest else None
    graded = Assignment.state.in_([State.PASSED, State.FAILED])
    own = select(Assignment).filter_by(worker_id=worker.id).where(graded)
    return session.scalar(own.order_by(Assignment.id.desc()).limit(1))


def _ending(worker: Person, sitting: Assignment | None) -> Ending:
    if sitting is None or sitting.state is State.LAPSED:
        return Ending.NO_WORK
    if sitting.stage is Stage.MAIN:
        return Ending.FINISHED if sitting.state is State.PASSED else Ending.FAILED_GOLD
    if worker.standing is Standing.TRAINED:
        return Ending.NO_WORK
    return Ending.QUALIFIED if worker.standing is Standing.QUALIFIED else Ending.NOT_QUALIFIED
