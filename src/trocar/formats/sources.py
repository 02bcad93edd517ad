"""The images and videos that a user names for a model to look at."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from trocar.arguments import as_list
from trocar.errors import InputError, Remedy

Sources = str | Path | Sequence[str | Path]


def files_named(sources: Sources, under: Callable[[Path], list[Path]], what: str) -> list[Path]:
    """Each once. `under` lists a folder's, and `what` is such as "images"."""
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
