"""Where the images and label files of a YOLO data set are, whichever tool laid it out."""

from collections.abc import Iterator
from pathlib import Path

from trocar.errors import InputError
from trocar.formats.image_finder import ImageFinder, absolute
from trocar.formats.images import images_under, is_image
from trocar.formats.text import read_text


def label_folder(images: Path) -> Path:
    """Ultralytics puts `labels` for the last `images` in a path.

    >>> label_folder(Path("images/pilot/images/val")).as_posix()
    'images/pilot/labels/val'
    """
    for folder in (images, *images.parents):
        if folder.name == "images":
            return folder.with_name("labels") / images.relative_to(folder)
    return images


def labels_by_image(
    path: Path, root: str, entries: list[str], find: ImageFinder
) -> dict[Path, Path]:
    """Where each image's label file would be. Every label file in those folders needs its image.

    `entries` are the folders and lists of images that `path` names, under its `root`.
    """
    pairs: dict[Path, Path] = {}
    folders = []
    places = dict.fromkeys(_locate(entry, path, root) for entry in entries or ["images"])
    for place in places:
        if place and place.is_file():
            listed = dict(_listed(place, find))
            pairs |= listed
            folders += [file.parent for file in listed.values()]
        elif place:
            pairs |= {image: _labels_of(image) for image in images_under(place)}
            folders.append(label_folder(place))
    if not folders:
        raise InputError(
            f"{path} names no folder of images or labels that is there. Correct its 'train' and "
            "'val', or put it back beside its folders."
        )
    taken = set(pairs.values())
    for folder in dict.fromkeys(folders):
        for file in sorted(set(folder.rglob("[!.]*.txt")) - taken - {*places}):
            if file.name not in ("classes.txt", "train.txt", "val.txt", "test.txt"):
                taken.add(file)
                name = file.with_suffix("").relative_to(folder).as_posix()
                image = absolute(find(name, _subset(folder)))
                if pairs.setdefault(image, file) != file and pairs[image].is_file():
                    raise InputError(f"{file} and {pairs[image]} both label {image}. Delete one.")
                pairs[image] = file
    _refuse_shared_labels(pairs)
    return pairs


def _subset(labels: Path) -> str:
    return labels.parent.name if labels.name == "labels" else labels.name


def _refuse_shared_labels(pairs: dict[Path, Path]) -> None:
    first: dict[Path, Path] = {}
    for image, file in pairs.items():
        if first.setdefault(file, image) != image and file.is_file():
            raise InputError(f"{file} could label {first[file]} or {image}. Move one away.")


def _locate(entry: str, path: Path, root: str = "") -> Path | None:
    """The path as it is given or, if it is Roboflow's or another machine's, its end beside `path`.

    Roboflow begins its paths with `../`, though its folders are beside the file. A folder of images
    is also known by its labels, which CVAT may export without the images.
    """
    home, given = absolute(path.parent), Path(root.replace("\\", "/"))
    given /= entry.replace("\\", "/")
    tails = [Path(*given.parts[at:]) for at in range(len(given.parts))] or [given]
    found = [
        place
        for place in (absolute(home / tail) for tail in tails)
        if place.exists() or label_folder(place).is_dir()
    ]
    beside = [place for place in found if place.is_relative_to(home)]
    if beside and beside[0] != found[0]:
        raise InputError(
            f"{path}: '{entry}' could be {found[0]} or {beside[0]}. For the second, write its "
            "path from that file's folder, with no 'path'. For the first, move the file."
        )
    return found[0] if found else None


def _listed(listing: Path, find: ImageFinder) -> Iterator[tuple[Path, Path]]:
    """CVAT names its images in a text file for each split, and puts `data/` before each."""
    for name in filter(None, map(str.strip, read_text(listing).splitlines())):
        if not is_image(Path(name)):
            raise InputError(f"{listing} should list images, but has '{name[:80]}'.")
        image = absolute(find(name, listing.stem))
        folder = _locate(name.replace("\\", "/").rpartition("/")[0], listing)
        by_name = _labels_of((folder or image.parent) / image.name)
        yield image, by_name if by_name.is_file() else _labels_of(image)


def _labels_of(image: Path) -> Path:
    return label_folder(image.parent) / f"{image.stem}.txt"
