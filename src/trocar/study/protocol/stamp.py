"""A folder's record of its `study.toml` as it was last applied, and of the version it became.

The record is copied with the folder. So when the file differs from the protocol in force, Trocar
can tell an edit from a copy that has fallen behind.
"""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from trocar.errors import InputError
from trocar.formats.documents import read_json, write_json
from trocar.study.folder import PROTOCOL_FILE

STAMP_FILE = f"{PROTOCOL_FILE}.applied"


@dataclass(frozen=True)
class Stamp:
    """`applied_at` tells the version from one that gets its number after a backup is restored."""

    file_sha256: str
    version: int
    applied_at: str
    format: Literal[1] = 1


def file_digest(folder: Path) -> str:
    with (folder / PROTOCOL_FILE).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_stamp(folder: Path) -> Stamp | None:
    """The folder's stamp, or None if it is missing or damaged."""
    try:
        return read_json(folder / STAMP_FILE, Stamp, "a stamp")
    except InputError:
        return None


def write_stamp(folder: Path, stamp: Stamp) -> None:
    write_json(folder / STAMP_FILE, asdict(stamp))
