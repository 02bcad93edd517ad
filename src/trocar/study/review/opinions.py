"""Second opinions: an expert answers without seeing the reference that another gave."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import aliased

from trocar.dataset import Answer, Answers, Record
from trocar.errors import InputError, NotAllowedError
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.review import Opinion, Reference, Sighting
from trocar.study.db.session import StudySession
from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.media.frames import WHOLE, Frame, find_shown, frame_of
from trocar.study.media.visibility import BARRED, Audience, shown_to
from trocar.study.results.records import record_of
from trocar.study.work import counting
from trocar.study.work.answers import read_any_answers, tasks_about


def count(study: Study, expert_id: int) -> int:
    with study.db.reading() as session:
        items = select(func.count(Reference.item_id.distinct()))
        return session.execute(items.join(Item).where(_open_to(session, expert_id))).scalar_one()


def following(study: Study, expert_id: int, after: str = "") -> int | None:
    """The next frame to ask about.

    They come in order of digest, so any number is a random sample.
    """
    with study.db.reading() as session:
        rows = select(Reference.item_id).join(Item).where(_open_to(session, expert_id))
        return session.scalar(rows.where(Item.digest > after).order_by(Item.digest).limit(1))


def blind(study: Study, expert_id: int, item_id: int) -> tuple[Frame, dict[str, Any]]:
    """The frame without its references, and for each question to ask, this expert's opinion."""
    with study.db.reading() as session:
        item = find_shown(session, item_id)
        own = select(Opinion).filter_by(item_id=item_id, expert_id=expert_id)
        given = {row.question: row.value for row in session.scalars(own)}
        # Which of the dependent questions have a reference would give the earlier answers away.
        tasks = [t for t in tasks_about(session, item) if item.in_force.keys() & t.graded_questions]
        asked = (name for task in tasks for name in task.graded_questions)
        frame = replace(frame_of(study, session, item), references=(), draft=None, explanation=None)
        return frame, {name: given.get(name) for name in asked}


def hidden_from(study: Study, expert_id: int, among: Collection[int]) -> set[int]:
    """Those of these frames whose references they must not see, if they are to give an opinion."""
    with study.db.reading() as session:
        rows = select(Reference.item_id).join(Item).where(_open_to(session, expert_id))
        return set(session.scalars(rows.where(Item.id.in_(among))))


def reveal(study: Study, expert_id: int, item_id: int | None) -> None:
    """Record that an expert sees this frame's reference, or with None every reference.

    They can then give no second opinion on it.
    """
    seen = select(Sighting.item_id).filter_by(expert_id=expert_id)
    unseen = select(Reference.item_id).where(
        Reference.expert_id != expert_id, Reference.item_id.not_in(seen)
    )
    unseen = (unseen if item_id is None else unseen.where(Reference.item_id == item_id)).distinct()
    with study.db.reading() as session:
        if session.scalar(unseen.limit(1)) is None:
            return
    with study.db.writing() as session:
        session.add_all(
            Sighting(item_id=at, expert_id=expert_id) for at in session.scalars(unseen).all()
        )


def save(study: Study, expert_id: int, item_id: int, given: Mapping[str, object]) -> None:
    """Store a second opinion. The reference stays in force."""
    with study.db.writing() as session:
        item = find_shown(session, item_id)
        answers = read_any_answers(session, given, item)
        if not (graded := answers.keys() & session.graded.keys()):
            raise InputError("Answer first, or skip this frame.")
        if session.get(Sighting, (item_id, expert_id)):
            raise NotAllowedError("You have seen this frame's reference. Skip it.")
        authors = {each.expert_id for each in item.references if each.question in graded}
        if not authors or expert_id in authors:
            raise NotAllowedError("A second opinion is for a frame that only others have marked.")
        store(session, expert_id, item, given.keys(), {name: answers[name] for name in graded})


def store(
    session: StudySession,
    person_id: int,
    item: Item,
    asked: Collection[str],
    answers: Mapping[str, Json],
) -> None:
    """These answers take the place of the person's earlier ones to the questions `asked`."""
    own = delete(Opinion).filter_by(item_id=item.id, expert_id=person_id)
    session.execute(own.where(Opinion.question.in_(asked)))
    for name, value in answers.items():
        opinion = Opinion(item_id=item.id, question=name, expert_id=person_id, value=value)
        opinion.protocol_version = session.in_force.number
        session.add(opinion)


def read_opinions(study: Study, question: str) -> tuple[list[Record], list[Record]]:
    """The frames that have one, twice: answered by the second experts, and by the crowd.

    Each is set against the reference of another expert, which need not be the one in force: the
    second may have corrected it since.
    """
    with study.db.reading() as session:
        kind, rows = session.kinds[question], select(Opinion).filter_by(question=question)
        rows = rows.join(Person).where(Person.role != Role.PANELIST)
        seconds: dict[int, dict[int, Any]] = defaultdict(dict)
        for opinion in session.scalars(rows.order_by(Opinion.expert_id)):
            seconds[opinion.item_id][opinion.expert_id] = kind.load(opinion.value)
        crowd = counting.counted_answers(session, question, seconds.keys())
        items = WHOLE.where(Item.id.in_(seconds), Item.clearance.not_in(BARRED)).order_by(Item.id)
        found = [frame_of(study, session, item) for item in session.scalars(items)]

    def record(frame: Frame, given: Iterable[Answer[Any]], reference: object) -> Record:
        return kind.add_to(record_of(frame, {question: Answers(tuple(given), (reference,))}))

    by_experts, by_crowd = [], []
    for frame in found:
        own = seconds[frame.id]
        firsts = [r for r in frame.references if r.question == question and r.expert_id not in own]
        if firsts:
            experts = (Answer(f"expert-{who}", value) for who, value in own.items())
            by_experts.append(record(frame, experts, firsts[-1].value))
            by_crowd.append(record(frame, crowd[frame.id], firsts[-1].value))
    return by_experts, by_crowd


def _open_to(session: StudySession, expert_id: int) -> ColumnElement[bool]:
    """A condition on `Reference` and its `Item`: this expert has not answered that question."""

    def answered(table: type[Reference] | type[Opinion]) -> ColumnElement[bool]:
        same = (table.item_id == Reference.item_id) & (table.question == Reference.question)
        return exists().where(same, table.expert_id == expert_id)

    seen = exists().where(Sighting.item_id == Reference.item_id, Sighting.expert_id == expert_id)
    always_asked = [name for name, kind in session.graded.items() if not kind.question.asked_if]
    can_be_asked = Reference.question.in_(always_asked) & shown_to(
        Audience.QUEUES, session.protocol
    )
    return can_be_asked & ~answered(aliased(Reference)) & ~answered(Opinion) & ~seen
