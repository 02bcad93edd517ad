"""What all imports of labels share: finding a table's items, and saying what came in."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from trocar.errors import Action, InputError, Remedy
from trocar.formats.image_finder import ImageFinder, MissingImageError
from trocar.study.folder import Study
from trocar.study.media import frames


@dataclass(frozen=True)
class Imported:
    """`missing` is what the study still needs before it admits workers.

    `new_annotations` are those of the file's `annotations` that the study did not have as they are.
    `left_out` counts what the file has and the study did not take, by what it is, and `changed`
    what it took in another form.
    """

    images: int
    new_frames: int
    references: int
    annotations: int
    new_annotations: int
    missing: list[str]
    left_out: dict[str, int]
    changed: dict[str, int] = field(default_factory=dict)
    proposals: int = 0


class ItemFinder:
    """A table's item is an image near it or, failing that, one of the study's by its name."""

    def __init__(self, near: ImageFinder, study: Study) -> None:
        self._near, self._study = near, study
        self._folders: dict[Path, Path] = {}
        self.from_export = True
        """Whether every item so far is named as the study's exports name a frame."""

    def __call__(self, item: str) -> Path:
        name, folder = Path(item).name.casefold(), Path(item).parent
        stored = {file for file in self._stored.get(name, ()) if file.suffix != ".mp4"}
        self.from_export &= any(image.name == name for image in stored)
        try:
            return self._near(item)
        except MissingImageError:
            if len(stored) != 1 or self._folders.setdefault(min(stored), folder) != folder:
                raise
        if not (image := min(stored)).is_file():
            raise InputError(
                f"The study has lost the file of '{item}', and there is none beside the table.",
                Remedy("Put the image there, or make it again", Action.REPAIR_STUDY),
            )
        return image

    def clip(self, item: str) -> Path:
        """One of the study's by its name, or else a video that lies where the table says."""
        name = Path(item.replace("\\", "/")).name.casefold()
        stored = {file for file in self._stored.get(name, ()) if file.suffix == ".mp4"}
        self.from_export &= any(file.name == name for file in stored)
        if (beside := self._near.place_of(item)).is_file():
            return beside
        if len(stored) == 1:
            return min(stored)
        problem = "has several clips of that name" if stored else "has no clip of that name"
        raise InputError(
            f"There is no {beside}, and the study {problem}.",
            Remedy("Import the clips first, or name their folder", argument="images"),
        )

    @cached_property
    def _stored(self) -> dict[str, set[Path]]:
        stored = defaultdict(set)
        for file, imported_as in frames.list_files(self._study):
            for name in (file, Path(imported_as)) if imported_as else (file,):
                stored[name.name.casefold()].add(file)
                stored[name.stem.casefold()].add(file)
        return stored
