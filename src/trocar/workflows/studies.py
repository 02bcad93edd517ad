"""Making a study, inviting people to it, and serving it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from trocar.errors import InputError
from trocar.study import links, readiness
from trocar.study.folder import Study
from trocar.study.schema.people import Role
from trocar.web import server

log = logging.getLogger(__name__)


def init_study(folder: str | Path, *, preset: str = "cataract", seed: int | None = None) -> Path:
    """Make a study from a preset, and return its folder.

    `seed` fixes where gold frames fall. Leave it out for real workers, who must not guess it.
    """
    with Study.create(Path(folder), preset, seed) as study:
        return study.folder


def invite(
    study: str | Path,
    names: Sequence[str],
    *,
    role: Literal["worker", "expert"] = "worker",
    address: str = "http://127.0.0.1:8000",
) -> dict[str, str]:
    """A personal link for each name. Inviting a name again gives the same link."""
    if not address.startswith(("http://", "https://")):
        raise InputError(f"The address '{address}' must start with https:// or http://.")
    if not all(name.strip() for name in names):
        raise InputError("A name is empty. Give each person a name or a code.")
    with Study(Path(study)) as opened:
        return {
            n: _link(address, links.personal_token(opened, Role(role), n.strip())) for n in names
        }


def serve(
    study: str | Path, *, host: str = "127.0.0.1", port: int = 8000, workers: int = 1
) -> None:
    """Serve the study's pages from `workers` processes, until interrupted."""
    with Study(Path(study)) as opened, server.listen(host, port) as listener:
        port = listener.getsockname()[1]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        log.info("Serving '%s'. Press Ctrl-C to stop.", opened.protocol.title)
        log.info("Expert: %s", _link(address, links.personal_token(opened, Role.EXPERT, "staff")))
        log.info("Workers: %s", _link(address, links.open_token(opened)))
        if missing := readiness.missing(opened):
            log.warning("No worker is admitted until the study has:\n  %s", "\n  ".join(missing))
        server.run(opened.folder, listener, workers)


def _link(address: str, token: str) -> str:
    return f"{address.rstrip('/')}/join/{token}"
