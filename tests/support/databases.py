"""The tests open some thousand SQLite databases. What is the same for all of them is done once."""

from contextlib import closing, suppress

from trocar.study.db import database


class SharedStatements(dict):
    """SQLAlchemy's keys begin with the engine's own dialect, and all of these are SQLite's."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


def share_setup(patch, scratch):
    """A new database is a copy of a migrated one. A command's own process still migrates."""
    with closing(database.Database(empty := scratch / "empty.db")):
        pass
    migrated, statements, make_engine = empty.read_bytes(), SharedStatements(), database._sqlite

    def engine_of(path):
        with suppress(OSError):
            path.touch(0o600, exist_ok=False)
            path.write_bytes(migrated)
        engine = make_engine(path)
        engine.update_execution_options(compiled_cache=statements)
        return engine

    patch.setattr(database, "_sqlite", engine_of)
