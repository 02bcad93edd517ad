"""A procedure's timeline as it stands: its phases, its excluded stretches, its instructions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from trocar.dataset import Cue, Stretch
from trocar.study.db.schema.items import Item, Procedure, Source
from trocar.study.db.schema.timeline import TimelineEntry
from trocar.study.enums import Approval, EntryKind
from trocar.study.folder import Study
from trocar.video.recording import SLACK_S


@dataclass(frozen=True)
class Entry:
    """One mark on a timeline. Its times count from the start of the procedure's first file."""

    kind: EntryKind
    start_s: float
    end_s: float | None = None
    text: str | None = None
    approval: Approval = field(default=Approval.APPROVED, compare=False)

    @staticmethod
    def of(row: TimelineEntry) -> "Entry":
        shift_s = row.source.start_s
        end_s = None if row.end_s is None else round(row.end_s + shift_s, 6)
        return Entry(row.kind, round(row.start_s + shift_s, 6), end_s, row.text, row.approval)


@dataclass(frozen=True)
class Timeline:
    """`entries` are in order of time. `marked` says that a person has set the phases."""

    entries: Sequence[Entry]
    duration_s: float
    marked: bool

    @property
    def stretches(self) -> list[Stretch]:
        """The phase table."""
        starts = [next(run) for _, run in groupby(self.of_kind(EntryKind.PHASE), lambda e: e.text)]
        ends_s = [*(start.start_s for start in starts[1:]), self.duration_s]
        pairs = zip(starts, ends_s, strict=False)
        return [Stretch(start.text, start.start_s, end_s) for start, end_s in pairs if start.text]

    @property
    def excluded_s(self) -> list[tuple[float, float]]:
        return [(entry.start_s, entry.end_s or 0) for entry in self.of_kind(EntryKind.EXCLUDED)]

    @property
    def shown_s(self) -> list[tuple[float, float]]:
        """The stretches between the excluded ones."""
        stretches, from_s = [], 0.0
        for start_s, end_s in [*self.excluded_s, (self.duration_s, self.duration_s)]:
            stretches += [(from_s, start_s)] * (from_s < start_s)
            from_s = max(from_s, end_s)
        return stretches

    @property
    def instructions(self) -> list[Cue]:
        """The instructions that count: those that are approved and touch no excluded stretch."""
        return [
            Cue(entry.start_s, entry.end_s or 0, entry.text or "")
            for entry in self.of_kind(EntryKind.INSTRUCTION)
            if entry.approval is Approval.APPROVED and not self.touches_excluded(entry)
        ]

    def touches_excluded(self, entry: Entry | Cue) -> bool:
        return self.excludes(entry.start_s, (entry.end_s or 0) - 2 * SLACK_S)

    def of_kind(self, kind: EntryKind) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind is kind]

    def phase_at(self, time_s: float) -> str | None:
        begun = [e.text for e in self.of_kind(EntryKind.PHASE) if e.start_s - SLACK_S <= time_s]
        return begun[-1] if begun else None

    def excludes(self, first_s: float, last_s: float) -> bool:
        """Whether any frame from `first_s` to `last_s` must never be shown."""
        return any(
            start_s - SLACK_S <= last_s and first_s < end_s - SLACK_S
            for start_s, end_s in self.excluded_s
        )


def read_timeline(session: Session, procedure_id: int, *kinds: EntryKind) -> Timeline:
    """A procedure's timeline. With `kinds`, it has only the entries of those kinds."""
    rows = stored_entries(session, procedure_id, *kinds)
    files = select(Source.start_s + Source.duration_s).filter_by(procedure_id=procedure_id)
    return Timeline(
        entries=sorted(map(Entry.of, rows), key=lambda entry: entry.start_s),
        duration_s=round(max(session.scalars(files), default=0), 6),
        marked=any(row.author_id for row in rows if row.kind is EntryKind.PHASE),
    )


def read_timelines(study: Study) -> dict[tuple[int, str], Timeline]:
    """The timeline of every procedure with a video, keyed by id and name, and sorted by name."""
    filmed = select(Procedure).where(Procedure.id.in_(select(Source.procedure_id)))
    with study.db.reading() as session:
        procedures = session.scalars(filmed.order_by(Procedure.name)).all()
        return {(each.id, each.name): read_timeline(session, each.id) for each in procedures}


def is_excluded(session: Session, frame: Item) -> bool:
    if frame.procedure_id is None or frame.time_s is None:
        return False
    timeline = read_timeline(session, frame.procedure_id, EntryKind.EXCLUDED)
    return timeline.excludes(frame.time_s, frame.time_s)


def stored_entries(
    session: Session, procedure_id: int, *kinds: EntryKind
) -> Sequence[TimelineEntry]:
    query = select(TimelineEntry).join(Source).where(Source.procedure_id == procedure_id)
    query = query.where(TimelineEntry.kind.in_(kinds or EntryKind)).order_by(TimelineEntry.id)
    return session.scalars(query.options(contains_eager(TimelineEntry.source))).all()
