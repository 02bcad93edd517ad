"""A worker's way through a study: consent, training, qualification, work."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import func, select

from trocar.errors import NotAllowedError
from trocar.study.db.schema.people import Consent, ConsentText, Person
from trocar.study.db.schema.work import Assignment
from trocar.study.db.session import StudySession
from trocar.study.enums import Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.notes import Note, noted
from trocar.study.pay import ledger
from trocar.study.people import payees
from trocar.study.work import readiness


class Step(StrEnum):
    CONSENT = "consent"
    TRAINING = "training"
    QUALIFICATION = "qualification"
    WORK = "work"
    FAILED = "failed"
    REVOKED = "revoked"


LEARNING = (Step.TRAINING, Step.QUALIFICATION, Step.WORK)
"""The steps at which training and practice are open."""
ENDED = (Step.FAILED, Step.REVOKED)

_STEP_AT = {
    Standing.NEW: Step.TRAINING,
    Standing.TRAINED: Step.QUALIFICATION,
    Standing.QUALIFIED: Step.WORK,
    Standing.FAILED: Step.FAILED,
    Standing.REVOKED: Step.REVOKED,
    Standing.WITHDRAWN: Step.REVOKED,
}
_REFUSAL_AT = {
    Step.CONSENT: "Please read the consent text and agree to it first.",
    Step.TRAINING: "Please go through the training first.",
    Step.FAILED: "You have used all your attempts at the qualification.",
    Step.REVOKED: "Your part in this study has ended.",
}


@dataclass(frozen=True)
class Progress:
    pseudonym: str
    step: Step
    attempts_left: int
    earned_cents: int
    platform: str | None
    revoked_by_owner: bool
    needs_payee: bool


def progress(study: Study, worker_id: int) -> Progress:
    with study.db.reading() as session:
        worker = session.get_one(Person, worker_id)
        return Progress(
            worker.pseudonym,
            _step(session, worker),
            attempts_left(session, worker_id),
            ledger.earned_cents(session, worker_id),
            worker.platform,
            worker.revoked_by_owner,
            needs_payee=worker.payee is None and payees.is_asked(worker, session.protocol),
        )


def is_paid_pro_rata(study: Study, worker_id: int) -> bool:
    """Whether a short assignment earns this worker less than a full one."""
    with study.db.reading() as session:
        return ledger.is_pro_rata(session.get_one(Person, worker_id))


def why_closed(study: Study, worker_id: int) -> str | None:
    """Why the study has nothing for this worker now, or None. Work in hand can be finished."""
    with study.db.reading() as session:
        worker = session.get_one(Person, worker_id)
        in_hand = select(Assignment.id).filter_by(worker_id=worker_id, finished_at=None)
        if session.scalar(in_hand):
            return None
        if noted(session, Note.PAUSED):
            return "This study is paused. Please come back later."
        if worker.standing is Standing.QUALIFIED:
            return None
        if not session.protocol.crowd_tasks:
            return "This study is for its staff and its panel alone. It has no work for a crowd."
        if readiness.needs(session):
            return readiness.NOT_OPEN
        return None if ledger.affords_a_newcomer(session, worker) else ledger.SPENT


def give_payee(study: Study, worker_id: int, payee: str) -> None:
    """Save how to pay a worker. They can say so only once."""
    with study.db.writing() as session:
        worker = session.get_one(Person, worker_id)
        if worker.payee is None and payees.is_asked(worker, session.protocol):
            payees.store(session, worker, payee)


def give_consent(study: Study, worker_id: int, version: str) -> None:
    """Record agreement to the text that the worker read, which must be the current one."""
    with study.db.writing() as session:
        if version != (consent := session.protocol.consent).version:
            raise NotAllowedError(
                "The consent text has changed. Reload the page and read it again."
            )
        if session.get_one(Person, worker_id).standing is not Standing.QUALIFIED:
            readiness.require_ready(session)
        if session.get(ConsentText, version) is None:
            session.add(ConsentText(version=version, text=consent.text))
            session.flush()
        if session.get(Consent, (worker_id, version)) is None:
            session.add(Consent(worker_id=worker_id, version=version))


def finish_training(study: Study, worker_id: int) -> None:
    with study.db.writing() as session:
        worker = admit(session, worker_id, *LEARNING)
        if worker.standing is Standing.NEW:
            worker.standing = Standing.TRAINED
            pass_untested(session, worker)


def pass_untested(session: StudySession, worker: Person) -> None:
    """Qualify a trained worker if there is nothing to test, as in a study of sentences alone."""
    if not readiness.subjects(session):
        worker.standing = Standing.QUALIFIED


def admit(session: StudySession, worker_id: int, *steps: Step) -> Person:
    """The worker, if they stand at one of these steps."""
    worker = session.get_one(Person, worker_id)
    if (step := _step(session, worker)) not in steps:
        raise NotAllowedError(_REFUSAL_AT[step])
    return worker


def attempts_left(session: StudySession, worker_id: int) -> int:
    failed = select(func.count(Assignment.id)).filter_by(
        worker_id=worker_id, stage=Stage.QUALIFICATION, state=State.FAILED
    )
    return max(0, session.protocol.qualification.attempts - session.execute(failed).scalar_one())


def _step(session: StudySession, worker: Person) -> Step:
    step = _STEP_AT[worker.standing]
    if step in ENDED:
        return step
    consent = session.get(Consent, (worker.id, session.protocol.consent.version))
    return step if consent else Step.CONSENT
