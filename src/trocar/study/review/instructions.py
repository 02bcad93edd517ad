"""The queue of instructions on timelines that came from a transcript or a student."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from trocar.errors import NotFoundError, StaleError
from trocar.questions.text import check_sentence
from trocar.study.db.schema.items import Item, Source
from trocar.study.db.schema.timeline import TimelineEntry
from trocar.study.enums import Approval, EntryKind
from trocar.study.folder import Study
from trocar.study.media.frames import WHOLE, Frame, frame_of
from trocar.study.media.timeline import Entry, read_timeline
from trocar.study.media.videos import ProcedureVideo
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.results import splits
from trocar.study.review.versions import version_of
from trocar.video.recording import SLACK_S
from trocar.video.sound import as_wav, has_sound, read_sound

LONGEST_SOUND_S = 120


@dataclass(frozen=True)
class Spoken:
    """An instruction under review. `frame` is one in its stretch, if the study has any."""

    id: int
    procedure_id: int
    procedure: str
    entry: Entry
    frame: Frame | None
    version: str


def waiting(study: Study) -> list[int]:
    """The ids of the drafts, without those that touch an excluded stretch."""
    drafts = select(TimelineEntry).filter_by(approval=Approval.DRAFT).order_by(TimelineEntry.id)
    with study.db.reading() as session:
        rows = session.scalars(drafts.options(joinedload(TimelineEntry.source))).all()
        owners = {row.source.procedure_id for row in rows}
        timelines = {at: read_timeline(session, at, EntryKind.EXCLUDED) for at in owners}
        return [
            row.id
            for row in rows
            if not timelines[row.source.procedure_id].touches_excluded(Entry.of(row))
        ]


def rejected_of(study: Study, student_id: int) -> dict[int, str]:
    """By id, the procedures on whose timelines an instruction by this student was rejected."""
    own = select(TimelineEntry).filter_by(author_id=student_id, approval=Approval.REJECTED)
    with study.db.reading() as session:
        return {row.source.procedure_id: row.source.procedure.name for row in session.scalars(own)}


def get_instruction(study: Study, entry_id: int) -> Spoken:
    with study.db.reading() as session:
        row = _find(session, entry_id)
        entry, procedure = Entry.of(row), row.source.procedure
        covered = WHOLE.where(
            Item.procedure_id == procedure.id,
            Item.time_s.between(entry.start_s - SLACK_S, (entry.end_s or 0) - SLACK_S),
            shown_to(Audience.QUEUES, session.protocol),
        )
        item = session.scalars(covered.order_by(Item.time_s).limit(1)).first()
        frame = frame_of(study, session, item) if item else None
        return Spoken(row.id, procedure.id, procedure.name, entry, frame, _version(row))


def sound_of(study: Study, entry_id: int) -> bytes:
    """The sound of an instruction's stretch as WAV, up to LONGEST_SOUND_S, from the lab's file."""
    with study.db.reading() as session:
        row = _find(session, entry_id)
        entry, procedure_id = Entry.of(row), row.source.procedure_id
        if read_timeline(session, procedure_id, EntryKind.EXCLUDED).touches_excluded(entry):
            raise NotFoundError("That stretch is excluded.")
    recording = ProcedureVideo.open(study, procedure_id).recording
    if not has_sound(recording):
        raise NotFoundError("The video has no sound.")
    end_s = min(entry.end_s or 0, entry.start_s + LONGEST_SOUND_S)
    return as_wav(read_sound(recording, entry.start_s, end_s))


def decide(study: Study, expert_id: int, entry_id: int, text: str | None, seen: str) -> None:
    """Approve an instruction in these words, or reject it with None. This can be changed later."""
    with study.db.writing() as session:
        row = _find(session, entry_id)
        words = row.text if text is None else check_sentence(text)
        approval = Approval.REJECTED if text is None else Approval.APPROVED
        if seen != _version(row) and (row.text, row.approval) != (words, approval):
            raise StaleError("This instruction")
        if words != row.text:
            row.text, row.author_id = words, expert_id
        row.approval = approval
        if approval is Approval.APPROVED:
            splits.give_part(session, row.source.procedure)


def _find(session: Session, entry_id: int) -> TimelineEntry:
    whole = joinedload(TimelineEntry.source).joinedload(Source.procedure)
    row = session.get(TimelineEntry, entry_id, options=[whole])
    if row is None or row.kind is not EntryKind.INSTRUCTION:
        raise NotFoundError("That instruction is no longer on its timeline.")
    return row


def _version(row: TimelineEntry) -> str:
    return version_of(row.source_id, row.start_s, row.text, row.approval)
