"""Keeping a process to some folders, while it reads files that came from a browser.

A file of labels can name an image anywhere on the machine, so every reader calls `require_allowed`
first.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trocar.errors import NotAllowedError

_allowed: list[list[Path]] = []


@contextmanager
def confined_to(folders: Iterable[Path]) -> Iterator[None]:
    """Allow only these folders within the block.

    The limit applies to every thread, so use it only in a job's own process.
    """
    _allowed.append([folder.resolve() for folder in folders])
    try:
        yield
    finally:
        _allowed.pop()


def require_allowed(path: Path) -> None:
    if _allowed and not any(map(path.resolve().is_relative_to, _allowed[-1])):
        raise NotAllowedError(f"{path} is outside the study and the folders that it may read.")


def allow(folder: Path) -> None:
    """Also allow a folder that the process has made for its own work."""
    for folders in _allowed:
        folders.append(folder.resolve())
