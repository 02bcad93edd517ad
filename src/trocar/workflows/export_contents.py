"""What an export holds of a study, and what it says of the rest."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from trocar.crowd.agreement import Agreement, agreement
from trocar.crowd.consensus import accuracy_labels, label_table
from trocar.crowd.labels import DEFAULT
from trocar.crowd.outline import is_thin
from trocar.crowd.stopping import first_labels
from trocar.dataset import Record, independent
from trocar.errors import Action, InputError, Remedy
from trocar.formats.data_card import Card
from trocar.formats.layouts import Layout
from trocar.formats.shapes import with_outlines
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.study.folder import Study
from trocar.study.results.derived import ByImage, derived_by_image, with_derived_masks
from trocar.study.results.outgoing import outgoing, whole_pairs, with_images
from trocar.study.review import instructions
from trocar.workflows.export_labels import (
    TOO_THIN,
    Labels,
    label_records,
    protocol_to_write,
    without_rough_outlines,
)
from trocar.workflows.export_notes import shape_notes, yolo_notes
from trocar.workflows.holdout import Divided
from trocar.workflows.prolific_sync import follow_prolific_if_possible

Sizes = Literal["stored", "source"]
Extra = Literal["gold", "unfinished", "outlines"]

_SECRET = "being gold or qualification frames"
_INCLUDE_OUTLINES = Remedy("Export the rough outlines too", argument="include", value="outlines")


class NothingToExportError(InputError):
    """No item that may leave the study has a label that this layout can hold."""


class Choices(NamedTuple):
    labels: Labels = "best"
    method: str = DEFAULT
    size: Sizes = "stored"
    included: Collection[str] = ()


@dataclass(frozen=True)
class Gathered:
    """What an export needs from a study, read at one moment.

    `every` has all records that may leave the study, and `divided` has the labelled ones with their
    split. `secret` counts the gold and qualification items that are left out, and `drafts` the
    instructions that wait for approval.
    """

    protocol: Protocol
    every: list[Record]
    divided: Divided
    derived: ByImage
    secret: int
    drafts: int

    def frames_only(self) -> "Gathered":
        every, divided = (
            [r for r in own if r.is_frame] for own in (self.every, self.divided.records)
        )
        return replace(self, every=every, divided=replace(self.divided, records=divided))


def gather(
    study: Study,
    *,
    gold: bool,
    real_names: bool,
    frames_only: bool,
    split: Callable[[Study, list[Record]], Divided],
) -> Gathered:
    """The split is made before any choice of labels, so that all exports of a study share it."""
    follow_prolific_if_possible(study)
    protocol, drafts = study.protocol, len(instructions.waiting(study))
    leaving = outgoing(
        study, gold=gold, unfinished=True, real_names=real_names, frames_only=frames_only
    )
    every = leaving.records
    compared = {side for record in every if record.answers for side in record.sides}
    known = [r for r in every if r.sentences or r.answers or r.name in compared]
    return Gathered(
        protocol, every, split(study, known), derived_by_image(study), leaving.secret, drafts
    )


def compose(gathered: Gathered, layout: Layout, choices: Choices) -> tuple[Card, int]:
    """The export's data card, which holds the records to write, and how many items are left out."""
    protocol, every = gathered.protocol, gathered.every
    divided, drafts = gathered.divided, gathered.drafts
    labels, method, size, included = choices
    thin = [] if "outlines" in included else [i.id for i in protocol.classes if is_thin(i)]
    settings: dict[str, object] = {"format": f"{layout.format}, {layout.variant}", "size": size}
    settings |= divided.settings | {"include": ", ".join(sorted({*included})) or "nothing more"}
    if layout.holds not in ("sentences", "annotations"):
        settings |= {"labels": labels} | ({} if labels == "references" else {"method": method})
    labelled = label_records(
        divided.records, protocol, layout, labels, method, unfinished="unfinished" in included
    )
    masked, mask_states = with_derived_masks(labelled.records, gathered.derived, protocol)
    written_protocol = protocol_to_write(protocol, thin, masked, layout)
    if layout.holds == "outlines":
        _require_outlines(written_protocol, thin)
    if layout.format in ("coco", "yolo", "voc", "png"):
        masked = [
            with_outlines(record, written_protocol) for record in track(masked, "Drawing outlines")
        ]
    unlabelled = len(pictured(every)) - len(pictured(labelled.records))
    unlabelled -= sum(labelled.unfinished.values())
    left_out = {_SECRET: gathered.secret, "having no such label": unlabelled, **labelled.unfinished}
    try:
        chosen, unfit = _fit_to_write(masked, written_protocol, layout, thin)
        left_out |= unfit
        if not chosen:
            raise _nothing_to_export(layout, left_out, labelled.unfinished, drafts)
    except InputError as error:
        raise NothingToExportError(error.cause, error.remedy) from None
    notes = [*_notes(left_out, pictured(chosen), size, _noun(every)), *divided.notes]
    if layout.holds in ("marks", "boxes", "outlines"):
        notes += shape_notes(chosen, written_protocol, layout, mask_states)
    if layout.format == "yolo":
        notes += yolo_notes(chosen)
    if drafts and layout.holds == "sentences":
        notes.append(f"Instructions left out, being drafts: {drafts}.")
    if thin and layout.format == "coco" and layout.holds == "marks" and not mask_states:
        notes.append(f"Instruments with no outline, being too thin: {', '.join(thin)}.")

    blind = [independent(record) for record in every]
    card = Card(written_protocol, chosen, settings, _agreement(blind, protocol), notes, blind)
    return card, sum(left_out.values())


def pictured(records: Sequence[Record]) -> list[Record]:
    """The frames and clips, without the pairs, which have no picture of their own."""
    return [record for record in records if not record.sides]


def _noun(records: Sequence[Record]) -> str:
    kinds = {"clips" if record.video else "frames" for record in pictured(records)}
    return " and ".join(sorted(kinds, reverse=True)).capitalize() or "Frames"


def _require_outlines(protocol: Protocol, thin: Sequence[str]) -> None:
    if any(each.is_outlined for each in protocol.placed):
        return
    if thin:
        raise InputError("Every instrument is too thin to outline well.", _INCLUDE_OUTLINES)
    raise InputError(
        "No instrument in study.toml has an outline, and no mark has a mask.",
        Remedy("Derive masks", Action.DERIVE_MASKS),
    )


def _fit_to_write(
    records: Sequence[Record], protocol: Protocol, layout: Layout, thin: Sequence[str]
) -> tuple[list[Record], dict[str, int]]:
    """The records that may leave and that the layout can hold, and the others' count by reason."""
    _, withheld = with_images(pictured(records))
    shown = whole_pairs([record for record in records if not record.withheld])
    outlined = without_rough_outlines(shown, thin) if layout.holds == "outlines" else shown
    chosen = [record for record in outlined if layout.can_hold(record, protocol)]
    unmasked = sum(
        any(mark.box and not mark.mask for mark in record.marks or ())
        for record in outlined
        if layout.holds == "outlines" and not layout.can_hold(record, protocol)
    )
    few = "an instrument with too few visible points"
    if layout.format == "deeplabcut":
        few = "no visible key point"
    return chosen, withheld | {
        TOO_THIN: len(shown) - len(outlined),
        "having a box with no mask": unmasked,
        f"having {few}": len(outlined) - len(chosen) - unmasked,
    }


def _nothing_to_export(
    layout: Layout, left_out: Mapping[str, int], unfinished: Mapping[str, int], drafts: int
) -> InputError:
    if left_out[TOO_THIN]:
        return InputError(
            "Every labelled frame shows an instrument that is too thin to outline well.",
            _INCLUDE_OUTLINES,
        )
    if unfinished:
        reasons = " ".join(f"Frames left out, {why}: {n:,}." for why, n in unfinished.items())
        return InputError(
            f"No frame has a finished label, so there is nothing to export. {reasons} If no more "
            "annotations will come, lower rules.workers_per_frame in study.toml.",
            Remedy("Or export them as they stand", argument="include", value="unfinished"),
        )
    if layout.holds != "sentences":
        wanted, remedy = "such labels", Remedy("See how far the work is", Action.SEE_PROGRESS)
        if left_out[_SECRET]:
            remedy = Remedy(
                "Export its gold and qualification frames", argument="include", value="gold"
            )
    elif drafts:
        wanted = "an approved instruction"
        remedy = Remedy(
            "Approve some on the expert's page Instructions", Action.APPROVE_INSTRUCTIONS
        )
    else:
        wanted = "an instruction"
        remedy = Remedy("Write some on a timeline, or set instructions.written_by")
    return InputError(
        f"No frame of the study has {wanted} yet, so there is nothing to export.", remedy
    )


def _notes(left_out: dict[str, int], chosen: Sequence[Record], size: Sizes, noun: str) -> list[str]:
    counts = {
        **{f"{noun} left out, {why}": count for why, count in left_out.items()},
        "Frames at their stored size, coming from no video": sum(
            size == "source" and record.placement is None for record in chosen
        ),
        f"{noun} put in train, their procedure being unknown": sum(
            bool(record.split) and record.procedure is None for record in chosen
        ),
    }
    return [f"{what}: {count}." for what, count in counts.items() if count]


def _agreement(records: Sequence[Record], protocol: Protocol) -> Agreement:
    first = first_labels(label_table(records), protocol.adaptive)
    return agreement(first, accuracy_labels(records))
