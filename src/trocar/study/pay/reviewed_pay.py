"""Paying for work that no gold can check, such as sentences.

An assignment earns in full if under half of its answers are in doubt or rejected. Any other waits
until an expert has read those in doubt, and then earns for the share that was not rejected.
"""

import math
from collections.abc import Sequence

from sqlalchemy import func, select

from trocar.errors import NotAllowedError
from trocar.study.db.schema.review import Review
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import State
from trocar.study.folder import Study
from trocar.study.pay import ledger
from trocar.study.work import counting


def applies_to(session: StudySession, assignment: Assignment) -> bool:
    if not (assignment.task and assignment.pays_cents and assignment.state is State.PASSED):
        return False
    task = session.tasks[assignment.task]
    return not task.graded_questions and any(session.kinds[q.id].screened for q in task.questions)


def waiting_warning(study: Study) -> str | None:
    """A sentence for staff, if any assignment's pay waits for them."""
    with study.db.reading() as session:
        waiting = session.scalar(select(func.count(Assignment.id)).filter_by(pay_waits=True))
    if not waiting:
        return None
    return f"Assignments that earn only once an expert has read their sentences: {waiting}."


def settle(study: Study, worker_id: int | None = None) -> None:
    """Enter the pay of each assignment that need wait no longer: of all workers, or of this one."""
    waiting = select(Assignment).filter_by(pay_waits=True)
    with study.db.reading() as session:
        found = session.scalars(
            waiting.filter_by(worker_id=worker_id) if worker_id else waiting
        ).all()
        # A worker's own sentences are quick to screen, and other people's can only lift a doubt.
        prices = _prices(session, found, worker_id) if worker_id else {}
        prices |= _prices(session, [each for each in found if each.id not in prices], None)
    study.db.write_each(prices.items(), _credit)


def reconsider(session: StudySession, assignment: Assignment) -> None:
    """A rejection has been taken back, so an assignment that earned less for it may earn more."""
    earned = ledger.earned_cents(session, assignment.worker_id, assignment.id, but="first_bonus")
    if (
        applies_to(session, assignment)
        and not assignment.pay_waits
        and earned < assignment.pays_cents
    ):
        assignment.pay_waits = True
        if not ledger.within_budget(session, and_cents=-earned):
            raise NotAllowedError("Paying for this would take the study past its budget.")


def _prices(
    session: StudySession, assignments: Sequence[Assignment], among: int | None
) -> dict[int, int]:
    """The price of each assignment that need not wait any longer, by its id.

    With `among`, only that worker's sentences are screened.
    """
    screened = (
        e for name in session.kinds if assignments for e in counting.screen(session, name, among)
    )
    in_doubt, prices = {each.annotation for each in screened if each.doubt}, {}
    for assignment in assignments:
        own = select(Annotation.id).join(Slot).filter_by(assignment_id=assignment.id)
        given = set(session.scalars(own))
        reviews = select(Review.annotation_id).where(Review.annotation_id.in_(own))
        rejected = set(session.scalars(reviews.where(Review.value.is_(None))))
        if 2 * len(given & (in_doubt | rejected)) < len(given):
            prices[assignment.id] = assignment.pays_cents
        elif not given & in_doubt:
            share = 1 - len(rejected) / len(given) if given else 0
            share = share if ledger.is_pro_rata(assignment.worker) else math.ceil(share)
            prices[assignment.id] = math.ceil(round(share * assignment.pays_cents, 6))
    return prices


def _credit(session: StudySession, price: tuple[int, int]) -> None:
    if (assignment := session.get_one(Assignment, price[0])).pay_waits:
        assignment.pay_waits = False
        ledger.credit(session, assignment, price[1])
