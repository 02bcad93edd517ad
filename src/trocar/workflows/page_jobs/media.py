"""Jobs that bring videos, frames and labels into the study. Paths are those of `uploads.Files`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trocar.confinement import confined_to
from trocar.formats.scratch import scratch_folder
from trocar.formats.table import write_table
from trocar.formats.videos import find_procedures
from trocar.protocol.tasks import ItemType
from trocar.report.wording import counted
from trocar.study.folder import Study
from trocar.study.media import uploads
from trocar.study.media.frames import count_frames
from trocar.study.notes import Note, write_note
from trocar.study.protocol import editing
from trocar.workflows.clip_import import import_clips
from trocar.workflows.clips import sample_clips
from trocar.workflows.importing import import_frames
from trocar.workflows.sampling import sample_frames
from trocar.workflows.studies import protocol_for
from trocar.workflows.transcripts import import_transcript
from trocar.workflows.videos import add_videos

log = logging.getLogger(__name__)


def unpack(study: Study, archive: str) -> None:
    log.info("The archive is unpacked, as '%s'.", uploads.unpack(study, Path(archive)).name)


def videos(study: Study, files: Sequence[str], meaning: str) -> None:
    """Add video files. `meaning` says what they are.

    With "operations" each is one, and files that seem to continue one another are refused. With
    "separate" each is one even so. "parts" are the files of one operation, and "clips" are clips.
    """
    if meaning == "clips":
        new = sum(import_clips(study, file).new_clips for file in files)
        log.info("Added %s.", counted(new, "clip"))
        return
    paths = [Path(file) for file in files]
    # `find_procedures` refuses two files of one name, which a manifest would join as one operation.
    procedures = {paths[0].stem: paths} if meaning == "parts" else find_procedures(paths)
    rows = [(file, name, at) for name, own in procedures.items() for at, file in enumerate(own)]
    with scratch_folder() as folder:
        write_table(
            manifest := folder / "operations.csv",
            pd.DataFrame(rows, columns=["file", "procedure", "order"]),
        )
        added = add_videos(study, files, manifest=None if meaning == "operations" else manifest)
    log.info("Added %s.", counted(len(added), "operation"))


def sample(
    study: Study,
    per_phase: int | None,
    clips_per_phase: int | None,
    clip_seconds: float | None,
    **phases: Any,
) -> None:
    before, asked = count_frames(study), study.protocol.item_types
    if ItemType.CLIP in asked:
        sample_clips(study, clips_per_phase=clips_per_phase, clip_seconds=clip_seconds, **phases)
    if ItemType.FRAME in asked:
        sample_frames(study, per_phase=per_phase, **phases)
    log.info(
        "The study has %s, of which %d are new.",
        counted(now := count_frames(study), "item"),
        now - before,
    )


def labels(study: Study, file: str, allowed: Sequence[str], **options: Any) -> None:
    with confined_to([study.folder, *map(Path, allowed)]):
        done = import_frames(study, file, **options)
    log.info(
        "Read %s (%d new), %s, %s and %s.",
        *(counted(done.images, "image"), done.new_frames, counted(done.references, "reference")),
        *(counted(done.annotations, "annotation"), counted(done.proposals, "proposal")),
    )
    for heading, counts in (("Left out", done.left_out), ("Changed", done.changed)):
        for what, count in counts.items():
            log.info("%s. %s: %d.", heading, what, count)


def classes(study: Study, file: str, allowed: Sequence[str]) -> None:
    with confined_to([study.folder, *map(Path, allowed)]):
        text = protocol_for(Path(file), None)
    editing.replace(study, text, {})
    write_note(study, Note.DESIGN_CHOSEN)
    log.info("The study now marks: %s.", ", ".join(each.name for each in study.protocol.classes))


def transcript(study: Study, file: str, procedure: str | None) -> None:
    done = import_transcript(study, file, procedure=procedure)
    log.info(
        "'%s' has %s, for an expert to approve.",
        done.procedure,
        counted(done.instructions, "draft"),
    )
