"""Writing a file so that an interruption leaves the old one or the new one, never a part."""

import os
import uuid
from pathlib import Path

from trocar.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
