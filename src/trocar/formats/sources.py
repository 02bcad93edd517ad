"""The images and videos that a user names for a model to look at."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from trocar.arguments import as_list
from trocar.errors import InputError, Remedy

Sources = str | Path | Sequence[str | Path]


def files_named(sources: Sources, under: Callable[[Path], list[Path]], what: str) -> list[Path]:
    """The files that are named, each once.

    `under` lists those in a folder, and `what` names them in messages, as in "images".
    """
    files = []
    for source in map(Path, as_list(sources)):
        if not source.exists():
            raise InputError(f"{source} does not exist.")
        if not (found := under(source) if source.is_dir() else [source]):
            raise InputError(f"{source} has no {what} in it.")
        files += found
    if not files:
        raise InputError(f"No {what} are named, so there is nothing to look at.")
    return list(dict.fromkeys(files))


def refuse_namesakes(paths: Sequence[Path], folder: Path) -> None:
    for stem, count in Counter(path.stem.casefold() for path in paths).items():
        if count > 1:
            raise InputError(
                f"{count} files are called '{stem}', so their results would have one name in "
                f"{folder}.",
                Remedy(
                    "Describe or track them apart, giving each a folder of its own",
                    argument="output",
                ),
            )


def short_names(paths: Sequence[Path], what: str) -> dict[str, Path]:
    """Name each path by its last part or, if any two share one, from their common folder."""
    places = [path.resolve() for path in paths]
    if twice := [path for at, path in enumerate(paths) if places[at] in places[:at]]:
        raise InputError(f"The {what} {twice[0]} is named twice.")
    names = [place.name for place in places]
    if len(set(names)) < len(names):
        names = [place.relative_to(os.path.commonpath(places)).as_posix() for place in places]
    return dict(zip(names, paths, strict=True))
