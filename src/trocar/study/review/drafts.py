"""References that a student has drafted. None is in force until an expert approves it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Select, func, select

from trocar.errors import InputError, NotAllowedError, TrocarError
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Draft
from trocar.study.db.session import StudySession
from trocar.study.enums import Use
from trocar.study.folder import Study
from trocar.study.media.frames import Frame, find_item, find_shown, frame_of
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.review import references
from trocar.study.review.versions import unless_stale
from trocar.study.work.answers import read_any_answers


@dataclass(frozen=True)
class SeenDraft:
    """A draft as an expert saw it. `saved_at` shows whether it has been saved again since."""

    frame: int
    saved_at: datetime


def save(
    study: Study,
    student_id: int,
    item_id: int,
    given: Mapping[str, object],
    use: Use | None,
    seen: str | None = None,
) -> None:
    """Replace the item's draft, whoever made it, if the item is as it was `seen`."""
    with study.db.writing() as session, unless_stale(item := find_shown(session, item_id), seen):
        answers = read_any_answers(session, given, item)
        if not (graded := answers.keys() & session.graded.keys()):
            raise InputError("A draft needs an answer that can be graded, such as its marks.")
        settled = {name: row.value for name, row in item.in_force.items() if name in graded}
        unsettled = {name: value for name, value in answers.items() if name not in settled}
        if graded == settled.keys() or any(answers[name] != settled[name] for name in settled):
            raise NotAllowedError("This frame has a reference, which only an expert can change.")
        draft = item.draft = item.draft or Draft()
        draft.student_id, draft.answers, draft.use = student_id, unsettled, use
        draft.rejected = False
        draft.saved_at, draft.protocol_version = now(), session.in_force.number


def count(study: Study) -> int:
    with study.db.reading() as session:
        counted = waiting(session).with_only_columns(func.count(Draft.item_id))
        return session.execute(counted).scalar_one()


def waiting(session: StudySession) -> Select[Draft]:
    return (
        select(Draft).join(Item).where(~Draft.rejected, shown_to(Audience.QUEUES, session.protocol))
    )


def screenful(study: Study, most: int) -> list[Frame]:
    """One screen of drafts. Those to be set aside come first, as the study needs them to open."""
    with study.db.reading() as session:
        first = waiting(session).order_by(Draft.use.is_(None), Item.id).limit(most)
        items = [find_item(session, draft.item_id) for draft in session.scalars(first)]
        return [frame_of(study, session, item) for item in items]


def approve(study: Study, expert_id: int, seen: Sequence[SeenDraft]) -> None:
    """Make each draft this expert's reference. One that has changed meanwhile goes on waiting."""
    with study.db.writing() as session:
        for each in seen:
            item = find_shown(session, each.frame)
            if (draft := item.draft) is None or draft.rejected or draft.saved_at != each.saved_at:
                continue
            try:
                references.put_in_force(
                    session, expert_id, item, draft.answers, references.drawn_by(draft.student)
                )
                references.set_aside(session, item, draft.use)
            except TrocarError as error:
                raise type(error)(f"Frame {item.id}: {error.cause}", error.remedy) from None


def reject(study: Study, item_id: int, seen: str | None = None, *, rejected: bool = True) -> None:
    """Reject a draft, and keep it for its student to mend. `rejected=False` undoes this."""
    with study.db.writing() as session, unless_stale(item := find_item(session, item_id), seen):
        if item.draft:
            item.draft.rejected = rejected


def rejected_of(study: Study, student_id: int) -> list[int]:
    """The frames whose drafts by this student were rejected."""
    with study.db.reading() as session:
        own = select(Draft.item_id).filter_by(student_id=student_id, rejected=True).join(Item)
        shown = own.where(shown_to(Audience.QUEUES, session.protocol))
        return list(session.scalars(shown.order_by(Draft.item_id)))
