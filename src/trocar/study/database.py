"""The SQLite database of a study: durable commits, one writer at a time, migrated on opening."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import alembic.command
import alembic.config
import alembic.util
from sqlalchemy import URL, create_engine, event, exc, text
from sqlalchemy.orm import Session

from trocar.errors import InputError

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_TIMEOUT_S = 60


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": BUSY_TIMEOUT_S},
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)
        # SQLite makes a waiting writer sleep and poll. Threads queue here instead.
        self._turn = threading.Lock()
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A snapshot, which neither waits for a writer nor holds one up."""
        with Session(self.engine) as session:
            session.execute(text("BEGIN"))
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that takes the write lock first, so what it reads stays true."""
        with self._turn, Session(self.engine, expire_on_commit=False) as session, session.begin():
            session.execute(text("BEGIN IMMEDIATE"))
            yield session

    def _migrate(self) -> None:
        config = alembic.config.Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        try:
            with self.writing() as session:
                config.attributes["connection"] = session.connection()
                alembic.command.upgrade(config, "head")
        except alembic.util.CommandError:
            raise InputError(
                f"{self.path} was written by a newer Trocar. Upgrade Trocar."
            ) from None
        except exc.DatabaseError as error:
            raise InputError(f"{self.path} can't be opened: {error.orig}.") from None


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # Transactions begin where this module says, not the driver.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
