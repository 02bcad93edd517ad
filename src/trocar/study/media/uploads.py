"""The files that a browser may name: its uploads, and those in the folders given to the server.

A browser never names a path. It gets a key for each file, and only a key that leads to a file
inside one of those folders is taken back.
"""

import errno
import filecmp
import lzma
import os
import re
import shutil
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal

from trocar.errors import InputError, NotFoundError
from trocar.formats.images import is_image
from trocar.formats.scratch import scratch_folder
from trocar.formats.videos import is_video
from trocar.progress import track
from trocar.study.folder import UPLOADS, Study

UNFINISHED = "unfinished-uploads"
MOST_BYTES = 100 * 10**9
MOST_IN_AN_ARCHIVE = 200_000
SPARE_BYTES = 10**9
"""What is left free on the disk, for the workers' answers."""
ABANDONED_AFTER_S = 24 * 3600
MOST_LOOKED_AT, DEEPEST = 50_000, 4

FileKind = Literal["video", "transcript", "table", "labels", "archive", "image", "folder"]
_KINDS: dict[FileKind, set[str]] = {
    "transcript": {".vtt", ".srt"},
    "table": {".csv", ".tsv", ".txt", ".xlsx"},
    "labels": {".json", ".xml", ".yaml", ".yml"},
    "archive": {".zip"},
}
_MOST_OF_A_KIND = 200
"""With more files of one kind, such as a label file for each image, only the folder is listed."""


@dataclass(frozen=True)
class Offered:
    key: str
    name: str
    kind: FileKind
    path: Path


@dataclass(frozen=True)
class Files:
    study: Study
    given: Sequence[Path] = ()

    @property
    def roots(self) -> list[Path]:
        return [self.study.folder / UPLOADS, *self.given]

    def listed(self) -> list[Offered]:
        """The files and folders on offer. Images in a subfolder are offered only as that folder."""
        return [
            Offered(
                f"{at}/{relative}", str(PurePosixPath(root.name * bool(at), relative)), kind, path
            )
            for at, root in enumerate(self.roots)
            for path, kind in _walk(root)
            if (relative := path.relative_to(root).as_posix()).isprintable()
            and (at or path != root)
        ]

    def path_of(self, key: str) -> Path:
        number, _, relative = key.partition("/")
        root = {str(at): root for at, root in enumerate(self.roots)}.get(number)
        if root and relative.isprintable() and len(relative) < 1000:
            path = root / relative
            is_own = (
                UNFINISHED not in path.parts and ".." not in path.parts and os.path.lexists(path)
            )
            if is_own and path.resolve().is_relative_to(root.resolve()):
                return path
        raise NotFoundError("That file is not there any more. Reload the page.")

    def delete(self, key: str) -> None:
        """Delete an upload. Files in the other folders can't be deleted."""
        if (path := self.path_of(key)).parent != self.roots[0]:
            raise InputError("Only a file that was uploaded can be deleted here.")
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def unfinished_folder(study: Study) -> Path:
    return study.folder / UPLOADS / UNFINISHED


def check_upload(study: Study, name: str, size: int | None) -> None:
    if _kind_of(Path(name)) is None:
        raise InputError(
            f"'{name[:80]}' is not a video, image, table, transcript, label file or ZIP archive."
        )
    if not size or size < 0:
        raise InputError(f"'{name[:80]}' is empty.")
    _require_room(study, size, name[:80])


def keep(study: Study, uploaded: Path, name: str) -> Path:
    """Move a finished upload into place, and return its path.

    If another file has its name, it gets a numbered one. If that file is identical, only one copy
    is kept.
    """
    plain = Path(re.sub(r"[^\w.()+ -]", "_", re.split(r"[/\\]", name)[-1]).lstrip(". "))
    stem = plain.stem[:60]
    for number in count(1):
        path = (
            study.folder / UPLOADS / f"{stem}{f' (upload {number})' * (number > 1)}{plain.suffix}"
        )
        if not path.exists():
            uploaded.rename(path)
            break
        if path.is_file() and filecmp.cmp(path, uploaded, shallow=False):
            uploaded.unlink()
            break
    return path


def unpack(study: Study, archive: Path) -> Path:
    """Unpack a ZIP archive into a folder of its name. The archive is deleted, even if refused."""
    names = (archive.with_name(f"{archive.stem}{f' (upload {n})' * (n > 1)}") for n in count(1))
    try:
        with zipfile.ZipFile(archive) as opened, scratch_folder(unfinished_folder(study)) as draft:
            if len(members := opened.infolist()) > MOST_IN_AN_ARCHIVE:
                raise InputError(f"{archive.name} has more than {MOST_IN_AN_ARCHIVE:,} files.")
            _require_room(study, sum(member.file_size for member in members), archive.name)
            for member in track(members, "Unpacking"):
                opened.extract(member, draft)
            return draft.rename(
                next(name for name in names if not name.exists() and name.name != UNFINISHED)
            )
    except (zipfile.BadZipFile, RuntimeError, zlib.error) as error:
        raise InputError(f"{archive.name} can't be unpacked: {error}.") from None
    except (EOFError, UnicodeDecodeError, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # The disk is at fault, and not the archive.
        raise InputError(f"{archive.name} can't be unpacked: it is damaged.") from None
    finally:
        archive.unlink(missing_ok=True)


def clear_abandoned(study: Study) -> None:
    for file in unfinished_folder(study).glob("*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > ABANDONED_AFTER_S:
                file.unlink()


def _require_room(study: Study, size: int, name: str) -> None:
    if size > MOST_BYTES:
        raise InputError(f"'{name}' is larger than the limit of {MOST_BYTES // 10**9} GB.")
    if size > (free := shutil.disk_usage(study.folder).free) - SPARE_BYTES:
        raise InputError(
            f"'{name}' takes {size / 10**9:.1f} GB, and the study's disk has {free / 10**9:.1f} GB "
            "free, of which 1 GB is kept for answers."
        )


def _kind_of(path: Path) -> FileKind | None:
    kinds = (kind for kind, suffixes in _KINDS.items() if path.suffix.lower() in suffixes)
    return next(kinds, "video" if is_video(path) else "image" if is_image(path) else None)


def _walk(root: Path) -> Iterator[tuple[Path, FileKind]]:
    budget = MOST_LOOKED_AT
    for at, folders, names in os.walk(root):
        here = Path(at)
        is_deepest = (
            len(here.relative_to(root).parts) == DEEPEST or (budget := budget - len(names) - 1) < 0
        )
        folders[:] = (
            []
            if is_deepest
            else sorted(n for n in folders if n[0] != "." and n not in (UNFINISHED, "__MACOSX"))
        )
        yield here, "folder"
        found = [(here / n, k) for n in sorted(names) if n[0] != "." and (k := _kind_of(Path(n)))]
        counts = Counter(kind for _, kind in found)
        for path, kind in found:
            is_one_of_many = (kind != "video" and counts[kind] > _MOST_OF_A_KIND) or (
                kind == "image" and here != root
            )
            if not is_one_of_many and not path.is_symlink():
                yield path, kind
