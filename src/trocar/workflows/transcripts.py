"""Bringing a surgeon's narration into a study, as instructions on a procedure's timeline."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from trocar.dataset import Cue, procedure_key
from trocar.errors import Action, InputError, Remedy
from trocar.formats.narration import spoken_words, whole_sentences
from trocar.formats.phase_tables import END_SLACK_S
from trocar.formats.subtitles import read_cues
from trocar.protocol import Protocol
from trocar.questions.text import check_sentence
from trocar.study.enums import EntryKind
from trocar.study.folder import Study
from trocar.study.media.sources import VideoFile, frames_from, list_sources
from trocar.study.media.timeline import Timeline, read_timeline
from trocar.study.media.timeline_edits import take_transcript
from trocar.study.opening import StudyLike, use_study
from trocar.study.results.passages import passages

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportedTranscript:
    """`frames` counts the study's frames that the `instructions` cover so far.

    `drafts` is true if the instructions wait for an expert to approve them.
    """

    procedure: str
    instructions: int
    frames: int
    drafts: bool


def import_transcript(
    study: StudyLike, path: str | Path, *, procedure: str | None = None, approved: bool = False
) -> ImportedTranscript:
    """Make what is said in a WebVTT or SRT file the instruction of the frames that it covers.

    The file's name says which `procedure` it is about, unless that is given. Frames that are
    sampled later get their sentences too. An earlier transcript of the procedure is replaced.
    The cues are drafts for an expert, unless `approved` says that one has read them already.
    """
    path = Path(path)
    cues = read_cues(path)
    with use_study(study) as opened:
        sources = _sources(opened, path, procedure)
        owner, duration_s = sources[0].procedure, sources[-1].start_s + sources[-1].duration_s
        if cues[-1].start_s > duration_s + END_SLACK_S:
            raise InputError(
                f"{path} has a cue at {cues[-1].start_s:g} s, but '{owner}' ends at "
                f"{duration_s:.1f} s. Is it the transcript of another video?"
            )
        with opened.db.reading() as session:
            timeline = read_timeline(session, sources[0].procedure_id, EntryKind.EXCLUDED)
        if not (spoken := as_instructions(cues, opened.protocol, timeline, path)):
            raise InputError(f"{path} has no cue that can be an instruction.")
        take_transcript(opened, sources[0].procedure_id, spoken, approved=approved)
        times_s = {frame.id: frame.time_s or 0 for frame in frames_from(opened, sources)}
        return ImportedTranscript(owner, len(spoken), len(passages(spoken, times_s)), not approved)


def _sources(study: Study, path: Path, procedure: str | None) -> list[VideoFile]:
    """`case-7.vtt` and `case-7.en.vtt` are about `case-7`."""
    known = {own[0].procedure: own for own in list_sources(study).values()}
    for name in [procedure] if procedure else [path.stem, Path(path.stem).stem]:
        for match in (
            name,
            *(other for other in known if procedure_key(other) == procedure_key(name)),
        ):
            if match in known:
                return known[match]
    if not known:
        raise InputError("The study has no video yet.", Remedy("Add it", Action.ADD_VIDEOS))
    raise InputError(
        f"The study has no video called '{procedure or path.stem}'. It has: {', '.join(known)}.",
        Remedy("Name one of these", argument="procedure"),
    )


def as_instructions(
    cues: list[Cue], protocol: Protocol, timeline: Timeline, path: Path
) -> list[Cue]:
    """Make whole sentences of the cues from the file `path`, without noises or speakers' names.

    A sentence that touches an excluded stretch, or starts after the video's end, is left out.
    """
    names = [name for each in protocol.classes for name in (each.id, each.name)]
    spoken = []
    for cue in whole_sentences(spoken_words(cues, [*protocol.phases, *names])):
        end_s = min(cue.end_s, timeline.duration_s)
        if cue.start_s >= end_s or timeline.touches_excluded(cue):
            continue
        try:
            spoken.append(replace(cue, end_s=end_s, text=check_sentence(cue.text)))
        except InputError as error:
            log.warning("%s: the cue at %g s is passed over. %s", path, cue.start_s, error)
    return spoken
