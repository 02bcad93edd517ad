"""Merging the answers to each of a study's questions, for an export."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from trocar.dataset import Answers, Outcome, Record
from trocar.protocol import Protocol
from trocar.questions import kinds_of
from trocar.questions.kind import Merged
from trocar.study.results.outgoing import finished, why_unsettled

OVERRULED = "having an expert's decision and no consensus"
_BY_THE_PANEL: dict[Outcome | None, str] = {
    Outcome.OPEN: "until the whole panel has answered",
    Outcome.DISPUTED: "until the panel settles its difference",
}


def with_consensus(
    records: Sequence[Record], protocol: Protocol, method: str, unfinished: bool
) -> list[Record]:
    """Add the consensus to each finished answer or, with `unfinished`, to every answer."""
    voting = [*map(_panel_as_crowd if unfinished else finished, records)]
    merged = {name: kind.merge(voting, method) for name, kind in kinds_of(protocol).items()}

    def joined(own: Answers[Any], found: Merged | None) -> Answers[Any]:
        if found is None or not (unfinished or why_no_consensus(own) is None):
            return own
        return replace(own, consensus=found.value, details=found.details)

    return [
        replace(record, answers={n: joined(a, merged[n][at]) for n, a in record.answers.items()})
        for at, record in enumerate(records)
    ]


def with_labels_only(
    records: Sequence[Record], protocol: Protocol, labels: str
) -> tuple[list[Record], dict[str, int]]:
    """The frames and clips that have the kind of `labels`, and the unfinished count by reason."""
    asked = [question.id for question in protocol.questions if question.graded]
    kept, reasons = [], Counter[str]()
    for record in (record for record in records if not record.sides):
        answers = {name: record.answers[name] for name in asked if name in record.answers}
        if labels == "consensus":
            answers = {n: replace(a, references=(), is_agreed=False) for n, a in answers.items()}
        elif labels == "references":
            answers = {name: own for name, own in answers.items() if own.references}
        if any(own.references or own.consensus is not None for own in answers.values()):
            kept.append(replace(record, answers=answers))
        elif why := next(filter(None, map(_why_no_label, answers.values())), None):
            reasons[why] += 1
    return kept, dict(reasons)


def why_no_consensus(item: Record | Answers[Any]) -> str | None:
    return OVERRULED if item.outcome is Outcome.DECIDED else why_unsettled(item)


def _why_no_label(answers: Answers[Any]) -> str | None:
    return why_no_consensus(answers) or _BY_THE_PANEL.get(answers.panel_outcome)


def _panel_as_crowd(record: Record) -> Record:
    """Where no worker has answered, and the panel has no result yet, its answers are merged."""
    answers = {
        name: own if own.given or own.references else replace(own, given=own.panel, panel=())
        for name, own in record.answers.items()
    }
    return replace(record, answers=answers)
