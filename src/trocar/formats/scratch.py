"""Folders for work in progress, which the next run clears away if their process was killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from trocar.confinement import allow
from trocar.formats.files import PARTS, blaming, clear_parts

PREFIX = "trocar-unfinished-"
_HIDDEN_DRAFTS = ".draft-????????/images", ".backup-????????/study"
"""Folders of frames that an earlier release left behind if an export or a backup was killed."""


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty, private folder under `parent`, or under the system's folder for temporary files.

    It is not hidden, and its name says what it is, in case somebody finds it first.
    """
    parent = parent or Path(tempfile.gettempdir())
    clear_abandoned(parent)
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent) as holder,
        blaming(parent, Path(holder)),
        FileLock(Path(holder, "lock")),
    ):
        (work := Path(holder, "work")).mkdir()
        allow(work)
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    """Delete the scratch folders of processes that have died.

    `work` exists only while its lock is held, and the system frees that when the process dies.
    """
    for holder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):  # It is in use, or is another user's.
            if (holder / "work").is_dir() and not holder.is_symlink():
                with FileLock(holder / "lock", blocking=False):
                    shutil.rmtree(holder / "work")
                shutil.rmtree(holder)
    for pattern in _HIDDEN_DRAFTS:
        for contents in parent.glob(pattern):
            shutil.rmtree(contents.parent, ignore_errors=True)
    clear_parts(parent.glob(PARTS))
