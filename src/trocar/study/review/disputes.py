"""The queue of items that the crowd could not settle, and no expert has."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import exists, select

from trocar.errors import InputError, NotAllowedError, NotFoundError
from trocar.questions.graded import Camp
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Reference
from trocar.study.db.schema.work import IN_DISPUTE, Annotation, Quota
from trocar.study.db.session import StudySession
from trocar.study.enums import Origin
from trocar.study.folder import Study
from trocar.study.media.frames import Frame, find_shown, frame_of
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.review import references
from trocar.study.review.references import Provenance
from trocar.study.review.versions import unless_stale
from trocar.study.work import counting
from trocar.study.work.answers import read_any_answers, ruled_out_by


@dataclass(frozen=True)
class Dispute:
    frame: Frame
    question: str
    camps: list[Camp[Any]]


def count(study: Study) -> int:
    with study.db.reading() as session:
        return len({item_id for item_id, _ in _waiting(session)})


def following(study: Study, after: int, question: str = "") -> tuple[int, str] | None:
    """The first item and question in the queue that come after these."""
    with study.db.reading() as session:
        later = (
            p for p in _waiting(session) if (p > (after, question) if question else p[0] > after)
        )
        return next(later, None)


def get_dispute(study: Study, item_id: int, question: str) -> Dispute:
    """The workers' camps on one question. It also works once decided, to allow a change."""
    with study.db.reading() as session:
        if question not in session.graded:
            raise NotFoundError("There is no such question.")
        item = find_shown(session, item_id)
        if not item.is_in(session.tasks[session.graded[question].question.task_id]):
            raise NotFoundError(f"That question is not about this {item.type}.")
        return Dispute(frame_of(study, session, item), question, camps_of(session, item, question))


def decide(
    study: Study, expert_id: int, item_id: int, given: Mapping[str, object], seen: str | None = None
) -> None:
    """Settle a dispute with one camp's answer. With no version `seen`, it must be undecided."""
    with study.db.writing() as session:
        item = find_shown(session, item_id)
        if seen is None and given.keys() & item.in_force.keys():
            seen = ""
        with unless_stale(item, seen):
            take_camp(session, expert_id, item, given)


def take_camp(
    session: StudySession, expert_id: int, item: Item, given: Mapping[str, object]
) -> None:
    if not (answers := read_any_answers(session, given, item)):
        raise InputError("Choose one of the workers' answers.")
    for name, value in answers.items():
        if name not in item.in_force or item.in_force[name].value != value:
            provenance = _taken_from(session, item, name, value)
            references.put_in_force(session, expert_id, item, {name: value}, provenance)


def _taken_from(session: StudySession, item: Item, question: str, value: Json) -> Provenance:
    for camp in camps_of(session, item, question) if question in session.graded else ():
        if session.kinds[question].dump(camp.answer) == value:
            return Provenance(Origin.WORKERS, [answer.worker for answer in camp.given])
    raise NotAllowedError("The workers' answers have changed meanwhile. Reload the page.")


def camps_of(session: StudySession, item: Item, question: str) -> list[Camp[Any]]:
    given = counting.counted_answers(session, question, [item.id])[item.id]
    return session.graded[question].camps(given, item.size)


def _waiting(session: StudySession) -> list[tuple[int, str]]:
    """The undecided disputes, as sorted (item id, question) pairs."""
    answered = exists().where(Annotation.item_id == Quota.item_id, counting.COUNTS)
    is_open = Quota.disputed.is_not(None) | (Quota.reopened.is_not(None) & answered)
    queue = (
        select(Quota.item_id).join(Item).where(is_open, shown_to(Audience.QUEUES, session.protocol))
    )
    queue = queue.where(Item.id.in_(select(Quota.item_id).where(IN_DISPUTE).correlate(None)))
    settled: dict[int, dict[str, Json]] = defaultdict(dict)
    references = select(Reference).where(Reference.item_id.in_(queue)).order_by(Reference.saved_at)
    for reference in session.scalars(references):
        settled[reference.item_id][reference.question] = reference.value
    rows = session.execute(queue.add_columns(Quota.disputed, Quota.reopened))
    places = {(at, name) for at, *lists in rows for names in lists for name in names or ()}
    return sorted(
        (at, name)
        for at, name in places
        if name not in settled[at] and name not in ruled_out_by(session, settled[at])
    )
