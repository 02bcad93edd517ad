"""The errors that Trocar raises on purpose. Each message names the cause and the way out."""

from pydantic import ValidationError


class TrocarError(Exception):
    """Something that the user can mend. The command line prints it as one sentence."""


class InputError(TrocarError, ValueError):
    """A file, a setting or an answer is not what was wanted."""


class MissingDependencyError(TrocarError):
    """A feature needs a package, a program or a model that is not installed."""


class NotFoundError(TrocarError):
    """The thing asked for does not exist, or belongs to somebody else."""


class NotAllowedError(TrocarError):
    """The request is well formed, but not open to this person at this point."""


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
