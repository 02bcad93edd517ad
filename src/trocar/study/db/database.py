"""A study's database: durable commits, writers in turn, and migrations on opening.

SQLite allows one writer at a time. PostgreSQL is held to the same rule by an advisory lock, so the
code above never has to reason about two claims that interleave.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pydantic_core import from_json
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, text

from trocar.errors import InputError, MissingDependencyError, ReadOnlyError
from trocar.formats.scratch import scratch_folder
from trocar.study.db.faults import faults_explained
from trocar.study.db.migrating import migrate
from trocar.study.db.read_only import copy_database, is_read_only
from trocar.study.db.session import StudySession, Version

T = TypeVar("T")

TURN_S = 0.1
"""For how long `write_each` holds the write lock, and then for how long it leaves it to others."""
WAIT_S = 60
PATIENCE_MS, RETRY_S = 50, 0.5
"""For how long `forget_deleted` waits for readers, and when it tries again."""
CONNECTIONS = 12
_LOCK = int.from_bytes(b"trocar")
_BEGIN = {
    "sqlite": {"read": "BEGIN", "write": "BEGIN IMMEDIATE", "shared": "BEGIN IMMEDIATE"},
    "postgresql": {
        "read": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "write": f"SELECT pg_advisory_xact_lock({_LOCK})",
        "shared": f"SELECT pg_advisory_xact_lock_shared({_LOCK})",
    },
}
_OLDER_TRANSACTIONS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() AND backend_type = 'client backend' AND xact_start < :now"
)


class Database:
    """An SQLite file, or the PostgreSQL database at a URL."""

    def __init__(self, place: Path | str) -> None:
        self.read_only = isinstance(place, Path) and is_read_only(place)
        """If so, a private copy of the file is used, and deleted on closing."""
        self.is_server = not isinstance(place, Path)
        self._scratch = ExitStack()
        if isinstance(place, Path):
            self.name = str(place)
            self.engine = _sqlite(self._copy_of(place) if self.read_only else place)
        else:
            self.engine = _postgresql(place)
            self.name = str(self.engine.url.set(query={}))
        self._begin = _BEGIN[self.engine.dialect.name]
        # SQLite makes a waiting writer sleep and poll. Threads queue here instead.
        self._turn: AbstractContextManager[object] = (
            threading.Lock() if isinstance(place, Path) else nullcontext()
        )
        self._long_writers = threading.Lock()
        self._closed = threading.Event()
        self.known_versions: dict[int, Version] = {}
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[StudySession]:
        """A snapshot, which neither waits for a writer nor holds one up."""
        with self._session("read") as session:
            yield session

    @contextmanager
    def writing(self, *, shared: bool = False, derived: bool = False) -> Iterator[StudySession]:
        """A transaction that takes the write lock first, so what it reads stays true.

        `shared` writers may run at the same time, but may touch only the rows of assignments that
        they have locked. `derived` says that the write could be worked out again from what is
        stored. A read-only study accepts such a write, and forgets it on closing.
        """
        if not derived:
            self.require_writable()
        # The others line up first, so a shared writer waits for one of them and not for all.
        line = nullcontext() if shared else self._long_writers
        with line, self._turn, self._session("shared" if shared else "write") as session:
            yield session
            session.commit()

    def require_writable(self) -> None:
        if self.read_only:
            raise ReadOnlyError(Path(self.name).parent)

    def write_each(
        self,
        things: Iterable[T],
        write: Callable[[StudySession, T], object],
        *,
        derived: bool = False,
    ) -> None:
        """Write each thing whole, in many short transactions, so that workers are not held up."""
        pending = iter(things)
        for turns, first in enumerate(pending):
            if turns:  # On SQLite, a writer in another process only polls for the lock.
                time.sleep(TURN_S)
            with self.writing(derived=derived) as session:
                until = time.monotonic() + TURN_S
                for thing in chain([first], pending):
                    write(session, thing)
                    session.flush()
                    if time.monotonic() >= until:
                        break

    def forget_deleted(self, tables: Sequence[str]) -> None:
        """Leave no trace on disk of what was deleted from these tables.

        That can't be done while an older snapshot is being read. Nobody is made to wait for such a
        reader: a thread tries again until it has finished.
        """

        def keep_trying() -> None:
            while not self._closed.wait(RETRY_S) and not self._wipe(tables):
                pass

        if not self._wipe(tables):
            threading.Thread(target=keep_trying, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.engine.dispose()
        self._scratch.close()

    def _copy_of(self, file: Path) -> Path:
        copy = self._scratch.enter_context(scratch_folder()) / file.name
        with faults_explained(self.name):
            copy_database(file, copy)
        return copy

    def _wipe(self, tables: Sequence[str]) -> bool:
        try:
            with self.engine.connect() as connection:
                if self.engine.dialect.name == "postgresql":
                    return _rewrite(connection, tables)
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
                with self._turn:
                    return _empty_log(connection)
        except exc.OperationalError:
            return False

    @contextmanager
    def _session(self, kind: str) -> Iterator[StudySession]:
        with faults_explained(self.name), StudySession(self.engine, self.known_versions) as session:
            session.connection().exec_driver_sql(self._begin[kind])
            yield session

    def _migrate(self) -> None:
        try:
            with faults_explained(self.name):
                migrate(self.engine, self.name, self._begin["write"])
        except BaseException as error:
            self.close()
            if isinstance(error, exc.DatabaseError):
                raise InputError(f"{self.name} can't be opened: {error.orig}.") from None
            raise


def _empty_log(connection: Connection) -> bool:
    """SQLite zeroes what is deleted, but its log still holds the pages as they were."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {PATIENCE_MS}")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * WAIT_S}")


def _rewrite(connection: Connection, tables: Sequence[str]) -> bool:
    """PostgreSQL keeps a deleted row in its page, and samples of each column in its statistics."""
    connection.execution_options(isolation_level="AUTOCOMMIT")
    deadline = time.monotonic() + RETRY_S
    now = connection.exec_driver_sql("SELECT clock_timestamp()").scalar_one()
    while connection.execute(_OLDER_TRANSACTIONS, {"now": now}).scalar():
        if time.monotonic() > deadline:
            return False
        time.sleep(PATIENCE_MS / 1000)
    connection.exec_driver_sql(f"SET lock_timeout = {4 * PATIENCE_MS}")
    try:
        for table in tables:
            connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table}")
    finally:
        connection.exec_driver_sql("RESET lock_timeout")
    return True


def _sqlite(path: Path) -> Engine:
    # SQLite says better why it can't be opened. Its log gets this mode too.
    with suppress(OSError):
        path.touch(0o600, exist_ok=False)
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(
        url,
        connect_args={"timeout": WAIT_S},
        pool_size=CONNECTIONS,
        max_overflow=-1,
        json_deserializer=from_json,
    )
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # Transactions begin where this module says, not the driver.
    for pragma in (
        "journal_mode = WAL",
        "synchronous = FULL",
        "foreign_keys = ON",
        "secure_delete = ON",
    ):
        connection.execute(f"PRAGMA {pragma}")


def _postgresql(address: str) -> Engine:
    if not address.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        raise InputError("The database's URL must look like postgresql://user:password@host/name.")
    try:
        return create_engine(
            make_url(address).set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 10},
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_timeout=WAIT_S,
            hide_parameters=True,
            json_deserializer=from_json,
        )
    except ImportError:
        raise MissingDependencyError(
            'PostgreSQL needs an extra. In a clone of Trocar, run: pip install ".[postgres]"'
        ) from None
    except (exc.ArgumentError, ValueError):
        raise InputError("The database's URL can't be read. Check its host and port.") from None
