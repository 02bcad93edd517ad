"""Bringing ready clips into a study."""

import logging
from dataclasses import dataclass
from pathlib import Path

from trocar.errors import InputError
from trocar.formats.images import images_under
from trocar.formats.videos import SUFFIXES, videos_at, videos_under
from trocar.progress import track
from trocar.protocol.tasks import ItemType
from trocar.study.media import clearing
from trocar.study.media.imported_clips import add_imported_clip, is_known
from trocar.study.opening import StudyLike, use_study
from trocar.study.work import readiness
from trocar.video.clips import check_ready_clip
from trocar.workflows.clips import require_clip_task
from trocar.workflows.studies import item_types

MOST_NAMED = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportedClips:
    """`missing` is what the study still needs before it admits workers."""

    clips: int
    new_clips: int
    missing: list[str]


def import_clips(
    study: StudyLike, path: str | Path, *, procedure: str | None = None, approved: bool = False
) -> ImportedClips:
    """Add a video, or each in a folder, as one clip: silent, cropped, masked and encoded afresh.

    Each is a procedure of its own, unless `procedure` names the one that they are from. `approved`
    says that staff have watched them already, so they need no clearing. All are checked before any
    is added, and none is added twice.
    """
    files = videos_at(Path(path))
    with use_study(study) as opened:
        require_clip_task(opened.protocol)
        new = {file for file in files if not (file.is_file() and is_known(opened, file))}
        _check_all(sorted(new))
        added = {
            file: add_imported_clip(opened, file, procedure, cleared=approved) for file in files
        }
        for file, clip in added.items():
            if procedure and clip.procedure != procedure:
                log.warning("%s came in before, and stays in '%s'.", file, clip.procedure)
        clearing.rank(opened)
        return ImportedClips(
            clips=len(files),
            new_clips=len({added[file].id for file in new}),
            missing=readiness.missing(opened),
        )


def holds_clips(study: StudyLike, path: Path) -> bool:
    """Whether it is a video, or a folder of videos, and the study asks about clips."""
    if not (videos_under(path) if path.is_dir() else path.suffix.lower() in SUFFIXES):
        return False
    asked = item_types(study)
    if len(asked) > 1 and path.is_dir() and images_under(path):
        raise InputError(
            f"{path} has both images and videos. Import each from a folder of its own."
        )
    return ItemType.CLIP in asked


def _check_all(files: list[Path]) -> None:
    """Every file at fault is named at once, since checking a folder takes a while."""
    faults = []
    for file in track(files, "Checking clips"):
        try:
            check_ready_clip(file)
        except InputError as error:
            faults.append(error)
    if len(faults) == 1:
        raise InputError(f"Nothing was added. {faults[0].cause}", faults[0].remedy)
    if faults:
        causes = [fault.cause for fault in faults[:MOST_NAMED]]
        more = [f"And {len(faults) - MOST_NAMED} more."] if len(faults) > MOST_NAMED else []
        raise InputError(
            "\n  ".join(["Nothing was added, because of these files:", *causes, *more])
        )
