"""What may leave the study, and under which names. Exports, reports and training all ask here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sqlalchemy import select

from trocar.dataset import Answers, Outcome, Record
from trocar.errors import Action, InputError, Remedy
from trocar.formats.table import write_table
from trocar.study.db.schema.items import Item, Procedure
from trocar.study.enums import Use
from trocar.study.folder import Study
from trocar.study.results.records import UNTIL_CLEARED, UNTIL_CUT, read_records

KEY_FILE = "pseudonyms.csv"
SECRET_USES = Use.GOLD, Use.QUALIFICATION
UNSETTLED = {
    Outcome.OPEN: "until they have all their annotations",
    Outcome.DISPUTED: "until an expert decides their dispute",
}
"""Why the workers' answers give no label yet."""

_REMEDIES = {
    UNTIL_CUT: Remedy("Cut them again", Action.RECUT_FRAMES),
    UNTIL_CLEARED: Remedy("Clear them on the staff's page Clearing", Action.CLEAR_FRAMES),
}


@dataclass(frozen=True)
class Outgoing:
    """Figures may be computed on all `records`. Images may go only through `with_images`.

    `secret` counts the frames that are missing because workers are graded on them. `unfinished`
    counts, by reason, those that have lost their only marks for being UNSETTLED.
    """

    records: list[Record]
    secret: int
    unfinished: dict[str, int]


def outgoing(
    study: Study,
    *,
    gold: bool = False,
    unfinished: bool = False,
    real_names: bool = False,
    frames_only: bool = False,
) -> Outgoing:
    """The study's records, as exports, reports and training may have them.

    A video's name can be a patient's, so procedures get pseudonyms, and KEY_FILE lists their real
    names. Open or disputed answers are included only with `unfinished`, which measuring agreement
    needs.
    """
    every = [record for record in read_records(study) if record.is_frame or not frames_only]
    with study.db.reading() as session:
        graded = session.scalars(select(Item.digest).where(Item.use.in_(SECRET_USES)))
        secret = set() if gold else set(map(study.image_path, graded))
        procedures = {each.id: each for each in session.scalars(select(Procedure))}
    records = whole_pairs([replace(r, study=study.tag) for r in every if r.image not in secret])
    if procedures and not real_names:
        key = [(each.pseudonym, each.name) for _, each in sorted(procedures.items())]
        if not study.read_only:
            write_table(
                study.folder / KEY_FILE, pd.DataFrame(key, columns=["pseudonym", "procedure"])
            )
        records = [
            replace(r, procedure=procedures[r.procedure_id].pseudonym) if r.procedure_id else r
            for r in records
        ]
    if unfinished:
        return Outgoing(records, len(every) - len(records), {})
    unlabelled = Counter(why_unsettled(r) for r in records if r.reference is None)
    reasons = {why: count for why, count in unlabelled.items() if why}
    return Outgoing([*map(finished, records)], len(every) - len(records), reasons)


def whole_pairs(records: Sequence[Record]) -> list[Record]:
    """The records, without any pair that has a side missing from them."""
    names = {record.name for record in records}
    return [record for record in records if names.issuperset(record.sides)]


def why_unsettled(item: Record | Answers[Any]) -> str | None:
    return UNSETTLED.get(item.outcome) if item.outcome else None


def finished(record: Record) -> Record:
    """The record without the workers' answers to questions that are still open or disputed.

    A pair keeps them all: a split vote says that its two items are close.
    """
    if record.sides:
        return record
    answers = {
        name: replace(own, given=()) if why_unsettled(own) else own
        for name, own in record.answers.items()
        if own.references or own.panel or not why_unsettled(own)
    }
    if why_unsettled(record):
        return replace(record, answers=answers, annotations=(), outcome=None)
    return replace(record, answers=answers)


def with_images(records: Sequence[Record]) -> tuple[list[Record], dict[str, int]]:
    """The records whose images may leave, and a count of the others by reason.

    It is an error if every record is left out.
    """
    left_out = Counter(record.withheld for record in records if record.withheld)
    if left_out and left_out.total() == len(records):
        [(reason, _)] = left_out.most_common(1)
        raise InputError(
            f"All {len(records):,} labelled frames are left out {reason}.", _REMEDIES[reason]
        )
    return [record for record in records if not record.withheld], dict(left_out)
