"""A study's results as plain records. They leave the study only through `outgoing`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from trocar.dataset import Answers, Record
from trocar.protocol.questions import MARKS
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import Item
from trocar.study.enums import EntryKind
from trocar.study.folder import Study
from trocar.study.media.frames import WHOLE, Frame, frame_of
from trocar.study.media.timeline import read_timeline
from trocar.study.media.visibility import BARRED, Audience, may_show
from trocar.study.results.item_answers import read_item_answers
from trocar.study.results.passages import Passage, passages
from trocar.study.results.splits import first_namesakes

UNTIL_CUT = "until they are cut with the crop and privacy masks in force"
UNTIL_CLEARED = "until they are cleared"


def read_records(study: Study) -> list[Record]:
    """Every item that is not barred, with the answers that count."""
    with study.db.reading() as session:
        items = session.scalars(WHOLE.where(Item.clearance.not_in(BARRED)).order_by(Item.id)).all()
        frames = {item.id: frame_of(study, session, item) for item in items}
        answers = read_item_answers(session, frames)
        narrated, procedures, records = _passages(session, items), first_namesakes(session), []
        for item in items:
            own = {name: found[item.id] for name, found in answers.items() if item.id in found}
            record = record_of(frames[item.id], own)
            if procedure := procedures.get(item.procedure_id or 0):
                record = replace(record, procedure=procedure.name, procedure_id=procedure.id)
            if passage := narrated.get(item.id):
                name = f"{item.procedure_id}-{passage.number}"
                record = replace(record, sentences=passage.sentences, passage=name)
            for name in record.answers:
                record = session.kinds[name].add_to(record)
            if not may_show(item, Audience.RESULTS, session.protocol):
                record = replace(record, withheld=UNTIL_CUT if item.withheld else UNTIL_CLEARED)
            records.append(record)
        return records


def record_of(frame: Frame, answers: Mapping[str, Answers[Any]]) -> Record:
    marks = answers.get(MARKS) or Answers()
    return Record(
        image=frame.image,
        size=frame.size,
        procedure=frame.procedure,
        phase=frame.phase,
        index=frame.source_index,
        time_s=frame.time_s,
        placement=frame.placement,
        answers=answers,
        outcome=marks.outcome,
        is_decision=marks.is_decision,
        video=frame.video,
        duration_s=frame.duration_s,
        sides=tuple(side.image.stem for side in frame.sides),
    )


def _passages(session: Session, items: Sequence[Item]) -> dict[int, Passage]:
    times_s: dict[int, dict[int, float]] = defaultdict(dict)
    for item in items:
        if item.type is ItemType.FRAME and item.procedure_id and item.time_s is not None:
            times_s[item.procedure_id][item.id] = item.time_s
    found: dict[int, Passage] = {}
    for procedure_id, own in times_s.items():
        timeline = read_timeline(session, procedure_id, EntryKind.INSTRUCTION, EntryKind.EXCLUDED)
        found |= passages(timeline.instructions, own)
    return found
