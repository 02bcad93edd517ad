"""Turning what a database's driver raises into an error that names the cause."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import exc

from trocar.errors import DamagedError, ReadOnlyError, TrocarError, UnavailableError

_DAMAGED = "SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002"
_READ_ONLY = "SQLITE_READONLY", "25006", "42501"
_FULL = "SQLITE_FULL", "53100"
_UNWRITTEN = "SQLITE_IOERR", "SQLITE_CANTOPEN"


@contextmanager
def faults_explained(name: str) -> Iterator[None]:
    """Explain faults of the database. Other errors, such as a broken constraint, pass through."""
    try:
        yield
    except exc.TimeoutError as error:
        raise UnavailableError("The database is not available: it is too busy.") from error
    except (exc.DatabaseError, sqlite3.Error) as error:
        if (explained := _explain(name, error)) is None:
            raise
        raise explained from error


def _explain(name: str, error: Exception) -> TrocarError | None:
    original = getattr(error, "orig", error)
    code = getattr(original, "sqlite_errorname", None) or getattr(original, "sqlstate", None) or ""
    cause = str(original).partition("\n")[0].rstrip(".")
    if code.startswith(_DAMAGED):
        return DamagedError(f"{name} is damaged: {cause}. Restore the study from a backup.")
    if code.startswith(_READ_ONLY):
        return ReadOnlyError(name)
    if code.startswith(_FULL) or (code.startswith(_UNWRITTEN) and _lacks_room(Path(name))):
        return UnavailableError(f"The disk of {name} is full. Free some space, and try again.")
    if code.startswith(_UNWRITTEN):
        return UnavailableError(
            f"{name} can't be used: {cause}. See that its disk has room, and that this user may "
            "write there, and try again."
        )
    if isinstance(error, exc.OperationalError | sqlite3.OperationalError):
        return UnavailableError(f"The database is not available: {cause}.")
    return None


def _lacks_room(file: Path) -> bool:
    """Whether the disk is full, which SQLite may report as a plain I/O error."""
    return file.parent.is_dir() and shutil.disk_usage(file.parent).free < 2**16
