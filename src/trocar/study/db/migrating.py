"""Bringing a stored database up to this version's schema.

It is one transaction on either database, checked before it commits, so a kill at any moment leaves
the old schema or the new one, whole. SQLite also keeps a safety copy until the committed file has
passed its own check, and no longer: a worker's withdrawal would never reach that copy.
"""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import alembic.command
import alembic.util
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, exc, inspect

from trocar.errors import InputError

MIGRATIONS = Path(__file__).with_name("migrations")
SAFETY_SUFFIX = ".before-migration"

_TOTALS = (
    *(f"SELECT count(*) FROM {table}" for table in ("people", "assignments", "annotations")),
    *(f"SELECT coalesce(sum(cents), 0) FROM {table}" for table in ("ledger", "payments")),
    "SELECT count(*) FROM links",
)
"""Counts and sums that must be the same before and after a migration."""

log = logging.getLogger(__name__)


def migrate(engine: Engine, name: str, take_write_lock: str) -> None:
    """Apply the pending migrations. If there are none, this writes nothing."""
    file = Path(engine.url.database or "") if engine.dialect.name == "sqlite" else None
    with engine.connect() as connection:
        if _pending(connection, name):
            with _free_to_rebuild(connection):
                connection.exec_driver_sql(take_write_lock)
                _upgrade(connection, name, file)
                connection.commit()
        if file and _safety_copy(file).exists():
            _let_go_of_safety_copy(connection, file)


def _pending(connection: Connection, name: str) -> list[str]:
    current, known = MigrationContext.configure(connection).get_current_revision(), _revisions()
    if current is None:
        return known
    if current not in known:
        raise InputError(f"{name} was written by a newer Trocar. Upgrade Trocar.")
    return known[known.index(current) + 1 :]


@cache
def _revisions() -> list[str]:
    """The ids of all migrations, oldest first."""
    scripts = ScriptDirectory.from_config(_config()).walk_revisions()
    return [script.revision for script in scripts][::-1]


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _upgrade(connection: Connection, name: str, file: Path | None) -> None:
    if not (pending := _pending(connection, name)):  # Another process has done it meanwhile.
        return
    try:
        if (before := _totals(connection)) is not None:
            is_copy = file is not None and str(file) != name
            log.info("Bringing %s%s up to date.", "a private copy of " * is_copy, name)
            if file:
                _make_safety_copy(file)
        for revision in pending:
            with _triggers_kept(connection):
                alembic.command.upgrade(_config(connection), revision)
        _verify(connection, before)
    except (alembic.util.CommandError, exc.DatabaseError, sqlite3.Error, _DamagedError) as error:
        if file:
            _safety_copy(file).unlink(missing_ok=True)
        cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} could not be brought up to date, and is unchanged: {cause}."
        ) from error


class _DamagedError(Exception):
    """The migrated database does not hold what it should."""


def _totals(connection: Connection) -> list[int] | None:
    """The results of the _TOTALS queries, or None for a new database."""
    if not inspect(connection).has_table("ledger"):
        return None
    return [connection.exec_driver_sql(query).scalar_one() for query in _TOTALS]


def _verify(connection: Connection, totals: list[int] | None) -> None:
    if totals not in (None, _totals(connection)):
        raise _DamagedError("people, answers or money would be lost")
    if connection.dialect.name == "sqlite" and (
        broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first()
    ):
        raise _DamagedError(f"a row of '{broken.table}' refers to one that '{broken.parent}' lacks")


@contextmanager
def _free_to_rebuild(connection: Connection) -> Iterator[None]:
    """SQLite alters a table by copying and dropping it, which foreign keys refuse or cascade.

    They can be switched only outside a transaction, and `_verify` checks them all at the end.
    """
    if connection.dialect.name != "sqlite":
        yield
        return
    connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
    try:
        yield
    finally:
        connection.rollback()
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")


@contextmanager
def _triggers_kept(connection: Connection) -> Iterator[None]:
    """A table that SQLite rebuilds loses its triggers, such as those that guard the ledger."""

    def triggers() -> dict[str, str]:
        if connection.dialect.name != "sqlite":
            return {}
        listed = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
        return {row.name: row.sql for row in connection.exec_driver_sql(listed)}

    before = triggers()
    yield
    for name in before.keys() - triggers().keys():
        connection.exec_driver_sql(before[name])


def _safety_copy(file: Path) -> Path:
    return file.with_name(file.name + SAFETY_SUFFIX)


def _make_safety_copy(file: Path) -> None:
    (copy := _safety_copy(file)).unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(copy)) as target:
        target.execute("PRAGMA journal_mode = OFF")
        source.backup(target)


def _let_go_of_safety_copy(connection: Connection, file: Path) -> None:
    if (verdict := connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()) != "ok":
        raise InputError(
            f"{file} is damaged ({verdict}). Put {_safety_copy(file).name} in its place."
        )
    _safety_copy(file).unlink(missing_ok=True)
