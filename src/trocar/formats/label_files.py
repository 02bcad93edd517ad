"""Which format of labels a file or a folder is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats import cholect50, coco_import, cvat_import, png_masks, voc, yolo_import
from trocar.formats.dialect import Dialect, Named
from trocar.formats.image_finder import SPLITS, absolute
from trocar.formats.images import images_under
from trocar.formats.mask_table import FILE_NAMES, read_mask_table

TABLES = ".csv", ".tsv", ".txt", ".xlsx"
VOC_CLASSES = "labels.txt"
_NO_PROCEDURES = {*SPLITS, *png_masks.IMAGE_FOLDERS, "videos"}


@dataclass(frozen=True)
class LabelFile:
    path: Path
    reader: Callable[[Path, Dialect, Path | None], list[Record]]
    classes: Callable[[], list[Named]]

    def read(self, dialect: Dialect, images: Path | None) -> list[Record]:
        return self.reader(self.path, dialect, images)


def label_file(path: Path, images: Path | None = None) -> LabelFile | None:
    """Recognise a file or folder of labels. None for images, or a table of marks or answers."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if path.is_file() and path.name == VOC_CLASSES and voc.voc_files(path.parent / "Annotations"):
        return label_file(path.parent)
    if (path.is_dir() or suffix == ".json") and cholect50.cholect50_labels(path):
        return LabelFile(
            path, cholect50.import_cholect50, lambda: cholect50.cholect50_classes(path)
        )
    if (path.is_dir() or suffix == ".xml") and voc.voc_files(path):
        return LabelFile(path, voc.read_voc, lambda: voc.voc_classes(path))
    if path.is_dir():
        return _in_folder(path, images)
    if suffix in TABLES and path.stat().st_size < 2**20 and _is_mask_table(path):
        return LabelFile(path, png_masks.read_png_masks, lambda: png_masks.mask_classes(path))
    if suffix in (".yaml", ".yml") or path.name.lower() in yolo_import.NAME_LISTS:
        return LabelFile(
            path, yolo_import.read_yolo, lambda: yolo_import.yolo_classes(path, images)
        )
    if suffix == ".json":
        return LabelFile(path, coco_import.read_coco, lambda: coco_import.coco_classes(path))
    if suffix == ".xml":
        return LabelFile(path, cvat_import.read_cvat, lambda: cvat_import.cvat_classes(path))
    return None


def unread_labels(folder: Path) -> list[Path]:
    """Files in a folder of images that may label them."""
    near = (*folder.glob("[!.]*"), *folder.glob("[aA]nnotations/[!.]*"))
    return sorted(file for file in near if file.suffix.lower() in (".json", ".xml"))


def with_folders_as_procedures(records: Sequence[Record], root: Path) -> list[Record]:
    """Each image's first folder below `root` that is not called `images`, `train` or such."""
    named = []
    for record in records:
        image = absolute(record.image)
        above = next(each for each in absolute(root / "*").parents if image.is_relative_to(each))
        folders = image.parent.relative_to(above).parts
        if not (own := [name for name in folders if name.casefold() not in _NO_PROCEDURES]):
            raise InputError(f"{record.image} is in no subfolder that could name its procedure.")
        named.append(replace(record, procedure=own[0]))
    return named


def _is_mask_table(path: Path) -> bool:
    try:
        return bool(read_mask_table(path))
    except InputError:
        if FILE_NAMES.fullmatch(path.name) and path.name.lower() not in yolo_import.NAME_LISTS:
            raise
        return False


def _in_folder(folder: Path, images: Path | None) -> LabelFile | None:
    heads = (*yolo_import.NAME_LISTS, "data.yaml", "data.yml", "dataset.yaml")
    for file in sorted((*folder.glob("*"), *folder.glob("masks/*"))):
        is_head = file.name.lower() in heads or FILE_NAMES.fullmatch(file.name)
        if is_head and (found := label_file(file, images)):
            return found
    for image in images_under(folder):
        places = {part.casefold() for part in (folder.name, *image.relative_to(folder).parts[:-1])}
        is_mask = places & {"masks", "segmentationclass"} or image.stem.endswith("_mask")
        if is_mask and image.suffix.lower() == ".png":
            raise InputError(
                f"{image} seems to be a mask, and {folder} has no table of its classes. Add "
                "classes.csv, with the columns name and index or colour, or import only the images."
            )
    return None
