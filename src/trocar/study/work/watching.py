"""Checking that there was time to watch a clip, where a question needs it watched.

The page counts what was really played. The server can only see when the video was first asked for.
"""

import math
from collections.abc import Iterable
from datetime import datetime

from trocar.errors import InputError
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.work import Assignment, Viewing
from trocar.study.db.session import StudySession
from trocar.study.folder import Study

SHARE_TO_WATCH = 0.9
TOP_SPEED = 2
"""These two must match the player's share to watch and its top speed."""


def note_viewing(study: Study, person_id: int, clip_id: int) -> None:
    with study.db.reading() as session:
        if session.get(Viewing, (person_id, clip_id)):
            return
    with study.db.writing() as session:
        if not session.get(Viewing, (person_id, clip_id)):
            session.add(Viewing(person_id=person_id, item_id=clip_id))


def require_watched(
    session: StudySession, person_id: int, item_id: int, answered: Iterable[str]
) -> None:
    if not _must_watch(session, answered):
        return
    for clip in session.get_one(Item, item_id).sides:
        viewing = session.get(Viewing, (person_id, clip.id))
        if viewing is None or _seconds_since(viewing.opened_at) < _least_s(clip):
            raise InputError("Watch the whole clip before you answer.")


def require_all_watched(session: StudySession, assignment: Assignment) -> None:
    """Refuse an assignment that took less time than watching its clips one after another.

    The two clips of a pair may be played together.
    """
    least_s = sum(
        max(map(_least_s, slot.item.sides))
        for slot in assignment.slots
        if slot.annotation and _must_watch(session, slot.annotation.answers)
    )
    if (short_s := least_s - _seconds_since(assignment.started_at)) > 0:
        raise InputError(
            f"These clips take {math.ceil(short_s)} s longer to watch than you have had them. "
            "Watch each one, then finish."
        )


def _must_watch(session: StudySession, answered: Iterable[str]) -> bool:
    return any(session.kinds[name].question.must_watch for name in answered)


def _least_s(clip: Item) -> float:
    return (clip.duration_s or 0) * SHARE_TO_WATCH / TOP_SPEED


def _seconds_since(moment: datetime) -> float:
    return (now() - moment).total_seconds()
