"""Text files, however they were saved."""

from pathlib import Path

import charset_normalizer

from trocar.errors import InputError

MAX_FILE_MB = 1024
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Best first: what is valid UTF-8 is UTF-8, however unusual its characters."""


def check_file(path: Path, max_mb: int = MAX_FILE_MB) -> None:
    """Refuse a path that is no file, or is too large, before any of it is read."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > max_mb * 2**20:
        raise InputError(f"{path} is larger than the limit of {max_mb} MB for such a file.")


def read_text(path: Path, max_mb: int = MAX_FILE_MB) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark."""
    check_file(path, max_mb)
    readings = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=10)
    if not readings:
        raise InputError(f"{path} is not text that Trocar can read. Save it as UTF-8.")
    return str(min(readings, key=lambda reading: ENCODINGS.index(reading.encoding)))
