"""Copying a study, also while it is being served."""

from datetime import UTC, datetime
from pathlib import Path

from trocar.study.backups import back_up
from trocar.study.opening import StudyLike, use_study


def backup(study: StudyLike, path: str | Path | None = None, *, with_uploads: bool = False) -> Path:
    """Write a whole study to a new folder: by default beside this one, named with the time.

    The copy holds its data in SQLite, wherever the study's is, so it opens on any machine. Videos
    and files that were uploaded in the browser are left out, unless it is made `with_uploads`.
    """
    with use_study(study) as opened:
        stamp = f"{datetime.now(UTC):%Y-%m-%d-%H%M%S}"
        back_up(
            opened,
            target := Path(path or f"{opened.folder}-backup-{stamp}").resolve(),
            with_uploads=with_uploads,
        )
    return target
