"""Copying a study, also while it is being served.

The copy has a key of its own, so nothing in it opens the live study. It knows the live study's
links and cookies by their hashes, so those still work when it is restored.
"""

import os
import secrets
import shutil
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from itertools import count
from pathlib import Path

from sqlalchemy.orm import Session

from trocar.errors import Action, DamagedError, InputError, Remedy
from trocar.formats import scratch
from trocar.formats.files import PARTS, make_private
from trocar.formats.outputs import check_new_folder
from trocar.formats.reserved import PROLIFIC_TOKEN
from trocar.progress import track
from trocar.study.checks.files import check_files
from trocar.study.db.database import Database
from trocar.study.db.schema.base import Setting
from trocar.study.db.storage import SQLITE_FILE, TIE_FILE, snapshot
from trocar.study.folder import CARRIED_OVER, DOWNLOADS, PREVIEWS, UPLOADS, Study
from trocar.study.jobs import JOBS_FOLDER
from trocar.study.media.purging import purge
from trocar.study.media.uploads import UNFINISHED
from trocar.study.pay.accounts import hold_until_reconciled
from trocar.study.people import completion_codes, identities, links

_PASSED_OVER = (
    f"{SQLITE_FILE}*",
    TIE_FILE,
    PARTS,
    f"{scratch.PREFIX}*",
    PREVIEWS,
    JOBS_FOLDER,
    DOWNLOADS,
    PROLIFIC_TOKEN,
    UNFINISHED,
)


def back_up(study: Study, target: Path, *, with_uploads: bool = False) -> None:
    """Copy the study to a new folder.

    The copy always keeps its data in SQLite, so it opens on any machine. Only a complete copy gets
    the name `target`. One that lacks a file is kept under another name, since it may hold the last
    copy of the answers.
    """
    check_new_folder(target)
    if target.is_relative_to(study.folder):
        raise InputError("A backup can't lie inside the study that it copies.")
    if not study.read_only:
        purge(study)
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch.scratch_folder(target.parent) as holder:
        make_private(draft := holder / "study")
        # An image is on disk before its row is, so copying in this order misses none.
        snapshot(study.db, draft / SQLITE_FILE, partial(_give_own_key, study))
        _copy_files(study.folder, draft, with_uploads)
        with Study(draft, db=Database(draft / SQLITE_FILE)) as copy:
            if study.read_only:
                purge(copy)
            lacking = check_files(copy)
        draft.rename(kept := _incomplete(target) if lacking else target)
    if lacking:
        raise DamagedError(
            f"The backup is not whole. {' '.join(problem.text for problem in lacking)} "
            f"All the rest is in {kept}.",
            Remedy("Before you back up again, repair the study", Action.REPAIR_STUDY),
        )


def _copy_files(folder: Path, draft: Path, with_uploads: bool) -> None:
    """Copy the files without their permissions, so that the backup is never read-only."""
    files = []
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        folders[:] = [
            name for name in folders if _is_wanted(name) and (with_uploads or name != UPLOADS)
        ]
        files += [Path(parent, name) for name in filter(_is_wanted, names)]
    for file in track(files, "Copying the files"):
        (copy := draft / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # The check of the copy tells whether it is missed.
            shutil.copyfile(file, copy)


def _is_wanted(name: str) -> bool:
    return not any(fnmatch(name, pattern) for pattern in _PASSED_OVER)


def _fail(error: OSError) -> None:
    raise error


def _incomplete(target: Path) -> Path:
    names = (target.with_name(f"{target.name}-incomplete-{number}") for number in count(1))
    return next(name for name in names if not name.exists())


def _give_own_key(study: Study, copy: Session) -> None:
    carried = {
        **study.carried_over,
        **links.verifiers(study, copy),
        **identities.verifiers(study, copy),
        **completion_codes.every_digest(study, copy),
        "tag": study.tag,
    }
    copy.merge(Setting(name=CARRIED_OVER, value=carried))
    copy.merge(Setting(name="key", value=secrets.token_hex(32)))
    hold_until_reconciled(copy)
