"""Writing a study's data set in a format that other tools read."""

import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from trocar.arguments import as_list, check_choice
from trocar.crowd.agreement import Agreement, agreement
from trocar.crowd.consensus import accuracy_labels, label_table
from trocar.crowd.labels import DEFAULT
from trocar.crowd.outline import is_thin
from trocar.crowd.stopping import first_labels
from trocar.dataset import Placement, Record, independent
from trocar.errors import Action, InputError, Remedy
from trocar.formats import yolo
from trocar.formats.data_card import Card, write_card
from trocar.formats.images import encode_jpeg, read_image
from trocar.formats.layouts import Layout
from trocar.formats.outputs import Output
from trocar.formats.shapes import image_in_source, record_in_source, with_outlines
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.report.wording import counted
from trocar.study.opening import StudyLike, use_study
from trocar.study.results.derived import derived_by_image, with_derived_masks
from trocar.study.results.outgoing import outgoing, whole_pairs, with_images
from trocar.study.review import instructions
from trocar.workflows.export_labels import (
    TOO_THIN,
    Labels,
    label_records,
    protocol_to_write,
    without_rough_outlines,
)
from trocar.workflows.export_layout import choose_layout, export_file
from trocar.workflows.export_notes import shape_notes, yolo_notes
from trocar.workflows.holdout import Splits, divide
from trocar.workflows.prolific_sync import follow_prolific_if_possible

Sizes = Literal["stored", "source"]
Extra = Literal["gold", "unfinished", "outlines"]

CLIPS = Path("clips")
_UNMOVED = (1, 0, 0, 0, 1, 0)
_SECRET = "being gold or qualification frames"
_INCLUDE_OUTLINES = Remedy("Export the rough outlines too", argument="include", value="outlines")


@dataclass(frozen=True)
class Exported:
    """`left_out` counts the study's other items, and `notes` say why.

    `splits` count the frames and the clips.
    """

    path: Path
    card: Path
    frames: int
    left_out: int
    splits: dict[str, int]
    notes: list[str]
    clips: int = 0


def export_dataset(
    study: StudyLike,
    path: str | Path,
    *,
    format: str | None = None,
    variant: str | None = None,
    labels: Labels = "best",
    method: str = DEFAULT,
    size: Sizes = "stored",
    split: Splits | None = None,
    val: float | None = None,
    test: float | None = None,
    seed: int | None = None,
    include: Extra | Collection[Extra] = (),
    real_names: bool = False,
) -> Exported:
    """Write the file `path`, or one in the folder `path`, with a data card and `images/` beside it.

    The `format` is COCO, or for a study with no instruments a CSV table of each item's labels.
    `best` labels are a frame's reference where it has one, else the consensus by `method`.
    `annotations` are each worker's own, and go to CSV only. The `source` size is the video's.
    The split is the study's own, unless any of `split`, `val`, `test` and `seed` is given.
    Procedures go by pseudonyms, unless `real_names` is set.

    `include` adds what is left out by default: "gold" and qualification frames, "unfinished" ones
    that want more annotations or an expert's decision, and the "outlines" of thin instruments.

    An earlier export of the same name is replaced, with all that belonged to it. If nothing is
    left to export it is removed, since it may hold what has been withdrawn or hidden.
    """
    included = as_list(include)
    for extra in included:
        check_choice("thing to include", extra, get_args(Extra))
    check_choice("kind of labels", labels, get_args(Labels))
    check_choice("size", size, get_args(Sizes))
    check_choice("split", split or "none", get_args(Splits))
    with use_study(study) as opened:
        layout = choose_layout(opened.protocol, format, variant, labels, size)
        file = export_file(Path(path), layout)
        output = Output(file, named=file == Path(path).resolve(), source=opened.tag)
        output.check()
        follow_prolific_if_possible(opened)
        protocol, drafts = opened.protocol, len(instructions.waiting(opened))
        leaving = outgoing(
            opened,
            gold="gold" in included,
            unfinished=True,
            real_names=real_names,
            frames_only=not layout.holds_any_item,
        )
        every = leaving.records
        # The split is made before any choice of labels, so that all exports of a study share it.
        compared = {side for record in every if record.answers for side in record.sides}
        known = [r for r in every if r.sentences or r.answers or r.name in compared]
        divided = divide(opened, known, split=split, val=val, test=test, seed=seed)
        derived = derived_by_image(opened)
    thin = [] if "outlines" in included else [i.id for i in protocol.classes if is_thin(i)]
    settings: dict[str, object] = {"format": f"{layout.format}, {layout.variant}", "size": size}
    settings |= divided.settings | {"include": ", ".join(sorted({*included})) or "nothing more"}
    if layout.holds not in ("sentences", "annotations"):
        settings |= {"labels": labels} | ({} if labels == "references" else {"method": method})
    labelled = label_records(
        divided.records, protocol, layout, labels, method, unfinished="unfinished" in included
    )
    masked, mask_states = with_derived_masks(labelled.records, derived, protocol)
    drawn_by = protocol_to_write(protocol, thin, masked, layout)
    if layout.holds == "outlines":
        _require_outlines(drawn_by, thin)
    if layout.format in ("coco", "yolo", "voc", "png"):
        masked = [with_outlines(record, drawn_by) for record in track(masked, "Drawing outlines")]
    unlabelled = len(_pictured(every)) - len(_pictured(labelled.records))
    unlabelled -= sum(labelled.unfinished.values())
    left_out = {_SECRET: leaving.secret, "having no such label": unlabelled, **labelled.unfinished}
    try:
        chosen, unfit = _fit_to_write(masked, drawn_by, layout, thin)
        left_out |= unfit
        if not chosen:
            raise _nothing_to_export(layout, left_out, labelled.unfinished, drafts)
    except InputError as error:
        gone = " The earlier export of that name is removed." * output.remove()
        raise InputError(error.cause + gone, error.remedy) from None
    notes = [*_notes(left_out, _pictured(chosen), size, _noun(every)), *divided.notes]
    if layout.holds in ("marks", "boxes", "outlines"):
        notes += shape_notes(chosen, drawn_by, layout, mask_states)
    if layout.format == "yolo":
        notes += yolo_notes(chosen)
    if drafts and layout.holds == "sentences":
        notes.append(f"Instructions left out, being drafts: {drafts}.")
    if thin and layout.format == "coco" and layout.holds == "marks" and not mask_states:
        notes.append(f"Instruments with no outline, being too thin: {', '.join(thin)}.")

    blind = [independent(record) for record in every]
    card = Card(drawn_by, chosen, settings, _agreement(blind, protocol), notes, blind)
    _require_files(pictured := _pictured(chosen))
    _write(output, card, layout, size)
    parts = dict(Counter(record.split for record in pictured if record.split).most_common())
    clips = sum(bool(record.video) for record in pictured)
    frames = len(pictured) - clips
    return Exported(file, _card_of(file), frames, sum(left_out.values()), parts, notes, clips)


def _pictured(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if not record.sides]


def _noun(records: Sequence[Record]) -> str:
    kinds = {"clips" if record.video else "frames" for record in _pictured(records)}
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
    """Those that may leave and that the layout can hold whole, and by reason the rest's number."""
    _, withheld = with_images(_pictured(records))
    shown = whole_pairs([record for record in records if not record.withheld])
    outlined = without_rough_outlines(shown, thin) if layout.holds == "outlines" else shown
    chosen = [record for record in outlined if layout.can_hold(record, protocol)]
    unmasked = sum(
        any(mark.box and not mark.mask for mark in record.marks or ())
        for record in outlined
        if layout.holds == "outlines" and not layout.can_hold(record, protocol)
    )
    return chosen, withheld | {
        TOO_THIN: len(shown) - len(outlined),
        "having a box with no mask": unmasked,
        "having an instrument with too few visible points": len(outlined) - len(chosen) - unmasked,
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


def _card_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.card.md")


def _require_files(records: Sequence[Record]) -> None:
    if lost := [record.file for record in records if not record.file.is_file()]:
        raise InputError(
            f"The study lacks the file of {counted(len(lost), 'item')}, such as {lost[0]}. "
            "Nothing was exported.",
            Remedy("Make what is lost again", Action.REPAIR_STUDY),
        )


def _write(output: Output, card: Card, layout: Layout, size: Sizes) -> None:
    with output.replacing() as draft:
        for images in {layout.image_folder(record) for record in card.records if record.is_frame}:
            (draft.parent / images).mkdir(parents=True, exist_ok=True)
        records = [
            _write_image(record, card.protocol, draft.parent, layout, size)
            for record in track(card.records, "Writing frames")
        ]
        layout.write(draft, records, card.protocol)
        write_card(_card_of(draft), card)
        if layout.format == "yolo":
            yolo.refuse_stale_caches(draft, output.path)


def _write_image(
    record: Record, protocol: Protocol, folder: Path, layout: Layout, size: Sizes
) -> Record:
    """Gives the record as it is to be written: at the size asked for, with a relative path."""
    if record.sides:
        return record
    if record.video:
        (folder / CLIPS).mkdir(exist_ok=True)
        shutil.copyfile(record.video, folder / CLIPS / record.video.name)
        return replace(record, video=CLIPS / record.video.name)
    relative, placement = layout.image_folder(record) / record.image.name, record.placement
    if size == "stored" or placement is None or placement == Placement(record.size, _UNMOVED):
        shutil.copyfile(record.image, folder / relative)
        return replace(record, image=relative)
    relative = relative.with_stem(f"{relative.stem}-source")
    (folder / relative).write_bytes(
        encode_jpeg(image_in_source(read_image(record.image), placement))
    )
    return replace(record_in_source(record, placement, protocol), image=relative)
