"""Annotations that were made elsewhere. They count like any others, toward quotas too."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from sqlalchemy import insert, select

from trocar.dataset import Answer
from trocar.formats.marks_csv import pseudonym_in
from trocar.progress import track
from trocar.study.db.schema.base import now
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Annotation
from trocar.study.db.session import StudySession
from trocar.study.enums import Role, Standing
from trocar.study.folder import Study
from trocar.study.media.frames import find_all_shown
from trocar.study.results import splits
from trocar.study.work import quotas
from trocar.study.work.answers import ruled_out_by
from trocar.study.work.imported_workers import PLATFORM, known_workers

ANSWERS_AT_ONCE = 500

Tally = Counter[Literal["changed", "void"]]
"""Answers that are new or changed, and those left out since they have stopped counting."""


def add_answers(
    study: Study,
    question: str,
    given: Iterable[tuple[int, Answer[Any]]],
    *,
    from_export: bool = False,
) -> Tally:
    """Store imported (item id, answer) pairs for one question.

    A worker has one answer an item, so a later one replaces it, even if the first was given in
    this study. Their name is kept for staff, and results carry a pseudonym. An old export does not
    bring back what has been withdrawn or rejected since.
    """
    by_worker: dict[str, dict[int, Any]] = defaultdict(dict)
    for item_id, answer in given:
        by_worker[answer.worker][item_id] = answer.value
    with study.db.reading() as session:
        known = known_workers(session, study.tag, question, by_worker, from_export=from_export)
        ids = {name: person.id for name, person in known.items()}
        closed = {person.id for name, person in known.items() if _takes_no_more(person, name)}
    by_item: dict[int, dict[int, Any]] = defaultdict(dict)
    tally: Tally = Counter()

    def add_worker(session: StudySession, name: str) -> None:
        worker_id = ids.get(name) or _new_worker(session, name)
        for item_id, value in by_worker[name].items():
            by_item[item_id][worker_id] = value

    def add_items(session: StudySession, ids: list[int]) -> None:
        tally.update(_store(session, question, {at: by_item.pop(at) for at in ids}, closed))

    study.db.write_each(list(by_worker), add_worker)
    order, at_once = (
        sorted(by_item),
        max(1, ANSWERS_AT_ONCE // max(map(len, by_item.values()), default=1)),
    )
    chunks = [order[at : at + at_once] for at in range(0, len(order), at_once)]
    study.db.write_each(track(chunks, "Storing annotations"), add_items)
    return tally


def _takes_no_more(person: Person, name: str) -> bool:
    """Whether no new answer may be imported for this person.

    That is so if they have withdrawn, or if the table is this study's own export. An exported
    answer that the study now lacks has been erased, and must not come back.
    """
    is_exported = person.platform != PLATFORM and pseudonym_in(name) is not None
    return is_exported or person.standing is Standing.WITHDRAWN


def _new_worker(session: StudySession, name: str) -> int:
    session.add(worker := Person(role=Role.WORKER, platform=PLATFORM, name=name))
    session.flush()
    return worker.id


def _store(
    session: StudySession, question: str, by_item: Mapping[int, Mapping[int, Any]], closed: set[int]
) -> Tally:
    """The answers of `closed` workers may be corrected, but none may be added."""
    kind, task = session.kinds[question], session.kinds[question].question.task_id
    earlier = select(Annotation).filter_by(task=task).where(Annotation.item_id.in_(by_item))
    rows = sorted(session.scalars(earlier), key=lambda row: (bool(row.counted_at), row.id))
    stored, changed = {(row.item_id, row.worker_id): row for row in rows}, {}
    new: list[dict[str, Any]] = []
    tally: Tally = Counter()
    saved = {"saved_at": now(), "protocol_version": session.in_force.number}
    for item in find_all_shown(session, by_item):
        for worker_id, given in by_item[item.id].items():
            value, row = kind.read(given, item.size), stored.get((item.id, worker_id))
            if row is None and worker_id not in closed:
                owners = {"item_id": item.id, "task": task, "worker_id": worker_id}
                answers = {question: kind.dump(value)}
                new.append(owners | saved | {"answers": answers, "counted_at": saved["saved_at"]})
            elif row is None or row.counted_at is None:
                tally["void"] += 1
                continue
            elif question in row.answers and kind.same(kind.load(row.answers[question]), value):
                continue
            else:
                _correct(session, row, {question: kind.dump(value)})
            tally["changed"] += 1
            changed[item.id] = item
    if new:
        session.connection().execute(insert(Annotation), new)
        quotas.take(session, task, Counter(each["item_id"] for each in new))
    session.flush()
    quotas.review(session, *changed.values(), only=task)
    splits.give_parts(session, changed.values())
    return tally


def _correct(session: StudySession, row: Annotation, given: Mapping[str, Any]) -> None:
    answers = {**row.answers, **given}
    ruled_out = ruled_out_by(session, answers)
    row.answers = {name: answers[name] for name in answers if name not in ruled_out}
    row.saved_at, row.protocol_version = now(), session.in_force.number
