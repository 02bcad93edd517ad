"""Writing a file so that an interruption leaves the old one or the new one, never a part."""

import os
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trocar.errors import InputError

PARTS = f".{'[0-9a-f]' * 32}.part"
"""A pattern for the files that `drafting` leaves if it is killed."""
ABANDONED_AFTER_S = 60
"""Whoever is still writing such a file has added to it within this time."""


def make_private(folder: Path) -> None:
    """Make the folder if need be, and let nobody but its owner into it."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # It is read-only, or somebody else's who has let this user in.
        folder.chmod(folder.stat().st_mode & 0o700)


@contextmanager
def blaming(path: Path, scratch: Path) -> Iterator[None]:
    """Make an OSError name `path` if it names no file, or the temporary `scratch`."""
    try:
        yield
    except OSError as error:
        place = error.filename2 or error.filename
        if error.errno and (place is None or Path(str(place)).is_relative_to(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def clear_parts(parts: Iterable[Path]) -> None:
    """Delete the partly written files that nobody is still writing."""
    for part in parts:
        with suppress(OSError):
            if time.time() - part.stat().st_mtime > ABANDONED_AFTER_S:
                part.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with drafting(path) as draft:
        draft.write_bytes(content)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Gives a file to write, which takes the place of `path` if the block runs to its end."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with blaming(path, draft):
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
