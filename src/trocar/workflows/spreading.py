"""Processing many files, here or on a Dask cluster, and skipping those that are finished.

A cluster's workers may run in any folder, so every path that they get is absolute.
"""

import hashlib
import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from trocar.errors import InputError, MissingDependencyError, Remedy, TrocarError
from trocar.formats.files import write_atomically
from trocar.formats.image_finder import absolute
from trocar.progress import track

R = TypeVar("R")

FINISHED = ".trocar-finished"
"""A folder beside the outputs that keeps each file's result, so that a second run can skip it."""
CONNECT_S = 30

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work(Generic[R]):
    """`do` takes a file, and must be picklable. Its result depends on nothing else but `settings`.

    The file counts as finished while it is unchanged, and all of its `outputs` are in `folder`.
    """

    do: Callable[[Path], R]
    result: type[R]
    folder: Path
    settings: object
    outputs: Callable[[Path], Sequence[str]]

    def finished(self, file: Path) -> R | None:
        try:
            outputs, result = TypeAdapter(tuple[Any, Any]).validate_json(
                self._note(file).read_bytes()
            )
            return (
                TypeAdapter(self.result).validate_python(result)
                if outputs == self._stamps(file)
                else None
            )
        except (OSError, ValidationError):
            return None

    def __call__(self, file: Path) -> R | InputError:
        """A file that can't be read gives its error, so that the others go on."""
        try:
            result = self.do(file)
        except UnreadableError as error:
            return error
        noted = self._stamps(file), TypeAdapter(self.result).dump_python(result, mode="json")
        write_atomically(self._note(file), TypeAdapter(tuple[Any, Any]).dump_json(noted))
        return result

    def _stamps(self, file: Path) -> list[list[int]]:
        states = (
            path.stat() for path in (file, *(self.folder / name for name in self.outputs(file)))
        )
        return [[state.st_size, state.st_mtime_ns] for state in states]

    def _note(self, file: Path) -> Path:
        name = hashlib.sha256(repr((str(file), self.settings)).encode(errors="replace")).hexdigest()
        return self.folder / FINISHED / f"{name[:32]}.json"


class UnreadableError(InputError):
    """An image or a video can't be decoded."""


@contextmanager
def reading() -> Iterator[None]:
    """Turn an `InputError` of the block into an `UnreadableError`, which skips only this file."""
    try:
        yield
    except InputError as error:
        raise UnreadableError(error.cause, error.remedy) from None


def spread(work: Work[R], files: Sequence[Path], scheduler: str | None) -> list[R | InputError]:
    """Do the work for each unfinished file, and give every result in the order of `files`."""
    files = [absolute(file) for file in files]
    results: dict[Path, R | InputError | None] = {file: work.finished(file) for file in files}
    to_do = [file for file, result in results.items() if result is None]
    if skipped := len(results) - len(to_do):
        log.info("Finished before, and skipped: %d of %d files.", skipped, len(results))
    done = (
        _on_a_cluster(work, to_do, scheduler)
        if scheduler and to_do
        else ((f, work(f)) for f in to_do)
    )
    results |= dict(track(done, "Files", len(to_do)) if scheduler else done)
    return [result for file in files if (result := results[file]) is not None]


def readable(results: Sequence[R | InputError]) -> list[R]:
    """A file that can't be read is named and passed over, unless none can be."""
    unread = [each for each in results if isinstance(each, InputError)]
    if unread and len(unread) == len(results):
        raise unread[0]
    for error in unread:
        log.warning(error)
    if unread:
        log.warning("Passed over %d of %d files, which can't be read.", len(unread), len(results))
    return [each for each in results if not isinstance(each, InputError)]


def _on_a_cluster(
    work: Work[R], files: Sequence[Path], scheduler: str
) -> Iterator[tuple[Path, R | InputError]]:
    """Dask gives the files of a worker that dies to another."""
    try:
        import distributed
    except ImportError:
        raise MissingDependencyError(
            'This needs the extra "cluster". In a clone of Trocar, run: pip install ".[cluster]"'
        ) from None
    dask: Any = distributed
    try:
        client = dask.Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = Remedy("Check that it runs, and give its address", argument="scheduler")
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}).", remedy) from None
    with client:
        futures = dict(
            zip(
                client.map(work, files, key=f"trocar-{secrets.token_hex(8)}", pure=False),
                files,
                strict=True,
            )
        )
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except dask.KilledWorker:
                raise TrocarError(
                    f"Every worker that took {futures[future]} has died. They may lack memory. "
                    "Run the command again to go on."
                ) from None
