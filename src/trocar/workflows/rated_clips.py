"""What a study knows of the videos that tracks are from: their phases, and their clips' ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

from trocar.crowd.labels import DEFAULT
from trocar.dataset import Record, Stretch, procedure_key
from trocar.errors import Action, InputError, Remedy
from trocar.protocol.questions import ScaleQuestion
from trocar.study.folder import Study
from trocar.study.media.sources import list_sources
from trocar.study.media.timeline import read_timelines
from trocar.study.results.outgoing import outgoing
from trocar.workflows.export_answers import with_consensus
from trocar.workflows.prolific_sync import follow_prolific_if_possible


@dataclass(frozen=True)
class RatedClip:
    """`procedure` is a pseudonym.

    `ratings` are by question: the reference, or the finished consensus.
    """

    procedure: str
    start_s: float
    end_s: float
    ratings: dict[str, float]


@dataclass(frozen=True)
class Known:
    """A procedure's phases and rated clips, timed from the start of the tracked video."""

    stretches: list[Stretch]
    clips: list[RatedClip]


def known_procedures(study: Study, names: Sequence[str]) -> dict[str, Known]:
    """Each name is that of a procedure or of one of its video files."""
    timelines, protocol = read_timelines(study), study.protocol
    files = (each for own in list_sources(study).values() for each in own)
    places = {procedure_key(each.path.stem): (each.procedure_id, each.start_s) for each in files}
    places |= {procedure_key(name): (at, 0.0) for at, name in timelines}
    if unknown := [name for name in names if procedure_key(name) not in places]:
        listed = ", ".join(f"'{name}'" for name in unknown)
        raise InputError(
            f"The study has no video called {listed}.", Remedy("Add it", Action.ADD_VIDEOS)
        )
    follow_prolific_if_possible(study)
    scales = [each.id for each in protocol.questions if isinstance(each, ScaleQuestion)]
    clips = [record for record in outgoing(study).records if record.video and record.answers]
    clips = with_consensus(clips, protocol, DEFAULT, unfinished=False)
    stretches = {at: timeline.stretches for (at, _), timeline in timelines.items()}
    return {
        name: Known(
            [
                Stretch(each.phase, each.start_s - offset_s, each.end_s - offset_s)
                for each in stretches[at]
            ],
            [_rated(clip, offset_s, scales) for clip in clips if clip.procedure_id == at],
        )
        for name in names
        for at, offset_s in [places[procedure_key(name)]]
    }


def _rated(clip: Record, offset_s: float, scales: Sequence[str]) -> RatedClip:
    answers = {name: clip.answers[name] for name in scales if name in clip.answers}
    best = {
        name: own.consensus if own.reference is None else own.reference
        for name, own in answers.items()
    }
    start_s, ratings = (
        (clip.time_s or 0) - offset_s,
        {k: v for k, v in best.items() if v is not None},
    )
    return RatedClip(clip.procedure or "", start_s, start_s + (clip.duration_s or 0), ratings)
