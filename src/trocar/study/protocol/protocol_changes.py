"""Refusing an edit of the protocol that would change the meaning of what is stored.

The study keeps a copy of the settings that give answers their meaning, called its terms. Each term
may change only until a stored row depends on it.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from sqlalchemy import select

from trocar.errors import Action, InputError, Remedy
from trocar.protocol import Protocol
from trocar.protocol.tasks import ItemType
from trocar.questions import kinds_of
from trocar.questions.kind import Json, Kind, Stored
from trocar.study.db.schema.base import Setting
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.review import Draft, Opinion, Proposal, Reference
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Role
from trocar.study.folder import PROTOCOL_FILE
from trocar.study.media import visibility

Terms = dict[str, Any]


def hold_meaning(session: StudySession, protocol: Protocol) -> None:
    """Store this protocol's terms, or raise an error that says which one must be put back."""
    kinds, stored = kinds_of(protocol), session.get(Setting, "terms")
    terms: Terms = {
        "questions": {name: _terms_of(kind) for name, kind in kinds.items()},
        "currency": protocol.pay.currency,
        "context_s": protocol.context.seconds,
    }
    old = stored.value if stored else terms
    objections = chain(
        _to_questions(session, old["questions"], kinds),
        _to_settings(session, old, terms),
        _to_crop(session, protocol),
    )
    if objection := next(objections, None):
        raise InputError(
            f"{PROTOCOL_FILE}: {objection}.", Remedy("Or start a new study", Action.MAKE_STUDY)
        )
    session.merge(Setting(name="terms", value=terms))


def _terms_of(kind: Kind[Any, Any]) -> Terms:
    """The settings that give a question's answers their meaning. Defaults are left out."""
    question, shows = kind.question, kind.protocol.all_tasks[kind.question.task_id].shows
    conditions = {name: sorted(answers) for name, answers in question.asked_if.items()}
    terms = {"kind": question.kind, "task": question.task_id, "terms": kind.terms()}
    terms |= {"asked_if": conditions} if conditions else {}
    return terms | ({} if shows is ItemType.FRAME else {"item_type": shows.value})


def _to_questions(
    session: StudySession, old: Terms, kinds: Mapping[str, Kind[Any, Any]]
) -> Iterator[str]:
    new = {name: _terms_of(kind) for name, kind in kinds.items()}
    for name in (name for name in old | new if old.get(name) != new.get(name)):
        was, now = old.get(name), new.get(name)
        if was and now and was | {"terms": None} == now | {"terms": None}:
            stored = _stored(session, name, was["task"])
            loaded = (list(map(kinds[name].load, values)) for values in stored)
            yield from kinds[name].objections(was["terms"], Stored(*loaded))
        elif was and (_has_begun(session, was["task"]) or any(_stored(session, name, was["task"]))):
            more = "".join(
                f", with {k} = {was[k]!r}" for k in ("item_type", "asked_if") if k in was
            )
            yield (
                f"'{name}' has been asked as a {was['kind']} question in the task '{was['task']}'"
                f"{more}. Put it back as it was; workers_per_item = 0 stops a task"
            )
        elif now and _has_begun(session, now["task"]):
            yield (
                f"workers have had the task '{now['task']}' without the question '{name}'. "
                "Give it a task of its own"
            )


def _has_begun(session: StudySession, task: str) -> bool:
    """Whether a worker has been given this task, or a panelist has answered in it."""
    by_panel = select(Opinion.item_id).join(Person).filter_by(role=Role.PANELIST)
    asked = session.kinds if session.latest_number else {}
    own = [name for name, kind in asked.items() if kind.question.task_id == task]
    queries = [select(table.id).filter_by(task=task) for table in (Slot, Annotation)]
    queries.append(by_panel.where(Opinion.question.in_(own)))
    return any(session.scalar(query.limit(1)) for query in queries)


def _stored(session: StudySession, question: str, task: str) -> tuple[list[Json], list[Json]]:
    """The workers' answers to a question, and everybody else's."""

    def among(answer_sets: Iterable[Terms]) -> list[Json]:
        return [answers[question] for answers in answer_sets if question in answers]

    by_others = among(session.scalars(select(Draft.answers)))
    for table in (Reference, Opinion, Proposal):
        by_others += session.scalars(select(table.value).filter_by(question=question))
    return among(session.scalars(select(Annotation.answers).filter_by(task=task))), by_others


def _to_settings(session: StudySession, old: Terms, new: Terms) -> Iterator[str]:
    if old["currency"] != new["currency"] and session.scalar(
        select(Assignment.id).where(Assignment.pays_cents > 0).limit(1)
    ):
        yield f"pay has been promised in {old['currency']}. Set the currency back to that"
    if old["context_s"] != new["context_s"] and session.scalar(
        select(Item.id).where(Item.has_strip).limit(1)
    ):
        seconds = old["context_s"]
        yield f"context strips have been cut for context.seconds = {seconds:g}. Set it back to that"


def _to_crop(session: StudySession, protocol: Protocol) -> Iterator[str]:
    if count := visibility.worked_on_with_another_crop(session, protocol):
        yield (
            f"the crop has changed, but {count} frames with the old one have been worked on. "
            "Put it back, and hide more with privacy.masks"
        )
