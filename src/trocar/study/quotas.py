"""The pool of work: which frames still want annotations, and leasing places in them."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from trocar import dataset
from trocar.crowd.stopping import annotations_wanted, labels_wanted
from trocar.protocol import Protocol
from trocar.study.schema.frames import Frame
from trocar.study.schema.work import Annotation, Assignment, Quota, Slot, Task


def open_for(session: Session, protocol: Protocol, frame: Frame) -> None:
    turn = int(frame.digest[:7], 16)
    for task, wanted in _wanted(protocol).items():
        session.add(Quota(frame_id=frame.id, task=task, wanted=wanted, turn=turn))


def follow_protocol(session: Session, protocol: Protocol) -> None:
    """Work out again what every frame wants, after the rules have changed."""
    for task, wanted in _wanted(protocol).items():
        session.execute(update(Quota).filter_by(task=task).values(wanted=wanted, disputed=False))
    answered = Frame.id.in_(select(Annotation.frame_id))
    for frame in session.scalars(select(Frame).where(answered | Frame.use.is_not(None))):
        review(session, protocol, frame)


def review(session: Session, protocol: Protocol, frame: Frame) -> None:
    """Set what one frame wants, given the annotations that count. One set aside wants none."""
    for task, wanted in _wanted(protocol).items():
        quota = session.get_one(Quota, (frame.id, task))
        quota.wanted, quota.disputed = 0 if frame.use else wanted, False
        if task is Task.MARKS and not frame.use:
            _apply_stopping_rule(session, protocol, frame, quota)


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


def _apply_stopping_rule(session: Session, protocol: Protocol, frame: Frame, quota: Quota) -> None:
    adaptive = protocol.adaptive
    if not adaptive.enabled and quota.taken < quota.wanted:
        return
    counted = select(Annotation.worker_id, Annotation.marks).where(
        Annotation.frame_id == frame.id, Annotation.counted_at.is_not(None)
    )
    answers = [
        dataset.Annotation(str(w), marks)
        for w, marks in session.execute(counted)
        if marks is not None
    ]
    demand = annotations_wanted(
        answers, frame.size, protocol, first=adaptive.first, lead=adaptive.lead
    )
    quota.disputed = demand.disputed
    if adaptive.enabled:
        quota.wanted = demand.wanted


def _wanted(protocol: Protocol) -> dict[Task, int]:
    """What a frame wants before it has any annotation."""
    instructions, adaptive, most = (
        protocol.instructions,
        protocol.adaptive,
        protocol.rules.workers_per_frame,
    )
    fewest = labels_wanted([], most, first=adaptive.first, lead=adaptive.lead).wanted
    return {
        Task.MARKS: fewest if adaptive.enabled else most,
        Task.INSTRUCTIONS: instructions.per_frame if instructions.written_by == "workers" else 0,
    }
