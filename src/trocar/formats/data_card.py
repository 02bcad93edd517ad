"""The data card: a Markdown page that says what an export holds, and how it was made."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from trocar import __version__
from trocar.crowd.agreement import Agreement
from trocar.dataset import NO_INSTRUMENT, UNFINISHED, MaskOrigin, Record, provenance
from trocar.formats.markdown import bullets, table, text, write_markdown
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS, ChoiceQuestion, Question, ScaleQuestion
from trocar.questions import kinds_of
from trocar.questions.figures import CROWD, by_raters, main_figures
from trocar.questions.graded import GradedKind

_MASKS = {
    MaskOrigin.DRAWN: "masks that people drew or mended",
    MaskOrigin.ACCEPTED: "masks that a model made and a person accepted",
    MaskOrigin.UNSEEN: "masks that a model made and nobody has seen",
}


@dataclass(frozen=True)
class Card:
    """`records` are those exported. Agreement is that of the `whole_study`, as in its report."""

    protocol: Protocol
    records: Sequence[Record]
    settings: Mapping[str, object]
    agreement: Agreement
    notes: Sequence[str]
    whole_study: Sequence[Record] = ()


def write_card(path: Path, card: Card) -> None:
    protocol = card.protocol
    blocks = [
        f"# {text(protocol.title)}",
        protocol.notice and f"> {text(protocol.notice)}",
        f"Exported by Trocar {__version__}, for research and teaching. Workers appear under "
        "pseudonyms."
        + " Outlines and boxes around key points are derived from them; nobody drew them."
        * protocol.has_keypoints,
        table(["setting", "value"], card.settings.items()),
        bullets(card.notes),
        "## Counts",
        *count_tables([record for record in card.records if not record.sides]),
        "## Agreement",
        *(
            _agreement(card.agreement, protocol)
            if protocol.classes and not protocol.has_shapes
            else []
        ),
        *_agreement_by_question(card.whole_study, protocol),
        "## Protocol",
        *protocol_tables(protocol),
    ]
    write_markdown(path, blocks)


def count_tables(records: Sequence[Record]) -> list[str]:
    splits = [name for name in ("train", "val", "test") if any(r.split == name for r in records)]
    parts = [records, *([r for r in records if r.split == name] for name in splits)]
    tallies = [_tally(part) for part in parts]
    rows = [[name, *(tally[name] for tally in tallies)] for name in +tallies[0]]
    procedures = Counter((r.procedure or "unknown", r.split or "-") for r in records)
    return [
        table(["", "all", *splits], rows),
        table(["procedure", "split", "items"], sorted((*k, n) for k, n in procedures.items())),
    ]


def _tally(records: Sequence[Record]) -> Counter[str]:
    origins = [provenance(record) for record in records]
    sources = Counter(origin.get("source") for origin in origins)
    shown = [
        {mark.instrument for mark in r.marks} or {NO_INSTRUMENT}
        for r in records
        if r.marks is not None
    ]
    totals = {
        "frames": sum(record.is_frame for record in records),
        "clips": sum(bool(record.video) for record in records),
        "procedures": len({r.procedure for r in records if r.procedure}),
        "frames labelled by a reference": sources["reference"],
        "frames labelled by the consensus": sources["consensus"],
        "frames labelled by unfinished or undecided votes": sources[UNFINISHED],
        "of those two, ties": sum(bool(origin.get("tie")) for origin in origins),
        "annotations": sum(len(r.annotations) for r in records),
        "workers": len({a.worker for r in records for a in r.annotations}),
        "instructions": sum(len(r.sentences) for r in records),
    }
    tally = Counter(totals)
    tally.update(
        f"items with answers to: {name}" for r in records for name in r.answers if name != MARKS
    )
    masked = (mark for record in records for mark in record.marks or () if mark.mask)
    tally.update(sorted(_MASKS[mark.mask_origin or MaskOrigin.DRAWN] for mark in masked))
    tally.update(sorted(f"frames with: {name}" for names in shown for name in names))
    tally.update(sorted(f"frames in phase: {r.phase}" for r in records if r.phase))
    return tally


def _agreement(found: Agreement, protocol: Protocol) -> list[str]:
    if not found.labels:
        return ["No worker has marked instruments in this study."]
    figures = {
        "share of workers who give a frame's commonest answer": found.percent_agreement,
        "Fleiss' kappa, in Gwet's form for unequal numbers of workers": found.fleiss_kappa,
        "Krippendorff's alpha": found.krippendorff_alpha,
        "accuracy of the commonest answer, against references": found.accuracy,
    }
    rows = [(name, _figure(value)) for name, value in figures.items()]
    adaptive = protocol.adaptive
    first = f" Only each frame's first {adaptive.first} are used." if adaptive.enabled else ""
    return [
        f"On which instruments a frame shows, over the whole study: {found.labels} annotations of "
        f"{found.items} frames by {found.workers} workers.{first}",
        table(["figure", "value"], rows),
        bullets(found.notes),
    ]


def _agreement_by_question(records: Sequence[Record], protocol: Protocol) -> list[str]:
    rows = []
    for name, kind in kinds_of(protocol).items():
        if (name != MARKS or protocol.has_shapes) and isinstance(kind, GradedKind):
            for raters, items in by_raters([kind.answers_in(record) for record in records]):
                found = kind.agreement(items, stopped_early=raters == CROWD)
                figures = main_figures(found).items()
                rows += [(name, raters, found.items, title, _figure(v)) for title, v in figures]
    return [table(["question", "raters", "items", "figure", "value"], rows)] if rows else []


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def protocol_tables(protocol: Protocol) -> list[str]:
    sections = protocol.model_dump(
        include={"rules", "adaptive", "qualification", "context", "privacy", "instructions"},
        exclude={"privacy": {"procedures": {"__all__": {"names"}}}},
    )
    rules = [(f"{name}.{key}", v) for name, keys in sections.items() for key, v in keys.items()]
    tasks = protocol.all_tasks
    questions = [
        (q.id, q.kind, q.task_id, tasks[q.task_id].workers_per_item, q.prompt, _answers_to(q))
        for q in protocol.questions
    ]
    headings = ["question", "kind", "task", "workers", "prompt", "answers"]
    return [
        table(["rule", "value"], [*rules, ("consent version", protocol.consent.version)]),
        *([table(headings, questions)] if questions else []),
        *(_instruments(protocol) if protocol.classes else []),
    ]


def _answers_to(question: Question) -> str:
    if isinstance(question, ScaleQuestion):
        steps = zip(question.fixed_answers, question.steps, strict=True)
        return "; ".join(f"{n} {step}" for n, step in steps) or "{:g} to {:g}".format(
            *question.limits
        )
    return "; ".join(question.fixed_answers) if isinstance(question, ChoiceQuestion) else ""


def _instruments(protocol: Protocol) -> list[str]:
    keypoints = [
        (instrument.id, number, point.id, point.twin or "", point.description)
        for instrument in protocol.classes
        for number, point in enumerate(instrument.keypoints, start=1)
    ]
    return [
        table(
            ["instrument", "name", "shape", "description"],
            (
                (i.id, i.name, i.shape if i.is_placed else "", i.description)
                for i in protocol.classes
            ),
        ),
        "Coordinates are pixels, x right and y down."
        + " Twins are interchangeable." * bool(keypoints),
        table(["instrument", "number", "key point", "twin", "where"], keypoints) * bool(keypoints),
    ]
