"""The expert's decisions on answers that are screened, such as the workers' sentences."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.dataset import Answer
from trocar.errors import NotAllowedError, NotFoundError, StaleError
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.review import Review
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.pay import reviewed_pay
from trocar.study.review.versions import version_of
from trocar.study.work import counting, quotas
from trocar.study.work.answers import read_answer
from trocar.study.work.counting import Screened


@dataclass(frozen=True)
class Reviewed:
    """An answer as it stands, with an expert's `verdict` if there is one."""

    item: int
    answer: Answer[Any]
    verdict: str | None
    version: str


def list_screened(study: Study) -> list[Screened]:
    """The screened answers that count or wait in doubt, oldest first, except on withheld frames."""
    with study.db.reading() as session:
        hidden = set(session.scalars(select(Item.id).where(Item.withheld)))
        found = (each for name in session.kinds for each in counting.screen(session, name))
        shown = (each for each in found if each.item not in hidden)
        return sorted(shown, key=lambda each: (each.annotation, each.question))


def get_reviewed(study: Study, annotation_id: int, question: str) -> Reviewed:
    with study.db.reading() as session:
        annotation, review = _find(session, annotation_id, question)
        value = (review and review.value) or annotation.answers[question]
        worker = session.get_one(Person, annotation.worker_id).pseudonym
        answer = Answer(worker, session.kinds[question].load(value))
        verdict = ("rejected" if review.value is None else "accepted") if review else None
        return Reviewed(annotation.item_id, answer, verdict, _version(review))


def accept(
    study: Study, expert_id: int, annotation_id: int, question: str, given: object, seen: str = ""
) -> None:
    """Accept an answer in this form, even after a rejection.

    The worker's own words are kept too.
    """
    with study.db.writing() as session:
        annotation, review = _find(session, annotation_id, question)
        size = session.get_one(Item, annotation.item_id).size
        value = read_answer(session, question, given, size)
        was_rejected = review is not None and review.value is None
        _review(session, expert_id, annotation, question, value, seen)
        if was_rejected and annotation.slot_id:
            _count_again(session, annotation, session.get_one(Slot, annotation.slot_id))
    reviewed_pay.settle(study, annotation.worker_id)


def reject(study: Study, expert_id: int, annotation_id: int, question: str, seen: str = "") -> None:
    """Leave an answer out of every result. What it has earned stays earned.

    If nothing is left of its annotation, the item is offered to another worker.
    """
    with study.db.writing() as session:
        annotation, _ = _find(session, annotation_id, question)
        _review(session, expert_id, annotation, question, None, seen)
        reviews = session.scalars(select(Review).filter_by(annotation_id=annotation_id))
        rejected = {review.question for review in reviews if review.value is None}
        if annotation.slot_id and rejected == annotation.answers.keys():
            annotation.counted_at = None
            quotas.give_up(session, session.get_one(Slot, annotation.slot_id))
    reviewed_pay.settle(study, annotation.worker_id)


def _count_again(session: StudySession, annotation: Annotation, slot: Slot) -> None:
    assignment = session.get_one(Assignment, slot.assignment_id)
    quotas.retake_place(session, slot)
    if not slot.in_quota:
        raise NotAllowedError("Another writer has this frame by now, so this one stays rejected.")
    annotation.counted_at = assignment.finished_at
    reviewed_pay.reconsider(session, assignment)


def _find(
    session: StudySession, annotation_id: int, question: str
) -> tuple[Annotation, Review | None]:
    annotation = session.get(Annotation, annotation_id)
    review = session.get(Review, (annotation_id, question))
    is_screened = annotation and question in annotation.answers and session.kinds[question].screened
    if not (annotation and is_screened and (annotation.counted_at or review)):
        raise NotFoundError("There is no such sentence.")
    return annotation, review


def _review(
    session: Session,
    expert_id: int,
    annotation: Annotation,
    question: str,
    value: Json | None,
    seen: str,
) -> None:
    earlier = session.get(Review, (annotation.id, question))
    if earlier and earlier.value != value and seen != _version(earlier):
        raise StaleError("This sentence")
    session.merge(
        Review(annotation_id=annotation.id, question=question, reviewer_id=expert_id, value=value)
    )


def _version(review: Review | None) -> str:
    return version_of(review.value) if review else ""
