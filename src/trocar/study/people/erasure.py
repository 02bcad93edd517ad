"""Withdrawal: erasing who a worker is, what they answered, and all that was made of it."""

import re
from collections.abc import Sequence
from itertools import product

from sqlalchemy import ColumnElement, delete, select, update

from trocar.dataset import Answer
from trocar.formats.files import write_atomically
from trocar.protocol.questions import INSTRUCTION
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.money import Identity
from trocar.study.db.schema.people import Consent, Link, Person
from trocar.study.db.schema.review import Reference, Review
from trocar.study.db.schema.work import Annotation, Assignment, Quota, Slot, Viewing
from trocar.study.db.session import StudySession
from trocar.study.db.storage import LEFT_BEHIND
from trocar.study.enums import Origin, Standing
from trocar.study.folder import PAYOUTS, Study
from trocar.study.panel import judging
from trocar.study.pay import reviewed_pay
from trocar.study.people import identities, payees, roster
from trocar.study.review import derived_masks
from trocar.study.work import quotas, readiness

_PERSONAL_TABLES = (
    "people",
    "identities",
    "submissions",
    "annotations",
    "reviews",
    "reference_answers",
    "derived_masks",
    "matchups",
)
_SHEET_ENCODINGS = "utf-8", "cp1252"
"""Trocar writes the first. Excel on Windows may save a sheet again in the second."""


def withdraw(study: Study, worker_id: int) -> None:
    """Erase a worker and offer their frames again. Their pseudonym and record of pay stay."""
    reviewed_pay.settle(study, worker_id)
    with study.db.writing() as session:
        worker = roster.find_worker(session, worker_id)
        known = session.get(Identity, worker_id)
        names = [name for name in (worker.name, worker.payee, known and known.external_id) if name]
        worker.standing, worker.name = Standing.WITHDRAWN, None
        payees.erase(session, worker)
        identities.erase(session, worker_id)
        session.execute(delete(Consent).filter_by(worker_id=worker_id))
        session.execute(delete(Viewing).filter_by(person_id=worker_id))
        own_links = update(Link).filter_by(person_id=worker_id, revoked_at=None)
        session.execute(own_links.values(revoked_at=now()))
        roster.end_sitting(session, worker_id)
        assignments = session.scalars(select(Assignment).filter_by(worker_id=worker_id)).all()
        _erase(session, worker, assignments, Annotation.worker_id == worker_id)
        _erase_from_sheets(study, worker.pseudonym, names)
    leave_no_trace(study)


def erase_assignment(session: StudySession, assignment: Assignment) -> None:
    """Erase one assignment's answers. Call `leave_no_trace` once this is committed."""
    in_it = Annotation.slot_id.in_([slot.id for slot in assignment.slots])
    _erase(session, assignment.worker, [assignment], in_it)


def leave_no_trace(study: Study) -> None:
    for path in study.folder.glob(f"{LEFT_BEHIND}*"):
        path.unlink(missing_ok=True)
    study.forget_report()
    study.db.forget_deleted(_PERSONAL_TABLES)


def _erase(
    session: StudySession,
    worker: Person,
    assignments: Sequence[Assignment],
    theirs: ColumnElement[bool],
) -> None:
    for assignment in assignments:
        quotas.release(session, assignment)
        assignment.pay_waits = False
    items, described = [], []
    for annotation in session.scalars(select(Annotation).where(theirs)).all():
        items.append(item := session.get_one(Item, annotation.item_id))
        described += [item.id] * (INSTRUCTION in annotation.answers)
        if annotation.slot_id is None:
            session.get_one(Quota, (item.id, annotation.task)).taken -= 1
        for reference in list(item.references):
            if _rests_on(session, reference, worker, annotation):
                _remake_without(session, item, reference, worker)
    session.flush()
    erased = select(Annotation.id).where(theirs)
    session.execute(delete(Review).where(Review.annotation_id.in_(erased)))
    session.execute(delete(Annotation).where(theirs))
    session.execute(delete(Slot).where(Slot.assignment_id.in_([a.id for a in assignments])))
    quotas.review(session, *items)
    derived_masks.forget_for(session, [item.id for item in items])
    judging.forget_references(session, described)


def _rests_on(
    session: StudySession, reference: Reference, worker: Person, annotation: Annotation
) -> bool:
    if (answer := annotation.answers.get(reference.question)) is None:
        return False
    if reference.origin is Origin.UNKNOWN:
        kind = session.kinds[reference.question]
        came_later = annotation.counted_at is not None and reference.saved_at > annotation.saved_at
        return came_later and kind.is_copy(kind.load(reference.value), kind.load(answer))
    return reference.origin is Origin.WORKERS and worker.pseudonym in reference.sources


def _remake_without(
    session: StudySession, item: Item, reference: Reference, worker: Person
) -> None:
    """Make the reference again from its other workers. With none left, it is disputed again."""
    name, kind = reference.question, session.kinds[reference.question]
    of_item = select(Person, Annotation.answers).join(Annotation).filter_by(item_id=item.id)
    rest = [
        Answer(person.pseudonym, kind.load(answers[name]))
        for person, answers in session.execute(of_item.where(Person.id != worker.id))
        if person.pseudonym in reference.sources and name in answers
    ]
    if rest:
        camp = session.graded[name].camps(rest, item.size)[0]
        reference.value, reference.sources = kind.dump(camp.answer), [a.worker for a in camp.given]
        return
    item.references.remove(reference)
    if name in session.graded and name not in item.in_force:
        quota = session.get_one(Quota, (item.id, kind.question.task_id))
        quota.reopened = sorted({*(quota.reopened or ()), name})
        if readiness.task_answered(session, item) is None:
            item.use = None


def _erase_from_sheets(study: Study, pseudonym: str, names: Sequence[str]) -> None:
    """Erase names from the payout sheets, as text: a lab may have changed their separators."""
    for sheet in (study.folder / PAYOUTS).glob("*.csv"):
        content = before = sheet.read_bytes()
        for name, encoding in product(names, _SHEET_ENCODINGS):
            cell = re.escape(name.replace('"', '""').encode(encoding, errors="replace"))
            content = re.sub(rb"(\b%s\W+?)%s" % (pseudonym.encode(), cell), rb"\1erased", content)
        if content != before:
            write_atomically(sheet, content)
