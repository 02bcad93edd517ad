"""What the owner has said on a page, and the protocol has no place for."""

from enum import StrEnum, auto
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.study.db.schema.base import Setting
from trocar.study.folder import Study


class Note(StrEnum):
    PAUSED = auto()
    ADDRESS = auto()
    """Where other people's browsers reach the study."""
    DESIGN_CHOSEN = auto()
    PROTOCOL_READ = auto()
    PRIVACY_CHECKED = auto()
    PHASES_SKIPPED = auto()


_VALUE = {note: select(Setting.value).filter_by(name=note.value) for note in Note}


def noted(session: Session, note: Note) -> Any:
    return session.scalar(_VALUE[note])


def read_note(study: Study, note: Note) -> Any:
    with study.db.reading() as session:
        return noted(session, note)


def write_note(study: Study, note: Note, value: object = True) -> None:
    with study.db.writing() as session:
        session.merge(Setting(name=note.value, value=value))
