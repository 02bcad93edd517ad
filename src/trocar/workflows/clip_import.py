"""Bringing ready clips into a study."""

import logging
from dataclasses import dataclass
from pathlib import Path

from trocar.errors import Action, InputError, Remedy
from trocar.formats.videos import _videos_at as videos_at
from trocar.progress import track
from trocar.protocol.tasks import ItemType
from trocar.study.media import clearing
from trocar.study.media.imported_clips import add_imported_clip, is_known
from trocar.study.opening import StudyLike, use_study
from trocar.study.work import readiness
from trocar.video.clips import check_ready_clip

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
        if ItemType.CLIP not in opened.protocol.item_types:
            raise InputError(
                'study.toml asks nothing about clips: no task has item_type = "clip".',
                Remedy(
                    "Add such a task. Or, to draw frames from a video, add it", Action.ADD_VIDEOS
                ),
            )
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
