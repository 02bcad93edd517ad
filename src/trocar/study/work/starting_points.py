"""The proposals that workers begin from.

A gold item gets one as often as the items around it do, so that it does not stand out. That one is
the model's own or, if it has none, the reference. If it would pass, a mistake is put in, so whoever
confirms everything fails.
"""

import random
from collections.abc import Collection, Sequence

from sqlalchemy import select

from trocar.questions.kind import Json
from trocar.study.db.schema.review import Proposal
from trocar.study.db.schema.work import Slot
from trocar.study.db.session import StudySession
from trocar.study.folder import Study


def to_propose(
    session: StudySession, task: str, work: Sequence[int], gold: Sequence[int], rng: random.Random
) -> set[int]:
    """Those of an assignment's items that get a proposal."""
    if not (proposed := set(latest(session, task, work))):
        return set()
    return proposed | {at for at in gold if rng.random() < len(proposed) / len(work)}


def proposals_for(study: Study, session: StudySession, slots: Sequence[Slot]) -> dict[int, Json]:
    """The proposed answers by item id and question, for the slots that get a proposal."""
    if not (own := [slot for slot in slots if slot.proposed]):
        return {}
    found = latest(session, own[0].task, [slot.item_id for slot in own])
    for slot in (slot for slot in own if slot.graded):
        found[slot.item_id] = _for_gold(study, session, slot, found.get(slot.item_id, {}))
    return found


def _for_gold(study: Study, session: StudySession, slot: Slot, proposed: Json) -> Json:
    rng, size, answers = study.rng("proposal", slot.id), slot.item.size, {}
    for name in session.tasks[slot.task].graded_questions:
        if name in slot.item.in_force:
            kind = session.graded[name]
            reference = kind.load(slot.item.in_force[name].value)
            answer = kind.load(proposed[name]) if name in proposed else reference
            if not kind.mistakes(answer, reference, size, gold=True):
                answer = kind.spoiled(answer, size, rng)
            if answer is not None:
                answers[name] = kind.dump(kind.to_correct(answer))
    return answers


def for_staff(study: Study, item_id: int) -> dict[str, Json]:
    """By question, whatever is proposed for the item."""
    with study.db.reading() as session:
        found = (latest(session, task, [item_id]).get(item_id, {}) for task in session.tasks)
        return {name: answer for own in found for name, answer in own.items()}


def latest(session: StudySession, task: str, item_ids: Collection[int]) -> dict[int, Json]:
    questions = [question.id for question in session.tasks[task].questions]
    rows = select(Proposal).where(Proposal.item_id.in_(item_ids), Proposal.question.in_(questions))
    found: dict[int, Json] = {}
    for row in session.scalars(rows.order_by(Proposal.saved_at)):
        kind = session.kinds[row.question]
        answer = kind.dump(kind.to_correct(kind.load(row.value)))
        found.setdefault(row.item_id, {})[row.question] = None if row.withheld else answer
    return {at: own for at, own in found.items() if None not in own.values()}
