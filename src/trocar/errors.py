"""The errors that Trocar raises on purpose. Each names its cause, and may carry a remedy.

A remedy is data, because each interface words it differently: `cli` as a command or an option,
`web` as a link, and Python as the argument to pass.
"""

import errno
import tempfile
from dataclasses import dataclass
from enum import StrEnum, auto

from pydantic import ValidationError


class Action(StrEnum):
    """Something that a user can do next."""

    MAKE_STUDY = auto()
    APPLY_PROTOCOL = auto()
    EDIT_RELEASE = auto()
    ADD_VIDEOS = auto()
    RECUT_FRAMES = auto()
    CLEAR_FRAMES = auto()
    APPROVE_INSTRUCTIONS = auto()
    ADD_GOLD = auto()
    SEE_PROGRESS = auto()
    LIST_LINKS = auto()
    INVITE_OWNER = auto()
    LIST_PAYMENTS = auto()
    OFFER_ON_PROLIFIC = auto()
    DERIVE_MASKS = auto()
    TRAIN = auto()
    REPAIR_STUDY = auto()


@dataclass(frozen=True)
class Remedy:
    """What to do about an error. `advice` is a sentence without its full stop.

    The user follows it by taking an `action`, or by passing an `argument` to the function that
    failed. `otherwise` is a second thing to try.

    >>> print(Remedy("Divide them at random", argument="split", value="random"))
    Divide them at random with `split='random'`.
    """

    advice: str
    action: Action | None = None
    argument: str | None = None
    value: str | bool | None = None
    otherwise: "Remedy | None" = None

    def __str__(self) -> str:
        setting = "" if self.value is None else f"={self.value!r}"
        way = f" with `{self.argument}{setting}`" if self.argument else ""
        return f"{self.advice}{way}. {self.otherwise or ''}".rstrip()


class TrocarError(Exception):
    """An error that the user can correct. It has a `cause`, and may have a `remedy`."""

    def __init__(self, cause: str, remedy: Remedy | None = None) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}" if self.remedy else self.cause


class InputError(TrocarError, ValueError):
    """A file, a setting or an answer is not what was wanted."""


class MissingDependencyError(TrocarError):
    """A feature needs a package, a program or a model that is not installed."""


class NotFoundError(TrocarError):
    """The thing asked for does not exist, or belongs to somebody else."""


class NotAllowedError(TrocarError):
    """The request is well formed, but not open to this person at this point."""


class StaleError(TrocarError):
    """An edit was made on a page that somebody else's edit has since outdated."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} has been changed since this page was opened, so nothing was saved. "
            "Reload the page to see it as it is now."
        )


class UnavailableError(TrocarError):
    """The database can't be reached or written to just now. Trying again is safe."""


class DamagedError(InputError):
    """What a study has stored can't be read back."""


class ReadOnlyError(UnavailableError):
    """This user may read the study, but not change it."""

    def __init__(self, what: object) -> None:
        super().__init__(
            f"{what} is read-only for this user, so nothing can be stored in it. Make it "
            "writable, or work on a backup of it."
        )


class MovedError(UnavailableError):
    """An open study is no longer where it was. It names no path, so anybody may be told."""

    def __init__(self) -> None:
        super().__init__(
            "The study's folder has been moved, replaced or deleted while it is being served. Its "
            "owner must put it back, or start the server again on the folder where it is now."
        )


def explain_os_error(error: OSError) -> str:
    """
    >>> explain_os_error(OSError(errno.EROFS, "Read-only file system", "a.csv"))
    'a.csv: Read-only file system.'
    """
    place = error.filename2 or error.filename
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{place}: {error.strerror}." if place else str(error)
    elsewhere = " or set TMPDIR to another folder" * (str(place) == tempfile.gettempdir())
    return (
        f"There is no room on the disk{f' for {place}' if place else ''}: {error.strerror}. "
        f"Free some space{elsewhere}, and try again."
    )


def explain(error: ValidationError, most: int = 5) -> str:
    """Put pydantic's findings in one line, each with the key that it concerns."""
    findings = []
    for found in error.errors()[:most]:
        key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in found["loc"])
        key = key.lstrip(".")
        if found["type"] == "extra_forbidden":
            findings.append(f"unknown key '{key}'")
        elif found["type"] == "missing":
            findings.append(f"'{key}' is missing")
        else:
            message = found["msg"].removeprefix("Value error, ")
            findings.append(f"{key}: {message}" if key else message)
    if error.error_count() > most:
        findings.append(f"and {error.error_count() - most} more")
    return "; ".join(findings)
