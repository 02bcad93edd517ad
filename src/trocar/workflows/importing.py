"""Bringing images, references and earlier annotations into a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Literal, get_args

from trocar.arguments import as_list, check_choice
from trocar.dataset import Answer, Marks, Record, Size
from trocar.errors import Action, InputError, Remedy
from trocar.formats.answers_import import read_answer_table
from trocar.formats.coco_import import read_coco
from trocar.formats.cvat import read_cvat
from trocar.formats.dialect import Dialect, Unannotated
from trocar.formats.image_finder import ImageFinder
from trocar.formats.images import images_under, is_image, read_image
from trocar.formats.marks_import import read_marks
from trocar.formats.yolo_import import read_yolo_pose
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.questions.marks.checks import check_marks
from trocar.study.enums import Clearance, Use
from trocar.study.folder import Study
from trocar.study.media import clearing, frames
from trocar.study.media.storing import add_imported
from trocar.study.opening import StudyLike, use_study
from trocar.study.people import links
from trocar.study.review.references import import_reference
from trocar.study.work import readiness
from trocar.study.work.imported_annotations import add_answers
from trocar.workflows.answer_import import Origin, import_answers
from trocar.workflows.import_items import Imported, ItemFinder

Uses = Literal["training", "practice", "qualification", "gold"]

_TABLES = ".csv", ".tsv", ".txt", ".xlsx"


def import_frames(
    study: StudyLike,
    path: str | Path,
    *,
    images: str | Path | None = None,
    procedure: str | None = None,
    use: Uses | None = None,
    approved: bool = False,
    rename: Mapping[str, str] | str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    unannotated: Unannotated | None = None,
) -> Imported:
    """Add an image, a folder of images, or a file of labels with its images.

    COCO, CVAT and YOLO files hold references. A table holds earlier annotations or, if it names no
    workers, references: either marks, or answers to the study's own questions. `images` is the
    folder of the file's images, and `use` sets its frames aside. `approved` says that staff have
    seen the images already, so they need no clearing. All images and labels are checked before any
    is added.

    `rename` takes the file's names of instruments, key points, questions and answers to the
    study's, as a mapping or as "THEIRS=OURS", and `ignore` has names to leave out. `unannotated`
    says what another tool's images with no annotation are: "empty" of instruments, or "unlabelled"
    frames to annotate.
    """
    for what, value, choices in (("use", use, Uses), ("choice", unannotated, Unannotated)):
        if value is not None:
            check_choice(what, value, get_args(choices))
    with use_study(study) as opened:
        folder, renamed = Path(images) if images else None, _pairs(rename)
        items = ItemFinder(ImageFinder(Path(path), folder), opened)
        if _may_hold_answers(Path(path), opened.protocol) and (
            table := read_answer_table(Path(path), opened.protocol, renamed, _texts(ignore))
        ):
            where = Origin(Path(path).name, items, procedure, approved)
            return import_answers(opened, table, where, Use(use) if use else None)
        dialect = Dialect(opened.protocol, renamed, _texts(ignore), unannotated)
        records = _read(Path(path), folder, items, dialect)
        if not records:
            raise InputError(f"{path} has no images in it.")
        if use and (bare := next((r for r in records if r.reference is None), None)):
            raise InputError(
                f"A {use} frame needs a reference, and {bare.image.name} comes with none. Import "
                "a file of references, or set no frame aside."
            )
        _check_all(records, dialect.protocol)
        before, added = frames.count_frames(opened), []
        for record in track(records, "Importing"):
            named = replace(record, procedure=procedure or record.procedure)
            frame = add_imported(opened, named, cleared=approved)
            if frame.clearance is Clearance.EXCLUDED:
                dialect.left_out["Images in a stretch that is excluded"] += 1
                continue
            added.append((frame, record))
            if record.reference is not None:
                _add_reference(opened, frame, record.reference, use, Path(path).name)
        clearing.rank(opened)
        answers = [(f.id, Answer(a.worker, a.marks)) for f, r in added for a in r.annotations]
        tally = add_answers(opened, MARKS, answers, from_export=items.from_export)
        dialect.left_out["Annotations that have been withdrawn or do not count"] = tally["void"]
        return Imported(
            images=len(records),
            new_frames=frames.count_frames(opened) - before,
            references=sum(record.reference is not None for _, record in added),
            annotations=len(answers),
            new_annotations=tally["changed"],
            missing=readiness.missing(opened),
            left_out=dict(+dialect.left_out),
        )


def _may_hold_answers(path: Path, protocol: Protocol) -> bool:
    return bool(protocol.questions) and path.suffix.lower() in _TABLES and path.is_file()


def _texts(given: str | Sequence[str]) -> list[str]:
    return [str(each) for each in as_list(given)]


def _pairs(rename: Mapping[str, str] | str | Sequence[str]) -> dict[str, str]:
    if isinstance(rename, Mapping):
        return {str(theirs): str(ours) for theirs, ours in rename.items()}
    pairs: dict[str, str] = {}
    for pair in _texts(rename):
        theirs, _, ours = pair.rpartition("=")
        if not (theirs and ours):
            raise InputError(f"'{pair}' renames nothing. Write the file's name, '=', and ours.")
        if pairs.setdefault(theirs, ours) != ours:
            raise InputError(f"'{theirs}' is renamed both '{pairs[theirs]}' and '{ours}'.")
    return pairs


def _read(path: Path, images: Path | None, items: ItemFinder, dialect: Dialect) -> list[Record]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        return [Record(image) for image in images_under(path)]
    if is_image(path):
        return [Record(path)]
    if not dialect.protocol.instruments:
        raise InputError(
            f"{path} is no image, folder or table of answers, and the study has no instruments "
            "that it could mark."
        )
    if path.suffix.lower() in _TABLES:
        return read_marks(path, dialect, items)
    match path.suffix.lower():
        case ".json":
            return read_coco(path, dialect, images)
        case ".xml":
            return read_cvat(path, dialect, images)
        case ".yaml" | ".yml":
            return read_yolo_pose(path, dialect, images)
    raise InputError(
        f"{path} is no image, folder, table, or COCO, CVAT or YOLO file.",
        Remedy("If it is a video, add it", Action.ADD_VIDEOS),
    )


def _add_reference(
    study: Study, frame: frames.Frame, marks: Marks, use: Uses | None, file_name: str
) -> None:
    author, purpose = links.expert_called(study, "import"), Use(use) if use else frame.use
    import_reference(study, author, frame.id, {MARKS: marks}, purpose, file_name)


def _check_all(records: Sequence[Record], protocol: Protocol) -> None:
    """A picture that comes twice is one frame, so its second label would replace the first."""
    first: dict[tuple[bytes, str], tuple[Path, Marks]] = {}
    for record in track(records, "Checking images"):
        image = read_image(record.image)
        _check_size(record, image.size)
        answers = {f"The annotation by '{a.worker}'": a.marks for a in record.annotations}
        if record.reference is not None:
            answers["The reference"] = record.reference
        pixels = sha256(image.tobytes()).digest() if answers else b""
        for whose, marks in answers.items():
            try:
                check_marks(marks, protocol, image.size)
            except InputError as error:
                raise InputError(f"{whose} for {record.image.name}: {error}") from None
            other, earlier = first.setdefault((pixels, whose), (record.image, marks))
            if earlier != marks:
                also = "" if other == record.image else f", which is the same picture as {other},"
                raise InputError(
                    f"{whose} for {record.image}{also} is given twice, with other marks. Keep one."
                )


def _check_size(record: Record, size: Size) -> None:
    if record.size not in (size, (0, 0)):
        raise InputError(
            f"{record.image} is {size[0]}x{size[1]} when upright, but is listed as "
            f"{record.size[0]}x{record.size[1]}. Was it annotated before it was resized or turned?"
        )
