"""Saving answers. A study does this most of all, so those that wait together share one commit.

Nothing is graded on saving, so no reply can tell a gold frame from another.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import bindparam, insert, select, tuple_, update

from trocar.errors import NotFoundError, TrocarError
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.media.visibility import Audience, may_show
from trocar.study.work.answers import mirrored, read_answers
from trocar.study.work.assignments import FRAME_GONE, IS_UNDER_WAY, unfinished
from trocar.study.work.claims import lease_end, renew
from trocar.study.work.watching import require_watched

MOST_IN_A_COMMIT = 200

# SQLite uses no index for a list of pairs, so each statement names the single values too.
_RENEW = (
    update(Assignment)
    .where(Assignment.id.in_(bindparam("assignments")))
    .where(tuple_(Assignment.id, Assignment.worker_id).in_(bindparam("holders")))
    .where(IS_UNDER_WAY)
    .values(expires_at=bindparam("until"))
    .returning(Assignment.id, Assignment.worker_id, Assignment.task)
)
_PLACES = (
    select(Slot.assignment_id, Slot.position, Slot.id, Slot.task, Slot.item_id)
    .add_columns(Annotation.id.label("earlier"), Item.width, Item.height)
    .add_columns(Item.clearance, Item.withheld, Slot.swapped)
    .join_from(Slot, Item)
    .outerjoin_from(Slot, Annotation)
    .where(Slot.assignment_id.in_(bindparam("assignments")), Slot.position.in_(bindparam("at")))
    .where(tuple_(Slot.assignment_id, Slot.position).in_(bindparam("places")))
)
_ADD = insert(Annotation)
_REPLACE = update(Annotation).where(Annotation.id == bindparam("earlier"))


@dataclass
class Save:
    """One item's answers by question, which take the place of any earlier ones."""

    worker_id: int
    assignment_id: int
    position: int
    answers: Mapping[str, object]
    done: Future[None] = field(default_factory=Future)
    """Resolves once the answer is on disk, or holds the reason why it is not."""


class Saver:
    """One thread that commits whatever has come in while it was writing. No save waits for more."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._waiting: deque[Save] = deque()
        self._thread = ThreadPoolExecutor(1, "saver")

    def submit(self, save: Save) -> Future[None]:
        save.done.set_running_or_notify_cancel()  # A request that is cut off can't take it back.
        self._waiting.append(save)
        self._thread.submit(self._commit_waiting)
        return save.done

    def _commit_waiting(self) -> None:
        saves = [self._waiting.popleft() for _ in range(min(len(self._waiting), MOST_IN_A_COMMIT))]
        try:
            if saves:
                _commit(self._study, saves)
        except Exception as error:
            _resolve(saves, error)


def _commit(study: Study, saves: Sequence[Save]) -> None:
    with study.db.writing(shared=True) as session:
        held = _renew_leases(session, saves)
        in_time = [save for save in saves if (save.assignment_id, save.worker_id) in held]
        _store(session, in_time)
    _resolve(in_time)
    for save in saves:
        if not save.done.done():
            _commit_late(study, save)


def _commit_late(study: Study, save: Save) -> None:
    """Store a save whose lease was not renewed, or tell the worker why it is refused.

    Resuming an assignment changes quotas, so this takes the full write lock.
    """
    try:
        with study.db.writing() as session:
            assignment = unfinished(session, save.worker_id, save.assignment_id)
            if _store(session, [save]):
                renew(session, assignment)
    except TrocarError as error:
        _resolve([save], error)
    _resolve([save])


def _renew_leases(session: StudySession, saves: Sequence[Save]) -> set[tuple[int, int]]:
    """Renewing locks an assignment's row, so a request sent to two servers takes turns."""
    holders, protocol = {(save.assignment_id, save.worker_id) for save in saves}, session.protocol
    lease = {
        "assignments": [assignment_id for assignment_id, _ in holders],
        "holders": [*holders],
        "consent": protocol.consent.version,
        "now": now(),
        "until": lease_end(session, None),
    }
    renewed = session.connection().execute(_RENEW, lease).all()
    for task in session.tasks.values():
        if task.lease_minutes != protocol.rules.lease_minutes:
            own = [row.id for row in renewed if row.task == task.id]
            again = update(Assignment).where(Assignment.id.in_(own))
            session.connection().execute(again.values(expires_at=lease_end(session, task.id)))
    return {(row.id, row.worker_id) for row in renewed}


def _store(session: StudySession, saves: Sequence[Save]) -> int:
    """Write the good answers and count them. A bad one is refused at once, and spoils no other."""
    connection = session.connection()
    places = [(save.assignment_id, save.position) for save in saves]
    assignment_ids, positions = {place[0] for place in places}, {place[1] for place in places}
    asked = {"assignments": [*assignment_ids], "at": [*positions], "places": places}
    found = {(row.assignment_id, row.position): row for row in connection.execute(_PLACES, asked)}
    added, replaced = {}, {}
    for place, save in zip(places, saves, strict=True):
        try:
            columns = _checked(session, save, found.get(place))
        except TrocarError as error:
            _resolve([save], error)
            continue
        if (slot := found[place]).earlier is None:
            owners = {"slot_id": slot.id, "item_id": slot.item_id, "worker_id": save.worker_id}
            added[place] = columns | owners | {"task": slot.task}
        else:
            replaced[place] = columns | {"earlier": slot.earlier}
    for statement, rows in ((_ADD, added), (_REPLACE, replaced)):
        if rows:
            connection.execute(statement, [*rows.values()])
    return len(added) + len(replaced)


def _checked(session: StudySession, save: Save, slot: Any) -> dict[str, object]:
    """`slot` is a row of _PLACES, or None."""
    if slot is None or not may_show(slot, Audience.WORKERS, session.protocol):
        raise NotFoundError(FRAME_GONE)
    task = session.tasks[slot.task]
    answers = read_answers(session, save.answers, task, (slot.width, slot.height))
    require_watched(session, save.worker_id, slot.item_id, answers)
    return {
        "answers": mirrored(session, answers) if slot.swapped else answers,
        "protocol_version": session.in_force.number,
        "saved_at": now(),
    }


def _resolve(saves: Sequence[Save], error: Exception | None = None) -> None:
    """Report success or this error to each save that has no result yet."""
    for save in (save for save in saves if not save.done.done()):
        if error:
            save.done.set_exception(error)
        else:
            save.done.set_result(None)
