"""The pool of work: which frames still want annotations, and leasing places in them."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from trocar.protocol import Protocol
from trocar.study.schema import Assignment, Frame, Quota, Slot, Task


def open_for(session: Session, protocol: Protocol, frame: Frame) -> None:
    turn = int(frame.digest[:7], 16)
    for task, wanted in _wanted(protocol).items():
        session.add(Quota(frame_id=frame.id, task=task, wanted=wanted, turn=turn))


def follow_protocol(session: Session, protocol: Protocol, frame_id: int | None = None) -> None:
    """Set what one frame or every frame wants. A frame that is set aside wants nothing."""
    chosen = [] if frame_id is None else [Quota.frame_id == frame_id]
    set_aside = Quota.frame_id.in_(select(Frame.id).where(Frame.use.is_not(None)))
    for task, wanted in _wanted(protocol).items():
        session.execute(update(Quota).where(Quota.task == task, *chosen).values(wanted=wanted))
    session.execute(update(Quota).where(set_aside, *chosen).values(wanted=0))


def lease(session: Session, task: Task, worker_id: int, most: int) -> list[int]:
    """Take a place in up to `most` open frames that this worker has not had, and give their ids."""
    had = (
        select(Slot.id)
        .join(Assignment)
        .where(Slot.frame_id == Quota.frame_id)
        .where(Assignment.worker_id == worker_id, Assignment.task == task)
    )
    open_quotas = select(Quota).where(Quota.task == task, Quota.taken < Quota.wanted, ~had.exists())
    quotas = session.scalars(open_quotas.order_by(Quota.turn).limit(most)).all()
    for quota in quotas:
        quota.taken += 1
    return [quota.frame_id for quota in quotas]


def release(session: Session, assignment: Assignment) -> None:
    """Give the assignment's places back to the pool."""
    for slot in assignment.slots:
        if slot.in_quota:
            session.get_one(Quota, (slot.frame_id, assignment.task)).taken -= 1
            slot.in_quota = False


def retake(session: Session, assignment: Assignment) -> None:
    """After a release, take back each place that nobody else has taken since."""
    for slot in assignment.slots:
        quota = session.get_one(Quota, (slot.frame_id, assignment.task))
        if not slot.graded and quota.taken < quota.wanted:
            quota.taken += 1
            slot.in_quota = True


def _wanted(protocol: Protocol) -> dict[Task, int]:
    instructions = protocol.instructions
    return {
        Task.MARKS: protocol.rules.workers_per_frame,
        Task.INSTRUCTIONS: instructions.per_frame if instructions.written_by == "workers" else 0,
    }
