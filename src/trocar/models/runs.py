"""What starting a run of any kind takes."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from trocar.errors import InputError
from trocar.formats.files import make_private
from trocar.formats.run import RunFolder


def require_free(run: RunFolder) -> None:
    """A run's folder is new, or empty but for hidden files, or already that run's."""
    if run.begun:
        if run.read_setup().released:
            raise InputError(
                f"{run.path} is a released model, which can't train on. Name a new folder."
            )
    elif run.path.is_file() or any(not p.name.startswith(".") for p in run.path.glob("*")):
        raise InputError(f"{run.path} is in use and is not a run. Name a new folder.")


@contextmanager
def alone_in(run: RunFolder) -> Iterator[None]:
    make_private(run.path)
    try:
        held = run.lock().acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another process is training in {run.path}. Wait for it to end, or name a new folder."
        ) from None
    with held:
        yield
