"""Opening a study as a command does, which puts an edited `study.toml` in force first."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from trocar.errors import InputError, TrocarError
from trocar.formats.files import write_atomically
from trocar.presets import preset_files
from trocar.study.db.storage import SQLITE_FILE, TIE_FILE
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.protocol.applying import apply_protocol_file
from trocar.study.protocol.stamp import STAMP_FILE

StudyLike = str | Path | Study
"""A folder, or a study that a server or a job has open."""

log = logging.getLogger(__name__)


def create_study(folder: Path, preset: str, seed: int | None = None) -> Study:
    return create_study_of(folder, preset_files(preset), seed)


def create_study_of(folder: Path, files: Mapping[Path, bytes], seed: int | None = None) -> Study:
    """Make a study from `files`, which are its protocol and the pictures that it names."""
    taken = {path.parts[0] for path in files} | {STAMP_FILE, TIE_FILE}
    taken |= {f"{SQLITE_FILE}{suffix}" for suffix in ("", "-wal", "-shm", "-journal")}
    if clash := sorted(name for name in taken if (folder / name).exists()):
        first = PROTOCOL_FILE if PROTOCOL_FILE in clash else clash[0]
        raise InputError(f"{folder} already has {first}. Choose another folder.")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        for path, content in files.items():
            write_atomically(folder / path, content)
        return open_study(folder, seed)
    except BaseException:
        if not (folder / TIE_FILE).exists():  # Else PostgreSQL has the study, and it stands.
            _take_back(folder, taken, made)
        raise


def _take_back(folder: Path, names: set[str], made: list[Path]) -> None:
    """Remove a study that could not be made whole, so that making it can be tried again."""
    for path in (folder / name for name in names):
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()
    with suppress(OSError):
        for path in made:
            path.rmdir()


def open_study(folder: Path, seed: int | None = None) -> Study:
    study = Study(folder, seed)
    try:
        applied = apply_protocol_file(study)
    except BaseException:
        study.close()
        raise
    if applied.changes:
        keys = ", ".join(change.key for change in applied.changes)
        log.info(
            "%s is in force, as version %d. Changed: %s.", PROTOCOL_FILE, applied.version, keys
        )
    for notice in applied.notices:
        log.warning(TrocarError(notice.text, notice.remedy))
    return study


@contextmanager
def use_study(study: StudyLike) -> Iterator[Study]:
    """Open a folder for the block. One that is open already is used as it stands."""
    with nullcontext(study) if isinstance(study, Study) else open_study(Path(study)) as opened:
        yield opened
