"""Text files, however they were saved."""

import math
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import charset_normalizer

from trocar.confinement import require_allowed
from trocar.errors import InputError

MAX_FILE_MB = 1024
UNICODE = ("utf_8", "utf_16")
"""For the formats whose specifications allow no code page."""
ENCODINGS = (*UNICODE, "cp1252", "cp1251")


def check_file(path: Path, max_mb: int = MAX_FILE_MB) -> None:
    """Refuse a path that is no file, or is too large, before any of it is read."""
    require_allowed(path)
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > max_mb * 2**20:
        raise InputError(f"{path} is larger than the limit of {max_mb} MB for such a file.")


def read_text(path: Path, max_mb: int = MAX_FILE_MB, encodings: Sequence[str] = ENCODINGS) -> str:
    """Read a file in one of `encodings`. A file that is valid UTF-8 is read as UTF-8."""
    check_file(path, max_mb)
    # Ids and symbols look like noise to the library, so none is a reason to reject a reading.
    readings = charset_normalizer.from_path(
        path, cp_isolation=[*encodings], threshold=math.inf, preemptive_behaviour=False
    )
    # `best()` can rank a code page above valid UTF-8. A tie here keeps the library's order.
    text = max(readings, key=attrgetter("multi_byte_usage"), default=None)
    if text is None:
        raise InputError(f"{path} is not text that Trocar can read. Save it as UTF-8.")
    return str(text)
