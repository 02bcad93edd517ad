"""Finding the images that a file of labels or captions names, wherever its tool put them."""

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from trocar.dataset import Size
from trocar.errors import InputError, Remedy
from trocar.formats.images import is_image, open_image

MAX_DEPTH = 6
"""How many levels of folders are searched."""
SPLITS = {
    "train": "train",
    "training": "train",
    "restval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}
_LABEL_FOLDERS = {"annotations", "annotation", "labels", "captions"}

_Parts = tuple[str, ...]


class MissingImageError(InputError):
    """No image has the name that a file lists."""


class ImageFinder:
    """Looks in and below `folder` or, if there is none, the folder of the `listing`.

    A name that is a path from there means that file. Any other means the image whose path ends
    most like it, so it may be an address, come from another machine, or lack its extension.
    """

    def __init__(self, listing: Path, folder: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"{folder} was named as the folder of images, but is not a folder.")
        self._listing, self._folder = listing, folder
        self._named: dict[Path, tuple[str, _Parts]] = {}

    def __call__(self, name: str, subset: str | None = None, size: Size | None = None) -> Path:
        """Find an image. Its `subset` and `size` choose among files of the same name."""
        path = self.place_of(name)
        inside = not self._folder or absolute(path).is_relative_to(self._root)
        if _is_file(path) and inside:
            found = path
        else:
            try:
                found = self._search(name, subset, size)
            except MissingImageError:
                if _is_file(path):
                    return path
                raise
        self._refuse_second_name(found, name)
        return found

    def place_of(self, name: str) -> Path:
        """Where the name leads, taken as a path."""
        return (self._folder or self._listing.parent) / name.replace("\\", "/")

    @cached_property
    def _root(self) -> Path:
        """COCO's layout keeps its files in `annotations`, beside the folders of images."""
        root = absolute(self._folder or self._listing.parent)
        return root.parent if not self._folder and _plain(root.name) in _LABEL_FOLDERS else root

    @cached_property
    def _images(self) -> dict[str, list[Path]]:
        """Every image by its name, both with and without the extension."""
        images = defaultdict(list)
        for image in _walk(self._root):
            for name in (image.name, image.stem):
                images[_plain(name)].append(image)
        return images

    @cached_property
    def _folders(self) -> set[str]:
        parents = {image.parent for images in self._images.values() for image in images}
        return {_plain(parent.name) for parent in parents if parent != self._root}

    def _search(self, name: str, subset: str | None, size: Size | None) -> Path:
        *folders, file_name = _parts(name)
        namesakes = self._images.get(file_name, [])
        shared = {image: self._shared_folders(image, folders) for image in namesakes}
        fitting = [image for image in namesakes if not self._strays(image, folders, shared[image])]
        if not fitting:
            raise self._missing(name, namesakes)
        most = max(shared[image] for image in fitting)
        likeliest = self._in_subset([i for i in fitting if shared[i] == most], subset)
        if size and len(likeliest) > 1:
            likeliest = [i for i in likeliest if open_image(i).size == size] or likeliest
        first, *others = likeliest
        if other := next((o for o in others if not filecmp.cmp(first, o, shallow=False)), None):
            raise InputError(
                f"{self._listing} lists the image '{name}', which could be {first} or {other}.",
                Remedy("Move one away, or name the folder that is meant", argument="images"),
            )
        return first

    def _place(self, image: Path) -> _Parts:
        return tuple(map(_plain, image.parent.relative_to(self._root).parts))

    def _shared_folders(self, image: Path, folders: Sequence[str]) -> int:
        pairs = zip(reversed(image.parent.parts), reversed(folders), strict=False)
        return [*(_plain(ours) == theirs for ours, theirs in pairs), False].index(False)

    def _strays(self, image: Path, folders: Sequence[str], shared: int) -> bool:
        """Whether it has the name but the wrong folder, as `case1/a.png` for `case2/a.png`."""
        place = self._place(image)
        if shared >= min(len(place), len(folders)) or folders[-1 - shared] in place:
            return False
        ours, theirs = place[-1 - shared], folders[-1 - shared]
        if _split_in(ours) and _split_in(theirs):
            return _split_in(ours) != _split_in(theirs)
        return theirs in self._folders or re.sub(r"\d", "", ours) == re.sub(r"\d", "", theirs)

    def _in_subset(self, images: list[Path], subset: str | None) -> list[Path]:
        """A file for one split says which in its own name, as `instances_val2017.json` does."""
        hint = _plain(subset or self._listing.stem)
        split = _split_in(hint)
        named = [i for i in images if any(f"_{hint}".endswith(f"_{p}") for p in self._place(i))]
        alike = [i for i in images if split and split in map(_split_in, self._place(i))]
        return (alike and [i for i in alike if i in named]) or alike or (subset and named) or images

    def _missing(self, name: str, namesakes: Sequence[Path]) -> MissingImageError:
        cause = f"{self._listing} lists the image '{name}', which is not in or below {self._root}."
        if namesakes:
            cause += f" {namesakes[0]} has its name, but is in another folder."
        if self._folder:
            return MissingImageError(f"{cause} Put it there, or take it out of the file.")
        return MissingImageError(cause, Remedy("Name the folder of images", argument="images"))

    def _refuse_second_name(self, image: Path, name: str) -> None:
        folders = _parts(name)[:-1]
        earlier, theirs = self._named.setdefault(absolute(image), (name, folders))
        if any(a != b for a, b in zip(reversed(folders), reversed(theirs), strict=False)):
            raise InputError(
                f"{self._listing} lists both '{earlier}' and '{name}', but there is only {image}. "
                "Keep the images in folders with the names that the file gives."
            )


def absolute(path: Path) -> Path:
    """An absolute path with its symbolic links unresolved, since label files use their names."""
    return Path(os.path.normpath(path.absolute()))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # An address may be too long to be a path.
        return False


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _parts(name: str) -> _Parts:
    """Label Studio gives a file on its own disk as `/data/local-files/?d=PATH`."""
    if re.match(r"\w{2,}://[^\[\]]*$|/data/", name):
        address = urlsplit(name)
        name = parse_qs(address.query).get("d", [unquote(address.path)])[0]
    parts = re.split(r"[/\\]", _plain(name))
    return (*(part for part in parts[:-1] if part not in ("", ".", "..")), parts[-1])


def _split_in(name: str) -> str | None:
    splits = {SPLITS[word] for word in re.findall("[a-z]+", name) if word in SPLITS}
    return splits.pop() if len(splits) == 1 else None


def _walk(root: Path) -> Iterator[Path]:
    """Links to folders are followed, and hidden files are left out."""
    for folder, below, names in os.walk(root, followlinks=True):
        here = Path(folder)
        is_deepest = len(here.relative_to(root).parts) == MAX_DEPTH
        below[:] = [] if is_deepest else sorted(n for n in below if not _leads_away(here / n))
        yield from (here / n for n in sorted(names) if n[0] != "." and is_image(Path(n)))


def _leads_away(folder: Path) -> bool:
    """Whether it is hidden, or is a link back to a folder above it."""
    if folder.name.startswith(".") or folder.name == "__MACOSX":
        return True
    return folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
