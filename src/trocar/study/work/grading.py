"""Grading a worker's annotation against its item's references, by the protocol in force."""

from datetime import datetime
from itertools import permutations

from sqlalchemy import Select, select

from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.work import Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Stage, State, Use
from trocar.study.folder import Study
from trocar.study.media.visibility import BARRED

SEVERAL = 3
SUSPECT_SHARE = 1 / 3
"""When this many workers and this share of them fail an item alike, doubt its reference."""


def mistakes(session: StudySession, slot: Slot, *, gold: bool) -> dict[str, set[str]]:
    """The slot's mistakes, by question. It passes if there are none."""
    answers, references = slot.annotation.answers if slot.annotation else {}, slot.item.in_force
    found = {}
    for name in session.tasks[slot.task].graded_questions:
        if name in answers and name in references:
            kind = session.graded[name]
            answer, reference = kind.load(answers[name]), kind.load(references[name].value)
            found[name] = kind.mistakes(answer, reference, slot.item.size, gold=gold)
    return {name: made for name, made in found.items() if made}


def grade(session: StudySession, assignment: Assignment) -> None:
    """Grade an assignment.

    An answer that fails as several others did is excused until an expert has looked.
    """
    gold = assignment.stage is Stage.MAIN
    for slot in assignment.slots:
        if slot.graded and is_still_graded(slot.item, assignment.stage):
            slot.passed = not mistakes(session, slot, gold=gold)
    for slot in (slot for slot in assignment.slots if slot.passed is False):
        if doubts_reference(session, slot, assignment):
            slot.passed = None
    passed = all(slot.passed is not False for slot in assignment.slots)
    passed = passed and (gold or not _is_one_guess(assignment))
    assignment.state = State.PASSED if passed else State.FAILED
    assignment.finished_at = now()


def is_still_graded(item: Item, stage: Stage) -> bool:
    """Whether the item is still for grading. Staff can refuse it or change its use meanwhile."""
    use = Use.GOLD if stage is Stage.MAIN else Use.QUALIFICATION
    return item.use is use and item.clearance not in BARRED


def graded_since_vouched(item: Item) -> Select[Slot, Assignment]:
    graded = select(Slot, Assignment).join(Assignment).where(Slot.passed.is_not(None))
    since = Assignment.finished_at > (item.vouched_at or datetime.min)
    return graded.where(Slot.item_id == item.id, since)


def doubts_reference(session: StudySession, slot: Slot, assignment: Assignment) -> bool:
    """Whether SEVERAL workers, and a third of those graded, have failed with much this answer.

    One who gave the same answer to every frame has not looked, and so tells nothing.
    """
    if _is_all_alike(assignment):
        return False
    graded = session.execute(graded_since_vouched(slot.item)).all()
    alike = {
        theirs.worker_id
        for other, theirs in graded
        if not other.passed
        and _agree(session, slot, other, theirs.stage)
        and not _is_all_alike(theirs)
    }
    return len(alike) >= max(SEVERAL, SUSPECT_SHARE * len({each.worker_id for _, each in graded}))


def advice(study: Study, worker_id: int) -> list[str]:
    """Advice on the kinds of mistake in the worker's last failed attempt at the qualification.

    The sentences have a fixed order and give no counts, so that they point to no frame.
    """
    failed = select(Assignment).filter_by(
        worker_id=worker_id, stage=Stage.QUALIFICATION, state=State.FAILED
    )
    with study.db.reading() as session:
        attempt = session.scalar(failed.order_by(Assignment.id.desc()).limit(1))
        made = {
            (name, mistake)
            for slot in (attempt.slots if attempt else ())
            if slot.passed is False
            for name, own in mistakes(session, slot, gold=False).items()
            for mistake in own
        }
        if attempt and not made and _is_one_guess(attempt):
            return ["You gave the same answers every time, though the right ones differ."]
        return [
            sentence
            for name, kind in session.graded.items()
            for mistake, sentence in kind.advice.items()
            if (name, mistake) in made
        ]


def _agree(session: StudySession, slot: Slot, other: Slot, stage: Stage) -> bool:
    """Whether each would pass, were the other's answers the references."""
    if slot.annotation is None or other.annotation is None:
        return False
    answers, size = (slot.annotation.answers, other.annotation.answers), slot.item.size
    return not any(
        kind.mistakes(kind.load(one[name]), kind.load(two[name]), size, gold=stage is Stage.MAIN)
        for name, kind in session.graded.items()
        for one, two in permutations(answers)
        if name in one and name in two
    )


def _is_all_alike(assignment: Assignment) -> bool:
    first, *rest = [slot.annotation and slot.annotation.answers for slot in assignment.slots]
    return bool(rest) and all(answers == first for answers in rest)


def _is_one_guess(test: Assignment) -> bool:
    """Whether a test has the same answer everywhere, although its references differ.

    The middle of a scale can be near enough to every reference, but shows no skill.
    """
    references = [[r.value for _, r in sorted(s.item.in_force.items())] for s in test.slots]
    return _is_all_alike(test) and any(own != references[0] for own in references)
