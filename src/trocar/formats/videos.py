"""Which video files make up which procedure: by their names, or by a manifest."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from trocar.dataset import procedure_key
from trocar.errors import InputError, Remedy
from trocar.formats.table import OPERATION_HEADINGS, numbers, read_table, require_filled

SUFFIXES = {
    *(".avi", ".m2ts", ".m2v", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"),
    *(".ts", ".vob", ".webm", ".wmv"),
}
MANIFEST = {
    "file": ["file", "file name", "path", "video"],
    "procedure": list(OPERATION_HEADINGS),
    "order": ["order", "part"],
}

log = logging.getLogger(__name__)


def find_procedures(paths: Iterable[Path], manifest: Path | None = None) -> dict[str, list[Path]]:
    """Each procedure's files, in order. A path is a video, or a folder to look in and below.

    A video that no manifest lists is a procedure of its own, named after its file. With a manifest
    and no paths, every procedure in it is taken; with paths, those that they have a part of.
    """
    videos = _videos_in(paths)
    if manifest is None and not videos:
        raise no_videos_named()
    procedures = _read_manifest(manifest, videos) if manifest else {}
    listed = {file.resolve() for files in procedures.values() for file in files}
    names = {procedure_key(name): name for name in procedures}
    for video in (video for video in videos if video.resolve() not in listed):
        if (name := names.get(procedure_key(video.stem))) is not None:
            raise InputError(
                f"{procedures[name][0]} and {video} would both be the procedure '{name}'.",
                Remedy("Rename one, or say which is which", argument="manifest"),
            )
        if manifest:
            log.warning("%s is not in %s, so it is a procedure of its own.", video, manifest)
        procedures[video.stem], names[procedure_key(video.stem)] = [video], video.stem
    return procedures


def listed_files(paths: Iterable[Path], manifest: Path | None) -> set[Path]:
    """Those of `find_procedures`' files whose procedure the manifest states."""
    procedures = _read_manifest(manifest, _videos_in(paths)) if manifest else {}
    return {file for files in procedures.values() for file in files}


def is_video(path: Path) -> bool:
    """Whether its extension is a video's."""
    return path.suffix.lower() in SUFFIXES


def videos_under(folder: Path) -> list[Path]:
    """The videos in a folder and below it, but none that is hidden or in a hidden folder."""
    return sorted(
        file
        for file in folder.rglob("*")
        if is_video(file)
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def no_videos_named() -> InputError:
    remedy = Remedy("Name a video or a folder of videos, or list them", argument="manifest")
    return InputError("There is no video to read.", remedy)


def _videos_in(paths: Iterable[Path]) -> list[Path]:
    return list({video.resolve(): video for path in paths for video in videos_at(path)}.values())


def videos_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (videos := videos_under(path)):
        raise InputError(f"{path} has no video in it: no file ends in .mp4, .avi or the like.")
    return videos


def _read_manifest(path: Path, videos: list[Path]) -> dict[str, list[Path]]:
    table = read_table(path, MANIFEST)
    require_filled(table, MANIFEST, path)
    by_name = defaultdict(list)
    for video in videos:
        by_name[video.name.casefold()].append(video)
    files = {row: _find(name, path, by_name, row) for row, name in table["file"].items()}
    table["file"] = pd.Series(files)
    table["order"] = numbers(table["order"], path)
    table["patient"] = table["procedure"].str.normalize("NFKC").map(procedure_key)
    for columns, what in (["file"], "file"), (["patient", "order"], "procedure and order"):
        if (again := table.index[table.duplicated(columns)]).size:
            raise InputError(f"{path}, row {again[0]}: an earlier row has the same {what}.")
    given = {video.resolve() for video in videos}
    procedures = {}
    for _, rows in table.groupby("patient", sort=False):
        if given and given.isdisjoint(rows["file"]):
            continue
        for row, file in rows["file"].items():
            if not file.is_file():
                raise InputError(f"{path}, row {row}: there is no {file}.")
        procedures[rows["procedure"].iloc[0]] = rows.sort_values("order")["file"].tolist()
    return procedures


def _find(name: str, manifest: Path, by_name: Mapping[str, list[Path]], row: object) -> Path:
    """A file is where the manifest says, from its own folder, or else among the videos named."""
    relative = Path(name.replace("\\", "/"))
    if (beside := manifest.parent / relative).is_file():
        return beside.resolve()
    ending, videos = f"/{relative.as_posix().casefold()}", by_name.get(relative.name.casefold(), [])
    found = [video for video in videos if video.absolute().as_posix().casefold().endswith(ending)]
    if len(found) > 1:
        raise InputError(
            f"{manifest}, row {row}: '{name}' could be {found[0]} or {found[1]}. Add its folder."
        )
    return (found[0] if found else beside).resolve()
