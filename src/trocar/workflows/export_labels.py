"""Which frames an export holds, with which labels, and why it leaves out the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from trocar.crowd.consensus import merge_annotations
from trocar.dataset import Record
from trocar.formats.layouts import Layout
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument
from trocar.study.results.outgoing import finished
from trocar.workflows.export_answers import why_no_consensus, with_consensus, with_labels_only

Labels = Literal["best", "consensus", "references", "annotations"]

TOO_THIN = "showing an instrument that is too thin to outline well"


@dataclass(frozen=True)
class Labelled:
    """`unfinished` counts, by reason, the frames that have answers and yet no label."""

    records: list[Record]
    unfinished: dict[str, int]


def label_records(
    records: list[Record],
    protocol: Protocol,
    layout: Layout,
    labels: Labels,
    method: str,
    *,
    unfinished: bool,
) -> Labelled:
    """The records that have a label for this layout, with their consensus where one is needed.

    Unfinished and disputed answers are merged only with `unfinished`. Each worker's own answers are
    always exported, since agreement would look too high without the disputed ones.
    """
    if layout.holds == "sentences":
        described = [replace(r, reference=None, annotations=()) for r in records if r.sentences]
        return Labelled(described, {})
    if layout.holds == "annotations":
        marked = [replace(r, reference=None, sentences=()) for r in records if r.annotations]
        return Labelled(marked, {})
    if layout.holds == "answers":
        return Labelled(with_consensus(_answered(records), protocol, method, unfinished), {})
    if layout.holds == "labels":
        merged_answers = with_consensus(_answered(records), protocol, method, unfinished)
        return Labelled(*with_labels_only(merged_answers, protocol, labels))
    records = [replace(record, sentences=()) for record in records]
    if labels == "references":
        return Labelled([record for record in records if record.reference is not None], {})
    merged = merge_annotations(
        records if unfinished else [*map(finished, records)], protocol, method
    )
    kept, reasons = [], Counter[str]()
    for record, found in zip(records, merged, strict=True):
        labelled = replace(found, reference=None) if labels == "consensus" else found
        if not unfinished and labelled.reference is None and (why := why_no_consensus(record)):
            reasons[why] += 1
        elif labelled.marks is not None:
            kept.append(labelled)
    return Labelled(kept, dict(reasons))


def protocol_to_write(
    protocol: Protocol, thin: Sequence[str], records: Sequence[Record], layout: Layout
) -> Protocol:
    """The protocol as the export describes it.

    A thin instrument has no outline there, so its box comes from its key points alone. In a layout
    of outlines, a class whose marks have masks is written as masks.
    """
    masked = {m.instrument for record in records for m in record.marks or () if m.mask}

    def as_written(own: Instrument) -> Instrument:
        own = own.model_copy(update={"outline": None}) if own.id in thin else own
        as_mask = layout.holds == "outlines" and own.id in masked and own.is_placed
        return own.model_copy(update={"shape": "mask"}) if as_mask else own

    parts = {"instruments": protocol.instruments, "structures": protocol.structures}
    return protocol.model_copy(update={k: tuple(map(as_written, v)) for k, v in parts.items()})


def without_rough_outlines(records: Sequence[Record], thin: Sequence[str]) -> list[Record]:
    """A frame that lost an instrument's outline would teach a model that it is background."""
    return [r for r in records if all(m.mask for m in r.marks or () if m.instrument in thin)]


def _answered(records: Sequence[Record]) -> list[Record]:
    """The records that have answers, and both sides of every pair that has one."""
    compared = {side for record in records if record.answers for side in record.sides}
    return [record for record in records if record.answers or record.name in compared]
