"""Which layout an export has, and which file it is."""

from pathlib import Path

from trocar.errors import InputError, Remedy
from trocar.formats.layouts import LAYOUTS, Layout, find_layout
from trocar.protocol import Protocol


def choose_layout(
    protocol: Protocol, format: str | None, variant: str | None, labels: str, size: str
) -> Layout:
    """A format or variant that is not given is chosen to fit what the study asks."""
    format = format or ("coco" if protocol.classes else "csv")
    is_graded = any(question.graded for question in protocol.questions)
    if variant == "answers" and labels != "best":
        raise InputError("The variant 'answers' has every kind of label, in its column 'source'.")
    if labels == "annotations":
        if format != "csv" or variant not in (None, labels):
            raise InputError("Each worker's own annotations can be exported as CSV only.")
        variant = labels if protocol.classes else "answers"
    elif format == "csv" and not (variant or protocol.classes):
        variant = "labels" if is_graded else "answers"
    elif format == "yolo" and not (variant or protocol.has_keypoints):
        variant = "segment" if all(each.is_outlined for each in protocol.placed) else "detect"
    layout = find_layout(format, variant)
    if layout.holds_any_item and size == "source":
        raise InputError("Every question's answers can be exported at the stored size only.")
    if not (protocol.classes or layout.holds_any_item or layout.holds == "sentences"):
        raise InputError(
            f"This study has no instruments, which is all that {format} '{layout.variant}' holds.",
            Remedy("Export its labels as a table", argument="format", value="csv"),
        )
    if layout.format == "deeplabcut" and not protocol.has_keypoints:
        raise InputError("DeepLabCut holds key points, and this study marks none.")
    if layout.holds == "labels" and not is_graded:
        raise InputError("The variant 'labels' is for choices, scales and comparisons.")
    return layout


def export_file(path: Path, layout: Layout) -> Path:
    """The file to write. A path with no export's suffix is a folder. Some formats fix the name."""
    own, suffixes = Path(layout.file_name), {Path(other.file_name).suffix for other in LAYOUTS}
    if path.is_dir() or not (path.exists() or path.suffix.lower() in {*suffixes, ".xlsx", ".zip"}):
        return path.resolve() / own
    wanted = own.name if layout.format in ("yolo", "voc", "png", "deeplabcut") else f"*{own.suffix}"
    if not Path(path.name.lower()).match(wanted):
        raise InputError(f"{path} can't be a {layout.format} export. Name a folder, or {wanted}.")
    return path.resolve()
