"""Settling a panel's differences. What it settles on becomes the reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from trocar.dataset import Size
from trocar.errors import NotAllowedError, NotFoundError, StaleError
from trocar.protocol.tasks import Task
from trocar.questions.kind import Json
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.review import Sighting
from trocar.study.db.session import StudySession
from trocar.study.enums import Origin
from trocar.study.folder import Study
from trocar.study.media.views import View, view_of
from trocar.study.panel.ballots import Ballot, offered, panel_tasks, read_ballots
from trocar.study.panel.rating import find_offered, find_task, share_in
from trocar.study.review import references
from trocar.study.review.versions import version_of
from trocar.study.work.answers import read_answers


@dataclass(frozen=True)
class Standing:
    """The ids of items to settle and settled, and how many items still lack a panelist's answer."""

    to_settle: list[int]
    settled: list[int]
    incomplete: int


@dataclass(frozen=True)
class Difference:
    """`answers` are by panelist's name, then by question. The page starts as `proposed`."""

    task: Task
    view: View
    answers: dict[str, dict[str, Any]]
    to_settle: list[str]
    proposed: dict[str, Json]
    version: str


def standings(study: Study, panelist_id: int) -> dict[str, Standing] | None:
    """The state of each task, or None while this panelist has items left to rate.

    Even the number of differences would tell them something about the others' answers.
    """
    with study.db.reading() as session:
        if _has_work(session, panelist_id):
            return None
        return {task.id: _standing(session, task) for task in panel_tasks(session)}


def open_difference(study: Study, panelist_id: int, task_id: str, item_id: int) -> Difference:
    """Show a panelist the panel's answers about an item. After this, none can be changed."""
    with study.db.writing() as session:
        task = find_task(session, task_id)
        item, ballot = (
            find_offered(session, task, item_id),
            _ballot(session, task, panelist_id, item_id),
        )
        session.merge(Sighting(item_id=item_id, expert_id=panelist_id))
        return Difference(
            task=task,
            view=view_of(item, context=session.protocol.context.enabled),
            answers=_by_name(session, ballot),
            to_settle=ballot.to_settle,
            proposed=_proposed(session, ballot, item.size),
            version=_version(session, ballot),
        )


def settle(
    study: Study,
    panelist_id: int,
    task_id: str,
    item_id: int,
    given: Mapping[str, object],
    seen: str,
) -> None:
    """Store the panel's decision as the reference.

    An answer that the panel already agreed on is stored only if it was changed, so that an agreed
    mean stays a mean.
    """
    with study.db.writing() as session:
        task = find_task(session, task_id)
        item, ballot = (
            find_offered(session, task, item_id),
            _ballot(session, task, panelist_id, item_id),
        )
        answers = read_answers(session, given, task, item.size, graded_only=True)
        proposed = _proposed(session, ballot, item.size)
        if not (fresh := {name: v for name, v in answers.items() if v != proposed.get(name)}):
            return
        if seen != _version(session, ballot):
            raise StaleError(f"The panel's answer about this {item.type}")
        panel = [answer.worker for answer in ballot.given[task.questions[0].id]]
        provenance = references.Provenance(Origin.PANEL, panel)
        references.put_in_force(session, panelist_id, item, fresh, provenance)


def _has_work(session: StudySession, panelist_id: int) -> bool:
    return any(share_in(session, task, panelist_id).left for task in panel_tasks(session))


def _standing(session: StudySession, task: Task) -> Standing:
    shown = set(session.scalars(offered(session, task)))
    ballots = {at: ballot for at, ballot in read_ballots(session, task).items() if at in shown}
    return Standing(
        to_settle=[at for at, ballot in ballots.items() if ballot.to_settle],
        settled=[at for at, ballot in ballots.items() if ballot.settled and not ballot.to_settle],
        incomplete=sum(not ballot.is_complete for ballot in ballots.values()),
    )


def _ballot(session: StudySession, task: Task, panelist_id: int, item_id: int) -> Ballot:
    if _has_work(session, panelist_id):
        raise NotAllowedError("Give all of your own answers before you see the others'.")
    ballot = read_ballots(session, task, item_id).get(item_id)
    if ballot is None or not (ballot.to_settle or ballot.settled):
        raise NotFoundError("The panel has nothing to settle here.")
    return ballot


def _by_name(session: StudySession, ballot: Ballot) -> dict[str, dict[str, Any]]:
    panel = select(Person).where(Person.id.in_(ballot.panelists)).order_by(Person.id)
    names = {each.pseudonym: each.name or each.pseudonym for each in session.scalars(panel)}
    answers: dict[str, dict[str, Any]] = {name: {} for name in names.values()}
    for question, given in ballot.given.items():
        for answer in given:
            answers[names[answer.worker]][question] = answer.value
    return answers


def _proposed(session: StudySession, ballot: Ballot, size: Size) -> dict[str, Json]:
    """The answers that the page starts with.

    An unsettled question starts blank, so that a stray key press can't decide it.
    """
    commonest = {
        name: session.graded[name].camps(ballot.given[name], size)[0].answer
        for name in ballot.agreed
    }
    return {name: session.kinds[name].dump(v) for name, v in (commonest | ballot.settled).items()}


def _version(session: StudySession, ballot: Ballot) -> str:
    settled = {name: session.kinds[name].dump(value) for name, value in ballot.settled.items()}
    return version_of(sorted(ballot.panelists), settled)
