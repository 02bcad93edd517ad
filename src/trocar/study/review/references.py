"""The expert's work: writing references, and setting items aside for training and grading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from trocar.errors import InputError, NotAllowedError
from trocar.questions.kind import Json
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.review import Reference
from trocar.study.db.schema.work import Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Origin, Use
from trocar.study.folder import Study
from trocar.study.media.frames import find_shown
from trocar.study.results import splits
from trocar.study.review.versions import unless_stale
from trocar.study.work import quotas, readiness
from trocar.study.work.answers import read_any_answers, ruled_out_by


@dataclass(frozen=True)
class Provenance:
    """Where answers come from. See `frames.ReferenceAnswer`."""

    origin: Origin
    sources: Sequence[str]


def drawn_by(person: Person) -> Provenance:
    return Provenance(Origin.DRAWN, [person.pseudonym])


def save_reference(
    study: Study,
    expert_id: int,
    item_id: int,
    given: Mapping[str, object],
    use: Use | None,
    *,
    seen: str | None = None,
    keep: bool = False,
    explanation: str | None = None,
) -> None:
    """Replace this expert's answers to these questions, and say what the item is for.

    An answer of None removes the reference. An answer that equals a student's draft is credited to
    the student. If workers have failed on the frame and it gets no `use`, its unchanged references
    are dropped unless `keep` is set, since they would overrule the crowd. An `explanation` of None
    leaves the item's explanation as it is.
    """
    with study.db.writing() as session, unless_stale(item := find_shown(session, item_id), seen):
        answers = dict.fromkeys(given) | read_any_answers(session, given, item)
        graded = answers.keys() & session.graded.keys()
        before = {name: reference.value for name, reference in item.in_force.items()}
        changed = {name for name in graded if answers[name] != before.get(name)}
        if use is None and not keep and _has_failed_workers(session, item):
            answers |= dict.fromkeys(graded - changed)
        if (draft := item.draft) and not draft.rejected:
            drafted = graded & draft.answers.keys()
            if drafted and all(answers[name] is None for name in drafted):
                raise InputError("Nothing is marked now. Answer the question, or reject the draft.")
            kept = {name: v for name, v in draft.answers.items() if answers.get(name) == v}
            put_in_force(session, expert_id, item, kept, drawn_by(draft.student))
        expert = session.get_one(Person, expert_id)
        put_in_force(session, expert_id, item, answers, drawn_by(expert))
        set_aside(session, item, use)
        if explanation is not None:
            item.explanation = explanation.strip() or None
        if changed and use:
            item.vouched_at = now()


def would_be_dropped(study: Study, item_id: int) -> bool:
    """Whether giving this item no use would drop its reference."""
    with study.db.reading() as session:
        return _has_failed_workers(session, find_shown(session, item_id))


def import_reference(
    study: Study,
    author_id: int,
    item_id: int,
    given: Mapping[str, object],
    use: Use | None,
    file_name: str,
) -> None:
    """Store imported references. Importing the same ones again undoes no expert's correction."""
    with study.db.writing() as session:
        item = find_shown(session, item_id)
        earlier = {r.question: r.value for r in item.references if r.expert_id == author_id}
        answers = read_any_answers(session, given, item)
        fresh = {name: value for name, value in answers.items() if value != earlier.get(name)}
        put_in_force(session, author_id, item, fresh, Provenance(Origin.IMPORTED, [file_name]))
        set_aside(session, item, use)


def put_in_force(
    session: StudySession,
    expert_id: int,
    item: Item,
    answers: Mapping[str, Json | None],
    provenance: Provenance,
) -> None:
    """Make these answers the references. An unchanged answer keeps its origin, whoever saves it."""
    for name, value in answers.items():
        earlier = [reference for reference in item.references if reference.question == name]
        same = next((each for each in reversed(earlier) if each.value == value), None)
        if own := next((each for each in earlier if each.expert_id == expert_id), None):
            item.references.remove(own)
        if value is None:
            if name in session.graded:  # It has one reference in force, whoever saved it.
                item.references = [each for each in item.references if each.question != name]
            continue
        row = own or Reference(question=name, expert_id=expert_id)
        row.origin, row.sources = (same or provenance).origin, [*(same or provenance).sources]
        row.value, row.saved_at, row.protocol_version = value, now(), session.in_force.number
        item.references.append(row)
        splits.give_parts(session, [item])
        if name in session.graded:
            item.draft = None
    ruled_out = ruled_out_by(session, {name: row.value for name, row in item.in_force.items()})
    item.references = [each for each in item.references if each.question not in ruled_out]


def set_aside(session: StudySession, item: Item, use: Use | None) -> None:
    _check_use(session, item, use)
    item.use = use
    quotas.review(session, item)


def _has_failed_workers(session: StudySession, item: Item) -> bool:
    failed = select(Slot.id).where(Slot.item_id == item.id, Slot.passed.is_(False))
    return item.use in (Use.GOLD, Use.QUALIFICATION) and bool(session.scalar(failed.limit(1)))


def _check_use(session: StudySession, item: Item, use: Use | None) -> None:
    if use and readiness.task_answered(session, item) is None:
        raise InputError(f"A {use} {item.type} needs a reference. Answer its questions first.")
    if use in (Use.QUALIFICATION, Use.GOLD) and item.reference_shown:
        raise NotAllowedError("Workers saw this frame's reference, so it can't be graded.")
    in_hand = select(Slot.id).join(Assignment).where(Assignment.finished_at.is_(None))
    graded_now = in_hand.where(Slot.item_id == item.id, Slot.graded).limit(1)
    if use in (Use.TRAINING, Use.PRACTICE) and session.scalar(graded_now):
        raise NotAllowedError(
            "A worker is being graded on this frame, so its reference can't be shown."
        )
