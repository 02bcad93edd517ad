"""All that each item has for one question: from workers, from experts and from a panel."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from trocar.dataset import Answers, Outcome
from trocar.protocol.tasks import ItemType, Task
from trocar.study.db.session import StudySession
from trocar.study.media.frames import Frame
from trocar.study.panel.ballots import Ballot, read_ballots
from trocar.study.results.outcomes import read_outcomes
from trocar.study.work import counting, pairs

ByItem = dict[int, Answers[Any]]


def read_item_answers(session: StudySession, frames: Mapping[int, Frame]) -> dict[str, ByItem]:
    """The answers by question and then by item id. Items with no answer are left out."""
    found = {}
    for task in session.tasks.values():
        ballots = read_ballots(session, task) if task.graded_questions else {}
        for question in task.questions:
            own = _with_panel(
                _by_crowd_and_experts(session, question.id, frames), question.id, ballots
            )
            own = {at: replace(own[at], size=frames[at].size) for at in own if at in frames}
            if task.item_type is ItemType.PAIR:
                own = _with_sides(own, frames)
                own |= _compared(session, task, own, frames) if question.graded else {}
            found[question.id] = own
    return found


def _by_crowd_and_experts(
    session: StudySession, question: str, frames: Mapping[int, Frame]
) -> ByItem:
    given, found = counting.counted_answers(session, question), {}
    outcomes = read_outcomes(session, question) if question in session.graded else None
    for at, frame in frames.items():
        references = tuple(each.value for each in frame.references if each.question == question)
        if at in given and outcomes:
            outcome, decides = outcomes.by_item.get(at), at in outcomes.decisions
            found[at] = Answers(tuple(given[at]), references, outcome=outcome, is_decision=decides)
        elif at in given or references:
            found[at] = Answers(tuple(given.get(at, ())), references)
    return found


def _with_panel(answers: ByItem, question: str, ballots: Mapping[int, Ballot]) -> ByItem:
    """What the panel agrees on stands as the reference, where there is no other.

    Those are the easy items. So no accuracy is measured on them until the rest are settled.
    """
    is_partial = any(question in ballot.to_settle for ballot in ballots.values())
    for at, ballot in ballots.items():
        if not (given := ballot.given.get(question)):
            continue
        own = answers.get(at) or Answers()
        own = replace(own, panel=tuple(given), panel_outcome=_outcome(ballot, question))
        if question in ballot.agreed and not own.references:
            agreed = (ballot.agreed[question],)
            own = replace(own, references=agreed, is_agreed=True, is_decision=is_partial)
        answers[at] = own
    return answers


def _outcome(ballot: Ballot, question: str) -> Outcome:
    if not ballot.is_complete:
        return Outcome.OPEN
    if question in ballot.to_settle:
        return Outcome.DISPUTED
    return Outcome.SETTLED if question in ballot.agreed else Outcome.DECIDED


def _with_sides(answers: ByItem, frames: Mapping[int, Frame]) -> ByItem:
    named = {at: [side.image.stem for side in frames[at].sides] for at in answers}
    return {at: replace(own, sides=(named[at][0], named[at][1])) for at, own in answers.items()}


def _compared(
    session: StudySession, task: Task, answered: ByItem, frames: Mapping[int, Frame]
) -> ByItem:
    """For each item in these pairs, an entry with no answers that says if its score is final."""
    own = (each for each in frames.values() if task.id in each.tasks and each.use is None)
    waiting = _sides_of(pair for pair in own if _is_open(answered.get(pair.id), task))
    more_to_come = pairs.still_to_draw(session, task) > 0
    return {
        at: Answers(outcome=Outcome.OPEN if more_to_come or at in waiting else Outcome.SETTLED)
        for at in _sides_of(frames[at] for at in answered)
    }


def _is_open(pair: Answers[Any] | None, task: Task) -> bool:
    if pair is None or pair.references:
        return pair is None
    return (pair.outcome if task.workers_per_item else pair.panel_outcome) in (None, Outcome.OPEN)


def _sides_of(paired: Iterable[Frame]) -> set[int]:
    return {side.id for pair in paired for side in pair.sides}
