"""Turning the narration of a study's videos into drafts. This needs the extra `train`."""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from trocar.arguments import as_list
from trocar.dataset import Cue, procedure_key
from trocar.errors import Action, InputError, Remedy
from trocar.models.speech.utterances import find_utterances
from trocar.models.speech.whisper import Whisper
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.study.folder import Study
from trocar.study.media.sources import list_sources
from trocar.study.media.timeline_edits import take_drafts
from trocar.study.media.videos import ProcedureVideo
from trocar.study.opening import StudyLike, use_study
from trocar.video.sound import has_sound, read_sound
from trocar.workflows.transcripts import as_instructions
from trocar.workflows.videos import VideoPaths, read_named_videos, register, usual_jobs

MODEL = "openai/whisper-small"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Transcribed:
    """`drafts` wait for an expert. It took `seconds` for a video of `duration_s`."""

    procedure: str
    drafts: int
    duration_s: float
    seconds: float


def transcribe_narration(
    study: StudyLike,
    videos: VideoPaths = (),
    *,
    model: str = MODEL,
    language: str | None = None,
    terms: str | Sequence[str] = (),
) -> list[Transcribed]:
    """Have Whisper, on this machine, write what is said in each video onto its timeline as drafts.

    `videos` are files, folders or the names of procedures, and by default all that the study has.
    Whisper is prompted with `terms`, and with the protocol's classes and phases. It never hears an
    excluded stretch. Running again replaces the drafts that nobody has decided.
    """
    with use_study(study) as opened:
        chosen = _videos_of(opened, as_list(videos))
        if silent := [video.procedure for video in chosen if not has_sound(video.recording)]:
            cause = f"There is no sound in: {', '.join(silent)}."
            if len(silent) == len(chosen):
                raise InputError(cause)
            log.warning(cause)
        whisper = Whisper(model, [*as_list(terms), *terms_of(opened.protocol)], language)
        return [_transcribe(video, whisper) for video in chosen if video.procedure not in silent]


def terms_of(protocol: Protocol) -> list[str]:
    names = [*(each.name for each in protocol.classes), *protocol.phases]
    return [name.replace("_", " ") for name in names]


def _videos_of(study: Study, named: Sequence[str | Path]) -> list[ProcedureVideo]:
    known = {procedure_key(own[0].procedure): at for at, own in list_sources(study).items()}
    if not (named or known):
        raise InputError("The study has no video yet.", Remedy("Add it", Action.ADD_VIDEOS))
    names = [n for n in named if not Path(n).exists() and procedure_key(str(n)) in known]
    ids = [known[procedure_key(str(name))] for name in names] if named else [*known.values()]
    if files := [each for each in named if each not in names]:
        added = register(study, read_named_videos(study, files, None, usual_jobs()), rename=False)
        ids += [video.procedure_id for video in added.values()]
    return [ProcedureVideo.open(study, at) for at in dict.fromkeys(ids)]


def _transcribe(video: ProcedureVideo, whisper: Whisper) -> Transcribed:
    began_s, timeline = time.perf_counter(), video.timeline()
    heard: list[Cue] = []
    bar = iter(track(range(math.ceil(timeline.duration_s)), f"Listening to {video.procedure}"))
    counted_s = 0
    for start_s, end_s in timeline.shown_s:
        for utterance in find_utterances(read_sound(video.recording, start_s, end_s), start_s):
            heard += whisper.transcribe(utterance)
            counted_s += len([*islice(bar, max(int(utterance.end_s) - counted_s, 0))])
    deque(bar, maxlen=0)  # Run the progress bar to its end.
    timeline = video.timeline()  # Somebody may have excluded more meanwhile.
    spoken = as_instructions(heard, video.study.protocol, timeline, video.sources[0].path)
    drafts = take_drafts(video.study, video.procedure_id, spoken)
    seconds = round(time.perf_counter() - began_s, 1)
    return Transcribed(video.procedure, drafts, timeline.duration_s, seconds)
