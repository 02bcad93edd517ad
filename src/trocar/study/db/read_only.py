"""Reading an SQLite database that this user may not write to, by way of a private copy.

SQLite needs files of its own beside a database even to read it, and an older one must be migrated.
"""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from trocar.errors import UnavailableError


def is_read_only(file: Path) -> bool:
    return any(p.exists() and not os.access(p, os.W_OK) for p in (file, file.parent))


def copy_database(file: Path, copy: Path) -> None:
    """Take a consistent copy, even while the study is being served."""
    log, index = (file.with_name(f"{file.name}-{suffix}") for suffix in ("wal", "shm"))
    if not file.exists():
        return
    if index.exists() and log.exists():
        with (
            closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
        return
    changed_at = file.stat().st_mtime_ns
    shutil.copyfile(file, copy)
    if log.exists():
        shutil.copyfile(log, copy.with_name(log.name))
    if file.stat().st_mtime_ns != changed_at:
        raise UnavailableError(f"{file} changed while it was being read. Try again.")
