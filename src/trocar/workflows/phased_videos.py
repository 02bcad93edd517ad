"""The procedures that frames or clips are drawn from, each with its phases."""

import logging
from pathlib import Path

from trocar.errors import InputError, Remedy
from trocar.formats.phases import read_phases
from trocar.formats.videos import no_videos_named
from trocar.study.folder import Study
from trocar.study.media.sources import list_sources, source_file
from trocar.study.media.timeline_edits import take_phases
from trocar.study.media.videos import ProcedureVideo
from trocar.workflows.videos import (
    OpenedVideo,
    VideoPaths,
    read_named_videos,
    read_videos,
    register,
)

log = logging.getLogger(__name__)


def phased_videos(
    study: Study,
    videos: VideoPaths,
    manifest: str | Path | None,
    phases: str | Path | None,
    phase_fps: float | None,
    jobs: int,
) -> list[ProcedureVideo]:
    """Add the named videos to the study and give those, or give all of its own if none is named."""
    if phase_fps is not None and not phases:
        raise InputError(
            "A rate is given, but no phase file.", Remedy("Name it", argument="phases")
        )
    if videos or manifest:
        readings = read_named_videos(study, videos, manifest, jobs)
    else:
        readings = read_videos(study, _known_files(study), jobs)
    return _register(study, readings, phases, phase_fps, rename=bool(manifest))


def _register(
    study: Study,
    readings: dict[str, OpenedVideo],
    phases: str | Path | None,
    phase_fps: float | None,
    *,
    rename: bool,
) -> list[ProcedureVideo]:
    """Check the phases before anything is stored."""
    edges_s = {name: reading.recording.edges_s for name, reading in readings.items()}
    from_file = read_phases(Path(phases), study.protocol, edges_s, phase_fps) if phases else {}
    known = register(study, readings, rename)
    for name, each in known.items():
        if (timeline := each.timeline()).marked:
            each.stretches = timeline.stretches
            if from_file.get(name, each.stretches) != each.stretches:
                log.warning("%s: the phases on its timeline are used, and not the file's.", name)
        elif name in from_file:
            each.stretches = from_file[name]
            take_phases(study, each.procedure_id, from_file[name])
        else:
            each.stretches = timeline.stretches or None
    return list(known.values())


def _known_files(study: Study) -> dict[str, list[Path]]:
    if not (known := list_sources(study)):
        raise no_videos_named()
    return {own[0].procedure: [source_file(each) for each in own] for own in known.values()}
