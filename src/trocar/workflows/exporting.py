"""Writing a study's data set in a format that other tools read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from trocar.crowd.consensus import merge_annotations
from trocar.crowd.labels import DEFAULT
from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.coco import write_coco
from trocar.formats.files import write_atomically
from trocar.formats.karpathy import write_karpathy
from trocar.formats.marks_csv import write_annotations, write_marks
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.study.folder import Study
from trocar.study.records import read_records

Labels = Literal["best", "consensus", "references", "annotations"]
FILE_NAMES = {"coco": "annotations.json", "csv": "marks.csv", "captions": "captions.json"}


@dataclass(frozen=True)
class Exported:
    """`left_out` counts the study's frames that have no label of the kind asked for."""

    path: Path
    frames: int
    left_out: int


def export_dataset(
    study: str | Path,
    path: str | Path,
    *,
    format: str = "coco",
    labels: Labels = "best",
    method: str = DEFAULT,
) -> Exported:
    """Write the file `path`, or one in the folder `path`, and the frames in `images/` beside it.

    `best` labels are a frame's reference where it has one, else the consensus by `method`.
    `annotations` are each worker's own, and go to CSV only.
    """
    if format not in FILE_NAMES:
        raise InputError(f"There is no format '{format}'. Choose from: {', '.join(FILE_NAMES)}.")
    if labels == "annotations" and format != "csv":
        raise InputError("Each worker's own annotations can be exported as CSV only.")
    with Study(Path(study)) as opened:
        protocol, records = opened.protocol, read_records(opened)
    if format == "captions":
        chosen = [record for record in records if record.sentences]
    else:
        chosen = _labelled(records, protocol, labels, method)
    if not chosen:
        wanted = "an instruction" if format == "captions" else "such labels"
        raise InputError(f"No frame of the study has {wanted} yet, so there is nothing to export.")

    file = (
        Path(path) / FILE_NAMES[format]
        if Path(path).is_dir() or not Path(path).suffix
        else Path(path)
    )
    writers: dict[str, Callable[[Path, Sequence[Record]], None]] = {
        "coco": lambda file, records: write_coco(file, records, protocol),
        "csv": write_annotations if labels == "annotations" else write_marks,
        "captions": write_karpathy,
    }
    writers[format](
        file, [_copy_image(record, file.parent) for record in track(chosen, "Copying frames")]
    )
    return Exported(file.resolve(), len(chosen), len(records) - len(chosen))


def _labelled(
    records: list[Record], protocol: Protocol, labels: Labels, method: str
) -> list[Record]:
    if labels == "annotations":
        return [record for record in records if record.annotations]
    if labels != "references":
        records = merge_annotations(records, protocol, method).records
    if labels == "consensus":
        records = [replace(record, reference=None) for record in records]
    return [record for record in records if record.marks is not None]


def _copy_image(record: Record, folder: Path) -> Record:
    relative = Path("images", record.image.name)
    if not (folder / relative).exists():  # Its name is its digest, so one that exists is the same.
        write_atomically(folder / relative, record.image.read_bytes())
    return replace(record, image=relative)
