"""What proposals save, and whether they sway the answers."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean, median

from sqlalchemy import select

from trocar.protocol.questions import MARKS
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Proposal
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.folder import Study
from trocar.study.media.frames import sizes_of
from trocar.study.work import counting


@dataclass(frozen=True)
class Effect:
    """Figures for the frames whose proposal was `shown`, or for those where it was withheld.

    For each frame, `like_proposal` has the share of answers that would pass if the proposal were
    the reference.
    """

    shown: bool
    answers: int
    seconds: float | None
    like_proposal: list[float]


def proposal_effects(study: Study) -> list[Effect]:
    """Compare the answers given with and without a proposal.

    The list is empty unless some proposals were withheld. Answers from before a proposal was stored
    are in neither group.
    """
    with study.db.reading() as session:
        rows = session.scalars(
            select(Proposal).filter_by(question=MARKS).order_by(Proposal.saved_at)
        )
        latest = {row.item_id: row for row in rows}
        if not any(row.withheld for row in latest.values()):
            return []
        kind, sizes = session.graded[MARKS], sizes_of(session, latest)
        saves = (
            select(
                Assignment.id,
                Assignment.started_at,
                Slot.item_id,
                Slot.proposed,
                Annotation.saved_at,
                Annotation.answers,
                counting.COUNTS,
            )
            .join(Slot, Slot.assignment_id == Assignment.id)
            .join(Annotation, Annotation.slot_id == Slot.id)
            .join(Item, Item.id == Slot.item_id)
            .where(Assignment.task == MARKS)
        )
        seconds, alike = defaultdict(list), defaultdict(list)
        last: dict[int, datetime] = {}
        for at, started_at, item_id, shown, saved_at, answers, counts in session.execute(
            saves.order_by(Annotation.saved_at)
        ):
            took_s, last[at] = (saved_at - last.get(at, started_at)).total_seconds(), saved_at
            row = latest.get(item_id)
            if counts and row and shown != row.withheld and started_at > row.saved_at:
                seconds[shown].append(took_s)
                given, proposed = kind.load(answers[MARKS]), kind.load(row.value)
                alike[shown, item_id].append(not kind.mistakes(given, proposed, sizes[item_id]))
    return [
        Effect(
            shown,
            len(own),
            median(own) if own else None,
            [fmean(v) for k, v in alike.items() if k[0] == shown],
        )
        for shown in (True, False)
        for own in [seconds[shown]]
    ]
