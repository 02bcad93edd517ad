"""Bringing images, references and earlier annotations into a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from trocar.arguments import as_list, check_choice
from trocar.dataset import Answer, Marks, Record
from trocar.errors import Action, InputError, Remedy
from trocar.formats.answers_import import read_answer_table
from trocar.formats.dialect import Dialect, Unannotated
from trocar.formats.image_finder import ImageFinder
from trocar.formats.images import check_size, images_under, is_image, read_image
from trocar.formats.label_files import TABLES, label_file, unread_labels, with_folders_as_procedures
from trocar.formats.marks_import import read_marks
from trocar.formats.video_frames import as_images
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.questions.marks.checks import check_marks
from trocar.study.enums import Clearance, Use
from trocar.study.folder import Study
from trocar.study.media import clearing, frames
from trocar.study.media.recognising import KnownFrames
from trocar.study.media.storing import add_imported
from trocar.study.opening import StudyLike, use_study
from trocar.study.people import links
from trocar.study.results import splits
from trocar.study.review.proposals import Proposed, propose
from trocar.study.review.references import import_reference
from trocar.study.work import readiness
from trocar.study.work.imported_annotations import add_answers
from trocar.workflows.answer_import import Origin, import_answers
from trocar.workflows.import_items import Imported, ItemFinder

Uses = Literal["training", "practice", "qualification", "gold"]


class _Source(NamedTuple):
    name: str
    use: Uses | None
    approved: bool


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
    proposals: bool = False,
    subfolders: bool = False,
) -> Imported:
    """Add an image, a folder of images, or a file of labels with its images.

    COCO, CVAT, YOLO, VOC, CholecT50 and PNG masks hold references or, if asked, `proposals` for
    workers to correct. A table holds earlier annotations or, if it names no workers, references:
    either marks, or answers to the study's own questions. `images` is the folder of the file's
    images, and `use` sets its frames aside. `approved` says that staff have seen the images
    already, so they need no clearing. With `subfolders`, each folder of images is a procedure. All
    images and labels are checked before any is added.

    `rename` takes the file's names of instruments, key points, questions and answers to the
    study's, as a mapping or as "THEIRS=OURS", and `ignore` has names to leave out. `unannotated`
    says what another tool's images with no annotation are: "empty" of instruments, or "unlabelled"
    frames to annotate.
    """
    for what, value, choices in (("use", use, Uses), ("choice", unannotated, Unannotated)):
        if value is not None:
            check_choice(what, value, get_args(choices))
    if subfolders and procedure:
        raise InputError("Name one procedure, or have the subfolders name them, but not both.")
    with use_study(study) as opened:
        path, folder, renamed = Path(path), Path(images) if images else None, _pairs(rename)
        items = ItemFinder(ImageFinder(path, folder), opened)
        if _may_hold_answers(path, opened.protocol) and (
            table := read_answer_table(path, opened.protocol, renamed, _texts(ignore))
        ):
            if proposals or subfolders:
                raise InputError("A table of answers gives no proposals, and names its procedures.")
            where = Origin(path.name, items, procedure, approved)
            return import_answers(opened, table, where, Use(use) if use else None)
        dialect = Dialect(
            opened.protocol, renamed, _texts(ignore), unannotated, proposals=proposals
        )
        records = [
            replace(record, procedure=procedure or record.procedure)
            for record in _read(path, folder, items, dialect)
        ]
        if subfolders:
            root = folder or (path if path.is_dir() else path.parent)
            records = with_folders_as_procedures(records, root)
        _check_purpose(records, path, use, proposals)
        with as_images(records) as pictured:
            known = _check_all(pictured, dialect.protocol, KnownFrames(opened, cleared=approved))
            return _add(opened, pictured, known, dialect, items, _Source(path.name, use, approved))


def _add(
    study: Study,
    records: Sequence[Record],
    known: Mapping[Path, int],
    dialect: Dialect,
    items: ItemFinder,
    source: _Source,
) -> Imported:
    before, added = frames.count_frames(study), []
    splits.adopt(study, records)
    for record in track(records, "Importing"):
        if record.reference is None and record.image in known:
            added.append((known[record.image], record))
            continue
        frame = add_imported(study, record, cleared=source.approved)
        if frame.clearance is Clearance.EXCLUDED:
            dialect.left_out["Images in a stretch that is excluded"] += 1
            continue
        added.append((frame.id, record))
        if record.reference is not None and dialect.proposals:
            propose(study, [Proposed(frame.id, MARKS, record.reference, source.name)])
        elif record.reference is not None:
            _add_reference(study, frame, record.reference, source)
    clearing.rank(study)
    answers = [(at, Answer(a.worker, a.marks)) for at, r in added for a in r.annotations]
    tally = add_answers(study, MARKS, answers, from_export=items.from_export)
    dialect.left_out["Annotations that have been withdrawn or do not count"] = tally["void"]
    labelled = sum(record.reference is not None for _, record in added)
    return Imported(
        images=len(records),
        new_frames=frames.count_frames(study) - before,
        references=0 if dialect.proposals else labelled,
        annotations=len(answers),
        new_annotations=tally["changed"],
        missing=readiness.missing(study),
        left_out=dict(+dialect.left_out),
        changed=dict(dialect.changed),
        proposals=labelled if dialect.proposals else 0,
    )


def _check_purpose(
    records: Sequence[Record], path: Path, use: Uses | None, proposals: bool
) -> None:
    if not records:
        raise InputError(f"{path} has no images in it.")
    if proposals and (use or all(record.reference is None for record in records)):
        raise InputError(
            "Proposals come from a file of labels that names no workers, and can't be set aside."
        )
    if use and (bare := next((r for r in records if r.reference is None), None)):
        raise InputError(
            f"A {use} frame needs a reference, and {bare.image.name} comes with none. Import "
            "a file of references, or set no frame aside."
        )


def _may_hold_answers(path: Path, protocol: Protocol) -> bool:
    return bool(protocol.questions) and path.suffix.lower() in TABLES and path.is_file()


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
    if path.is_file() and is_image(path):
        return [Record(path)]
    labels = label_file(path, images)
    if path.is_dir() and labels is None:
        for file in unread_labels(path):
            dialect.left_out[f"Any labels in {file.name}, which is imported by its own name"] += 1
        return [Record(image) for image in images_under(path)]
    if not dialect.protocol.classes:
        raise InputError(
            f"{path} is no image, folder of images or table of answers, and the study has no "
            "instruments that it could mark."
        )
    if labels:
        return labels.read(dialect, images)
    if path.suffix.lower() in TABLES:
        return read_marks(path, dialect, items, images)
    raise InputError(
        f"{path} is no image, folder, table, or COCO, CVAT, VOC or YOLO file.",
        Remedy("If it is a video, add it", Action.ADD_VIDEOS),
    )


def _add_reference(study: Study, frame: frames.Frame, marks: Marks, source: _Source) -> None:
    author = links.expert_called(study, "import")
    purpose = Use(source.use) if source.use else frame.use
    import_reference(study, author, frame.id, {MARKS: marks}, purpose, source.name)


def _check_all(
    records: Sequence[Record], protocol: Protocol, known: KnownFrames
) -> dict[Path, int]:
    """Gives the ids of the images that the study has already.

    A picture that comes twice is one frame, so its second label would replace the first.
    """
    first: dict[tuple[object, str], tuple[Path, Marks]] = {}
    ids = {}
    for record in track(records, "Checking images"):
        picture: object
        if not (frame := known.exported_as(record.image)):
            image = read_image(record.image)
            frame, size = known.imported_as(image), image.size
            picture = sha256(image.tobytes()).digest()
        if frame:
            ids[record.image], picture, size = frame.id, frame.id, frame.size
        check_size(record, size)
        answers = {f"The annotation by '{a.worker}'": a.marks for a in record.annotations}
        if record.reference is not None:
            answers["The reference"] = record.reference
        for whose, marks in answers.items():
            try:
                check_marks(marks, protocol, size)
            except InputError as error:
                raise InputError(f"{whose} for {record.image.name}: {error}") from None
            other, earlier = first.setdefault((picture, whose), (record.image, marks))
            if earlier != marks:
                also = "" if other == record.image else f", which is the same picture as {other},"
                raise InputError(
                    f"{whose} for {record.image}{also} is given twice, with other marks. Keep one."
                )
    return ids
