"""Which database belongs to a study's folder, and copying one database into another."""

import logging
import os
import secrets
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import Table, delete, func, insert, select
from sqlalchemy.orm import Session

from trocar.errors import DamagedError, InputError
from trocar.formats.files import write_atomically
from trocar.progress import track
from trocar.study.db.database import Database
from trocar.study.db.read_only import is_read_only
from trocar.study.db.schema.base import Base, Setting

URL_VARIABLE = "TROCAR_DATABASE_URL"
SQLITE_FILE = "study.db"
LEFT_BEHIND = f"{SQLITE_FILE}.before-postgresql"
TIE_FILE = "postgresql.id"
"""Holds a random word that is in the study's PostgreSQL database too, so the two can't be mixed up
with another study's."""

log = logging.getLogger(__name__)


def open_database(folder: Path) -> Database:
    """The folder's own SQLite file, or the PostgreSQL database that the environment names.

    A study moves into that database if it is empty. If it is another study's, one that has its own
    file goes on using that, so a backup can be opened beside the live study.
    """
    file, tie, url = folder / SQLITE_FILE, folder / TIE_FILE, os.environ.get(URL_VARIABLE)
    has_data = tie.exists() or (file.exists() and file.stat().st_size)
    if not has_data and (folder / "frames").exists():
        raise DamagedError(
            f"{folder} has frames, but {SQLITE_FILE} is missing or empty. Restore it from a backup."
        )
    if url and (tie.exists() or not is_read_only(file)):
        server = Database(url)
        with server.reading() as session:
            owner = session.get(Setting, "tie")
        if owner is None:
            with server.writing() as session:
                owner = session.get(Setting, "tie") or _move_in(folder, session)
        if owner and tie.exists() and tie.read_text() == owner.value:
            if file.exists():
                file.replace(folder / LEFT_BEHIND)
            return server
        server.engine.dispose()
        if not file.exists():
            raise InputError(f"{server.name} is not this study's database. Check {URL_VARIABLE}.")
    elif tie.exists() and not file.exists():
        raise InputError(f"{folder} keeps its data in PostgreSQL. Set {URL_VARIABLE}.")
    return Database(file)


def snapshot(database: Database, file: Path, amend: Callable[[Session], None]) -> None:
    """Write the database, as it stands at one moment and then amended, to a new SQLite file."""
    with closing(Database(file)) as copy, database.reading() as source, copy.writing() as target:
        _copy_tables(source, target)
        target.execute(delete(Setting).filter_by(name="tie"))
        amend(target)


def _copy_tables(source: Session, target: Session) -> None:
    """Copy every row into a database that has none."""
    for table in track(Base.metadata.sorted_tables, "Copying the database"):
        rows = source.execute(
            select(table).order_by(*table.primary_key).execution_options(yield_per=5000)
        )
        for part in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in part])
        if target.get_bind().dialect.name == "postgresql":
            _continue_numbering(target, table)


def _move_in(folder: Path, session: Session) -> Setting | None:
    """Make an empty database this study's, unless the study's data is in some other one."""
    file, tie = folder / SQLITE_FILE, folder / TIE_FILE
    if tie.exists() and not file.exists():
        return None
    log.info("Moving the study into PostgreSQL. From now on it needs %s.", URL_VARIABLE)
    local = Database(file)
    with local.writing() as source:
        _copy_tables(source, session)
    local.engine.dispose()
    word = secrets.token_hex(16)
    write_atomically(tie, word.encode())
    session.add(owner := Setting(name="tie", value=word))
    return owner


def _continue_numbering(session: Session, table: Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        session.execute(select(func.setval(sequence, func.max(column))))
