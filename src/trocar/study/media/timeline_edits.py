"""Changing a timeline, and bringing the frames that the study has into line with it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from trocar.dataset import Cue, Stretch
from trocar.errors import InputError, NotAllowedError
from trocar.protocol import Protocol
from trocar.questions.text import check_sentence
from trocar.study.db.schema.items import Item, Source
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.timeline import TimelineEntry
from trocar.study.db.session import StudySession
from trocar.study.enums import Approval, Clearance, EntryKind, Role
from trocar.study.folder import Study
from trocar.study.media import purging
from trocar.study.media.timeline import Entry, read_timeline, stored_entries
from trocar.study.results import splits
from trocar.study.work import quotas
from trocar.video.recording import SLACK_S


def edit(
    study: Study, author_id: int, procedure_id: int, add: Sequence[Entry], remove: Sequence[Entry]
) -> None:
    """Add and remove entries in one transaction. Repeating the edit changes nothing more.

    Entries that neither list names stay, so two people can work on one timeline. A student's
    instruction is a draft, and they can't remove one that is approved.
    """
    with study.db.writing() as session:
        is_student = session.get_one(Person, author_id).role is Role.STUDENT
        duration_s = read_timeline(session, procedure_id, EntryKind.PHASE).duration_s
        added = dict.fromkeys(_checked(entry, session.protocol, duration_s) for entry in add)
        kinds = {entry.kind for entry in (*added, *remove)}
        replaced = {entry.start_s for entry in added if entry.kind is EntryKind.PHASE}
        for row in stored_entries(session, procedure_id):
            entry, is_phase = Entry.of(row), row.kind is EntryKind.PHASE
            if (
                is_student
                and row.kind is EntryKind.INSTRUCTION
                and row.approval is Approval.APPROVED
            ):
                if entry in remove:
                    raise NotAllowedError("Only an expert can change an approved instruction.")
                added.pop(entry, None)
            elif entry in remove or entry in added or (is_phase and entry.start_s in replaced):
                session.delete(row)
            elif is_phase and EntryKind.PHASE in kinds:
                row.author_id = row.author_id or author_id  # A file's phases are now theirs.
        _store(session, procedure_id, added, author_id, approved=not is_student)
        if EntryKind.PHASE in kinds:
            _follow_phases(session, procedure_id)
        if EntryKind.EXCLUDED in kinds:
            _follow_exclusions(session, procedure_id)
            purging.hide_moments(study, session, procedure_id)
    if any(entry.kind is EntryKind.EXCLUDED for entry in added):
        study.forget_report()


def take_phases(study: Study, procedure_id: int, stretches: Sequence[Stretch]) -> None:
    """Put a phase file on the timeline, in place of an earlier file's."""
    with study.db.writing() as session:
        before = read_timeline(session, procedure_id, EntryKind.PHASE)
        if before.marked:
            return
        starts: dict[float, str | None] = {round(each.end_s, 6): None for each in stretches}
        starts |= {round(each.start_s, 6): each.phase for each in stretches}
        entries = [Entry(EntryKind.PHASE, at_s, None, phase) for at_s, phase in starts.items()]
        within = [entry for entry in entries if entry.start_s < before.duration_s]
        for row in stored_entries(session, procedure_id, EntryKind.PHASE):
            session.delete(row)
        _store(session, procedure_id, within, author_id=None, approved=True)
        _follow_phases(session, procedure_id)


def take_transcript(
    study: Study, procedure_id: int, cues: Iterable[Cue], *, approved: bool
) -> None:
    """Make each cue an instruction, in place of an earlier transcript's. Typed ones stay.

    So does what an expert has decided about a cue that comes again as it was.
    """
    entries = dict.fromkeys(
        Entry(EntryKind.INSTRUCTION, round(cue.start_s, 6), round(cue.end_s, 6), cue.text)
        for cue in cues
    )
    with study.db.writing() as session:
        decided = set()
        for row in stored_entries(session, procedure_id, EntryKind.INSTRUCTION):
            entry = Entry.of(row)
            if row.approval is not Approval.DRAFT and (row.author_id or entry in entries):
                decided.add((entry.start_s, entry.end_s))
            elif row.author_id is None:
                session.delete(row)
        fresh = [entry for entry in entries if (entry.start_s, entry.end_s) not in decided]
        _store(session, procedure_id, fresh, author_id=None, approved=approved)


def take_drafts(study: Study, procedure_id: int, cues: Iterable[Cue]) -> int:
    """Replace the undecided drafts of a transcript with these cues, and return how many are new.

    Whatever a person has typed or decided stays, and a cue that lies mostly within it is dropped.
    """
    with study.db.writing() as session:
        kept = []
        for row in stored_entries(session, procedure_id, EntryKind.INSTRUCTION):
            if row.author_id or row.approval is not Approval.DRAFT:
                kept.append(Entry.of(row))
            else:
                session.delete(row)
        fresh = [
            Entry(EntryKind.INSTRUCTION, round(cue.start_s, 6), round(cue.end_s, 6), cue.text)
            for cue in cues
            if not any(e.start_s <= (cue.start_s + cue.end_s) / 2 < (e.end_s or 0) for e in kept)
        ]
        _store(session, procedure_id, fresh, author_id=None, approved=False)
        return len(fresh)


def _checked(entry: Entry, protocol: Protocol, duration_s: float) -> Entry:
    if not 0 <= (start_s := round(entry.start_s, 6)) < duration_s:
        raise InputError(f"The video runs from 0 to {duration_s:g} s, and has no {start_s:g} s.")
    if entry.kind is EntryKind.PHASE:
        if entry.text is not None and entry.text not in protocol.phases:
            raise InputError(f"study.toml has no phase {entry.text!r}.")
        return Entry(EntryKind.PHASE, start_s, None, entry.text)
    if (end_s := round(min(entry.end_s or 0, duration_s), 6)) <= start_s:
        raise InputError("A stretch must end after it starts.")
    text = check_sentence(entry.text or "") if entry.kind is EntryKind.INSTRUCTION else None
    return replace(entry, start_s=start_s, end_s=end_s, text=text)


def _store(
    session: Session,
    procedure_id: int,
    entries: Iterable[Entry],
    author_id: int | None,
    *,
    approved: bool,
) -> None:
    latest_first = select(Source).filter_by(procedure_id=procedure_id)
    sources = session.scalars(latest_first.order_by(Source.start_s.desc())).all()
    for entry in entries:
        is_draft = entry.kind is EntryKind.INSTRUCTION and not approved
        if entry.kind is EntryKind.INSTRUCTION and approved:
            splits.give_part(session, sources[0].procedure)
        source = next(each for each in sources if each.start_s - SLACK_S <= entry.start_s)
        session.add(
            TimelineEntry(
                source=source,
                kind=entry.kind,
                start_s=entry.start_s - source.start_s,
                end_s=None if entry.end_s is None else entry.end_s - source.start_s,
                text=entry.text,
                author_id=author_id,
                approval=Approval.DRAFT if is_draft else Approval.APPROVED,
            )
        )


def _follow_phases(session: Session, procedure_id: int) -> None:
    """Give each frame the phase that the timeline has at its time."""
    starts = read_timeline(session, procedure_id, EntryKind.PHASE).entries
    bounds_s = pairwise([-math.inf, *(start.start_s - SLACK_S for start in starts), math.inf])
    own = update(Item).where(Item.procedure_id == procedure_id)
    for phase, (from_s, to_s) in zip([None, *(s.text for s in starts)], bounds_s, strict=True):
        session.execute(own.where(Item.time_s >= from_s, Item.time_s < to_s).values(phase=phase))


def _follow_exclusions(session: StudySession, procedure_id: int) -> None:
    timeline = read_timeline(session, procedure_id, EntryKind.EXCLUDED)
    timed = select(Item).where(Item.procedure_id == procedure_id, Item.time_s.is_not(None))
    for frame in session.scalars(timed).all():
        time_s, before = frame.time_s or 0, frame.clearance
        if timeline.excludes(time_s, time_s):
            frame.clearance = before if before is Clearance.REFUSED else Clearance.EXCLUDED
        elif before is Clearance.EXCLUDED:
            frame.clearance = Clearance.PENDING
        if frame.clearance is not before:
            quotas.review(session, frame)
