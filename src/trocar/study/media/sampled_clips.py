"""Clips of a procedure's video: adding them, and cutting them again."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from trocar.errors import Action, NotAllowedError, Remedy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.base import Setting
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance, EntryKind
from trocar.study.folder import Study
from trocar.study.media import clips, visibility
from trocar.study.media.frames import WHOLE, Frame, frame_of
from trocar.study.media.pictures import release
from trocar.study.media.sources import VideoFile
from trocar.study.media.timeline import read_timeline
from trocar.study.media.videos import ProcedureVideo
from trocar.study.media.visibility import cut_of
from trocar.video.clips import Cut
from trocar.video.recording import SLACK_S

_SAMPLED = WHOLE.where(Item.type == ItemType.CLIP, Item.source_id.is_not(None))
_LAST_DRAW = "clip_draw"


@dataclass(frozen=True)
class ClipDraw:
    """How to sample clips: `per_phase` clips that last `seconds`, or each `whole` phase."""

    per_phase: int = 3
    seconds: float = 30
    whole: bool = False


def settle_draw(
    study: Study, per_phase: int | None, seconds: float | None, *, whole: bool
) -> ClipDraw:
    """Choose and remember the settings. One that is not given keeps its last value."""
    with study.db.writing() as session:
        stored = session.get(Setting, _LAST_DRAW)
        last = ClipDraw(**stored.value) if stored else ClipDraw()
        whole = whole or (last.whole and per_phase is None and seconds is None)
        draw = ClipDraw(per_phase or last.per_phase, seconds or last.seconds, whole)
        session.merge(Setting(name=_LAST_DRAW, value=asdict(draw)))
        return draw


def add_clip(video: ProcedureVideo, cut: Cut) -> Frame:
    """Cut a clip and add it to the study. Adding it again adds nothing."""
    with video.study.db.reading() as session:
        _refuse_hidden(session, video.procedure_id, cut)
        if known := _known(session, video.procedure_id, cut):
            return frame_of(video.study, session, known)
    with (
        clips.encoding(video.study, video.recording, cut, _called(video, cut)) as encoded,
        video.study.db.writing() as session,
    ):
        item = _found_or_added(session, video, cut)
        _store(session, video, item, encoded)
        return frame_of(video.study, session, item)


def mark_clip(video: ProcedureVideo, cut: Cut) -> Frame:
    """Add a clip without its files, which is quick. It is withheld until `cut_again` is run."""
    with video.study.db.writing() as session:
        return frame_of(video.study, session, _found_or_added(session, video, cut))


def cut_again(video: ProcedureVideo, clip: Frame) -> None:
    """Make the files of a withheld or lost clip. Its answers stay."""
    cut = cut_of(clip)
    with (
        clips.encoding(video.study, video.recording, cut, _called(video, cut)) as encoded,
        video.study.db.writing() as session,
    ):
        if item := _known(session, video.procedure_id, cut):  # It may have been taken back.
            _store(session, video, item, encoded)


def cut_missing(video: ProcedureVideo) -> None:
    """Make the files of all this video's withheld and lost clips."""
    waiting = uncut_clips(video.study).get(video.procedure_id, [])
    for clip in (*waiting, *lost_clips(video.study, video.procedure_id)):
        if clip.source_id is not None:
            cut_again(video, clip)


def clips_of(study: Study, procedure_id: int) -> list[Frame]:
    with study.db.reading() as session:
        own = _SAMPLED.where(Item.procedure_id == procedure_id).order_by(Item.time_s, Item.id)
        return [frame_of(study, session, item) for item in session.scalars(own)]


def uncut_clips(study: Study) -> dict[int, list[Frame]]:
    """By procedure, the clips that wait to be cut. Those that show a hidden moment are left out."""
    withheld = _SAMPLED.where(Item.withheld, Item.clearance != Clearance.EXCLUDED)
    waiting: dict[int, list[Frame]] = {}
    with study.db.reading() as session:
        for item in session.scalars(withheld).all():
            if item.procedure_id and not visibility.is_hidden(session, item):
                waiting.setdefault(item.procedure_id, []).append(frame_of(study, session, item))
    return waiting


def lost_clips(study: Study, procedure_id: int | None = None) -> list[Frame]:
    """The clips whose video or poster is missing or damaged, including imported ones."""
    shown = WHOLE.where(Item.type == ItemType.CLIP, ~Item.withheld)
    if procedure_id is not None:
        shown = shown.where(Item.procedure_id == procedure_id)
    with study.db.reading() as session:
        listed = [(item, frame_of(study, session, item)) for item in session.scalars(shown).all()]
    return [clip for item, clip in listed if not clips.is_whole(study, item)]


def hidden_s(video: ProcedureVideo) -> Sequence[tuple[float, float]]:
    with video.study.db.reading() as session:
        return visibility.hidden_s(session, video.procedure_id)


def _found_or_added(session: StudySession, video: ProcedureVideo, cut: Cut) -> Item:
    _refuse_hidden(session, video.procedure_id, cut)
    return _known(session, video.procedure_id, cut) or clips.new_clip(
        session,
        cut,
        procedure_id=video.procedure_id,
        source_id=_first_file(video, cut).id,
        time_s=cut.start_s,
        phase=read_timeline(session, video.procedure_id, EntryKind.PHASE).phase_at(cut.start_s),
    )


def _known(session: StudySession, procedure_id: int, cut: Cut) -> Item | None:
    alike = _SAMPLED.where(
        Item.procedure_id == procedure_id,
        Item.time_s.between(cut.start_s - SLACK_S, cut.start_s + SLACK_S),
        Item.duration_s == cut.duration_s,
    )
    return session.scalar(alike)


def _store(
    session: StudySession, video: ProcedureVideo, item: Item, encoded: clips.EncodedClip
) -> None:
    """Store a clip's files, unless it has been hidden or another process has stored them.

    A replacement for a lost file shows what staff have cleared, so it needs no new clearing.
    """
    privacy, was_lost = video.recording.privacy, not item.withheld
    if visibility.is_hidden(session, item) or (was_lost and clips.is_whole(video.study, item)):
        return
    if privacy.key == visibility.privacy_for(session, item).key:
        clips.store_files(video.study, session, item, encoded, privacy)
        release(session, item, ask_again=not was_lost)


def _refuse_hidden(session: StudySession, procedure_id: int, cut: Cut) -> None:
    if cut.shows_any(read_timeline(session, procedure_id, EntryKind.EXCLUDED).excluded_s):
        raise NotAllowedError("The clip would reach into a stretch that is never shown.")
    if cut.shows_any(visibility.hidden_s(session, procedure_id)):
        raise NotAllowedError(
            "The clip would show a frame or a clip that has been refused. The whole of a refused "
            "clip stays hidden until you mark the part that must never be shown.",
            Remedy("If it may be shown after all, clear it under Refused", Action.CLEAR_FRAMES),
        )


def _first_file(video: ProcedureVideo, cut: Cut) -> VideoFile:
    return video.sources[video.recording.locate(video.recording.index_at(cut.moment_s(0)))[0]]


def _called(video: ProcedureVideo, cut: Cut) -> str:
    return f"{video.procedure} from {cut.start_s:.0f} s"
