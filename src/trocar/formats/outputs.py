"""Whether a file may be replaced. Every output that a user asks for is written through here.

Trocar replaces or removes only what it wrote there itself, or the very file that the user named.

- A file that has been edited since is the user's.
- A file that belongs to another output, or was made from another study or run, stays.
- An input, or one of a study's or a run's own files, is never replaced, even if it is named.
- An output's files are all written and checked before any is replaced.

    with Output(path, named=True, inputs=[table]).replacing() as draft:
        write_table(draft, consensus)

Drafts lie in the system's folder for temporary files, since an output's folder may be published.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from trocar.errors import InputError
from trocar.formats.output_listing import (
    LISTING,
    Entry,
    as_they_are,
    digest_of,
    files_under,
    read_listing,
    write_listing,
)
from trocar.formats.reserved import may_be_reserved, reserved_by
from trocar.formats.scratch import scratch_folder

CHECKSUMS = "SHA256SUMS"
_WAY_OUT = "Nothing was replaced. Move it away, or write to another place."


@dataclass(frozen=True)
class Output:
    """The file `path`, and whatever is written beside it: images, tables, a data card.

    `named` says that the user gave this very file, and not just its folder or nothing.
    `inputs` are the files that the command reads. `source` tells the study or run that it is made
    from apart from any other. It is stored beside the output, so it must be no secret and no path.
    """

    path: Path
    _: KW_ONLY
    named: bool = False
    inputs: Collection[Path] = ()
    source: str | None = None

    def check(self, unlisted: Callable[[Path], Entry] | None = None) -> None:
        """Refuse now, before any long work, if `path` itself may not be written."""
        self._folder(unlisted).check([self.path.name])

    @contextmanager
    def replacing(self, unlisted: Callable[[Path], Entry] | None = None) -> Iterator[Path]:
        """Give a path to write in place of `path`, in an empty folder for all that goes with it.

        If the block succeeds, all of that takes the place of the last output of this name, whose
        other files are removed. If it fails, nothing has changed. `unlisted` is for a format that
        shows by itself which files Trocar wrote. It is asked if the folder has no record of `path`.
        """
        self.check(unlisted)
        with scratch_folder() as draft:
            yield draft / self.path.name
            with _alone_in(self.path.parent):
                self._folder(unlisted).publish(draft)

    def remove(self) -> bool:
        """Remove what is still Trocar's of the last output of this name. Is `path` itself gone?"""
        if not (self.path.parent / LISTING).exists():
            return False
        with _alone_in(self.path.parent):
            folder = self._folder()
            if folder.has_another_source or not folder.own.files:
                return False
            folder.conclude({})
        return not self.path.exists()

    def _folder(self, unlisted: Callable[[Path], Entry] | None = None) -> "_Folder":
        folder = _Folder(self.path.parent, self.path.name, self.source, self.inputs, self.named)
        if unlisted and not folder.own.files and self.path.is_file():
            folder.own = unlisted(self.path)
        return folder


def check_together(*outputs: Output) -> None:
    """Check all of a command's outputs before the first is written."""
    for at, output in enumerate(outputs):
        output.check()
        if output.path.resolve() in [earlier.path.resolve() for earlier in outputs[:at]]:
            raise InputError(f"{output.path} is named for two outputs. Give each its own file.")


def check_new_folder(folder: Path) -> None:
    """Check the place for an output that is a whole new folder, and replaces nothing."""
    if folder.exists():
        raise InputError(f"{folder} exists already. Name a new folder.")
    _check_unreserved(folder)
    _check_writable(folder.parent)


def check_release_folder(folder: Path) -> None:
    """Refuse a folder unless it is new, is empty, or holds a release."""
    if folder.is_file() or (any(folder.glob("*")) and not (folder / CHECKSUMS).is_file()):
        raise InputError(f"{folder} holds other files. Name a new or empty folder.")
    _check_unreserved(folder)
    _check_writable(folder.parent)


@contextmanager
def releasing(folder: Path, then: Callable[[], object] = lambda: None) -> Iterator[Path]:
    """Give an empty folder, whose files get checksums and then go to `folder`.

    A release never replaces anything. If `folder` has these very files, there is nothing to do.
    `then` is called when nothing else can go wrong.
    """
    check_release_folder(folder)
    with scratch_folder(next(each for each in folder.parents if each.exists())) as draft:
        yield draft
        listed = as_they_are(draft, files_under(draft)).files
        sums = "".join(f"{digest}  {name}\n" for name, [digest] in listed.items())
        (draft / CHECKSUMS).write_bytes(sums.encode())
        with _alone_in(folder):
            if not any(folder.glob("*")):
                then()
                folder.mkdir(parents=True, exist_ok=True)
                for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == CHECKSUMS):
                    shutil.move(entry, folder)
            elif as_they_are(folder, files_under(folder)) == as_they_are(draft, files_under(draft)):
                then()
            else:
                raise InputError(
                    f"{folder} holds another release, or other files beside this one. Nothing was "
                    "changed. Name a new folder."
                )


@contextmanager
def adding(
    folder: Path, names: Sequence[str], *, source: str, inputs: Collection[Path] = ()
) -> Iterator[Path]:
    """Give an empty folder, whose files join those that `source` has made in `folder` before.

    This is for a command that writes a file or a few for each of its inputs, so nothing is removed.
    `names` are the files that it expects to write, which are checked before the work starts.
    """
    _Folder(folder, source, source, inputs).check(names)
    with scratch_folder() as draft:
        yield draft
        with _alone_in(folder):
            _Folder(folder, source, source, inputs).publish(draft, keep_earlier=True)


class _Folder:
    """An output folder. `own` lists the files of the output `name`, and `others` the rest."""

    def __init__(
        self,
        path: Path,
        name: str,
        source: str | None,
        inputs: Collection[Path],
        named: bool = False,
    ) -> None:
        self.path, self.name, self.source, self.named = path, name, source, named
        self.inputs = {_identity(file) for file in map(Path, inputs) if file.exists()}
        self.others = read_listing(path)
        self.own = self.others.pop(name, Entry())
        self.shared = {file for entry in self.others.values() for file in entry.files}

    @property
    def has_another_source(self) -> bool:
        return not self.named and self.own.source not in (None, self.source)

    def check(self, names: Iterable[str]) -> None:
        _check_writable(self.path)
        checked = set()
        for name in names:
            folder, _, base = name.rpartition("/")
            if (
                folder in checked
                and not may_be_reserved(base)
                and not os.path.lexists(f"{self.path}/{name}")
            ):
                continue
            checked.add(folder)
            self._check_place(file := self.path / name)
            if file.exists() and (objection := self._objection(name)):
                raise InputError(f"{file} {objection}. {_WAY_OUT}")

    def publish(self, draft: Path, keep_earlier: bool = False) -> None:
        new = as_they_are(draft, files_under(draft)).files
        changed = [name for name in new if not self._holds(name, new[name])]
        self.check(changed)
        self.path.mkdir(parents=True, exist_ok=True)
        # One file that the user names needs no record: it is replaced whenever it is named again.
        recorded = {} if self.named and list(new) == [self.name] else new
        with scratch_folder(self.path) as arrived:
            for at, name in enumerate(changed):  # A full disk stops this, with nothing replaced.
                shutil.copyfile(draft / name, arrived / str(at))
            both = {name: self.own.files.get(name, []) + recorded[name] for name in recorded}
            self._record(self.own.files | both)
            for folder in {name.rpartition("/")[0] for name in changed}:
                (self.path / folder).mkdir(parents=True, exist_ok=True)
            for at, name in sorted(enumerate(changed), key=lambda pair: pair[1] == self.name):
                shutil.move(arrived / str(at), self.path / name)
        self.shared |= new.keys()
        self.conclude(self.own.files | recorded if keep_earlier else recorded)

    def conclude(self, files: dict[str, list[str]]) -> None:
        """Record `files` as the output, and remove what only the last one had."""
        for name in self.own.files.keys() - files.keys() - self.shared:
            if self._holds(name, self.own.files[name]):
                self._remove(self.path / name)
        self._record(files)

    def _check_place(self, file: Path) -> None:
        _check_unreserved(file)
        if file.exists() and _identity(file) in self.inputs:
            raise InputError(f"{file} is an input, so it can't be an output. Name another file.")
        if file.exists() and not file.is_file():
            kind = "a folder" if file.is_dir() else "no ordinary file"
            raise InputError(f"{file} is {kind}. Name a file to write.")
        if not (nearest := next(each for each in file.parents if each.exists())).is_dir():
            raise InputError(f"{nearest} is a file, where a folder is needed. {_WAY_OUT}")

    def _objection(self, name: str) -> str | None:
        if self.named and name == self.name:
            return None
        if name in self.shared:
            return "belongs to another output, or was made from another study or run"
        if name not in self.own.files:
            return "is in the way, and Trocar has no record of having written it"
        if not self._holds(name, self.own.files[name]):
            return "has been changed since Trocar wrote it"
        return "was made from another study or run" if self.has_another_source else None

    def _holds(self, name: str, digests: Collection[str]) -> bool:
        return (file := self.path / name).is_file() and digest_of(file) in digests

    def _record(self, files: dict[str, list[str]]) -> None:
        if files or self.own.files:
            own = Entry(source=self.source, files=files)
            write_listing(self.path, self.others | {self.name: own})

    def _remove(self, file: Path) -> None:
        """Delete a listed file, unless it is outside the folder. A listing may be a stranger's."""
        inside = file.resolve().is_relative_to(self.path.resolve())
        if inside and not reserved_by(file) and _identity(file) not in self.inputs:
            file.unlink()
            with suppress(OSError):
                file.parent.rmdir()


def _check_unreserved(path: Path) -> None:
    if owner := reserved_by(path):
        raise InputError(f"{path} is reserved for {owner}. Write to another place.")


def _check_writable(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if nearest.is_dir() and not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is read-only for this user. Write to another place.")


def _identity(file: Path) -> tuple[int, int]:
    """The same for every link to a file, and every spelling of its name."""
    status = file.stat()
    return status.st_dev, status.st_ino


def _alone_in(folder: Path) -> FileLock:
    """A lock on a folder. It is one of 256 temporary files, so none is left among the outputs."""
    number = sha256(os.fsencode(folder.resolve())).hexdigest()[:2]
    user = os.getuid() if os.name == "posix" else ""
    return FileLock(Path(tempfile.gettempdir(), f"trocar-{user}-{number}.lock"))
