"""A study's results as plain records. They leave the study only through `outgoing`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from trocar.dataset import Answer, Answers, Record
from trocar.protocol.questions import MARKS
from trocar.study.db.schema.items import Item
from trocar.study.enums import EntryKind
from trocar.study.folder import Study
from trocar.study.media.frames import WHOLE, Frame, frame_of
from trocar.study.media.timeline import read_timeline
from trocar.study.media.visibility import BARRED, Audience, may_show
from trocar.study.results.outcomes import Outcomes, read_outcomes
from trocar.study.results.passages import Passage, passages
from trocar.study.results.splits import first_namesakes
from trocar.study.work import counting

UNTIL_CUT = "until they are cut with the crop and privacy masks in force"
UNTIL_CLEARED = "until they are cleared"


def read_records(study: Study) -> list[Record]:
    """Every frame that is not barred, with the answers that count."""
    with study.db.reading() as session:
        items = session.scalars(WHOLE.where(Item.clearance.not_in(BARRED)).order_by(Item.id)).all()
        given = {name: counting.counted_answers(session, name) for name in session.kinds}
        outcomes = {name: read_outcomes(session, name) for name in session.graded}
        narrated, procedures, records = _passages(session, items), first_namesakes(session), []
        for item in items:
            frame = frame_of(study, session, item)
            record = record_of(frame, _answers(frame, given, outcomes))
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
    )


def _answers(
    frame: Frame,
    given: Mapping[str, Mapping[int, list[Answer[Any]]]],
    outcomes: Mapping[str, Outcomes],
) -> dict[str, Answers[Any]]:
    found = {
        name: Answers(
            tuple(by_item.get(frame.id, ())),
            tuple(each.value for each in frame.references if each.question == name),
        )
        for name, by_item in given.items()
    }
    for name, own in outcomes.items():
        if found[name].given:
            outcome, is_decision = own.by_item.get(frame.id), frame.id in own.decisions
            found[name] = replace(found[name], outcome=outcome, is_decision=is_decision)
    return {name: answers for name, answers in found.items() if answers.given or answers.references}


def _passages(session: Session, items: Sequence[Item]) -> dict[int, Passage]:
    times_s: dict[int, dict[int, float]] = defaultdict(dict)
    for item in items:
        if item.procedure_id is not None and item.time_s is not None:
            times_s[item.procedure_id][item.id] = item.time_s
    found: dict[int, Passage] = {}
    for procedure_id, own in times_s.items():
        timeline = read_timeline(session, procedure_id, EntryKind.INSTRUCTION, EntryKind.EXCLUDED)
        found |= passages(timeline.instructions, own)
    return found
