"""The errors that Trocar raises on purpose. Each names its cause, and may carry a remedy.

A remedy is data, since the way to it differs: `cli` words it as a command or an option, `web` as a
link, and in Python it is the argument to pass.
"""

from dataclasses import dataclass
from enum import StrEnum, auto

from pydantic import ValidationError


class Action(StrEnum):
    """Something that a user can do next."""

    MAKE_STUDY = auto()
    APPLY_PROTOCOL = auto()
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
    TRAIN = auto()
    REPAIR_STUDY = auto()


@dataclass(frozen=True)
class Remedy:
    """`advice` is a sentence without its full stop, which can go on "with ...".

    It is followed by taking an `action`, or by passing an `argument` to the function that failed.

    >>> print(Remedy("Divide them at random", argument="split", value="random"))
    Divide them at random with `split='random'`.
    """

    advice: str
    action: Action | None = None
    argument: str | None = None
    value: str | bool | None = None

    def __str__(self) -> str:
        if self.argument is None:
            return f"{self.advice}."
        setting = "" if self.value is None else f"={self.value!r}"
        return f"{self.advice} with `{self.argument}{setting}`."


class TrocarError(Exception):
    """Something that the user can mend: its `cause` in a sentence, and maybe a `remedy`."""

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
