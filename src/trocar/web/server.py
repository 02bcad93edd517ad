"""Running the application: in the foreground, or beside a program that drives it."""

import json
import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from trocar.arguments import as_list
from trocar.errors import Action, InputError, Remedy, TrocarError
from trocar.memory import collect_seldom
from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.media import uploads
from trocar.study.monitoring import alerts
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.work import readiness
from trocar.web.app import create_app
from trocar.web.entrance import FIRST_OWNER
from trocar.workflows.assistant import assisting
from trocar.workflows.studies import link_at

_SERVED = "TROCAR_SERVED_STUDY"
"""The environment variable that tells each server process what to serve."""
Folders = str | Path | Sequence[str | Path]

log = logging.getLogger(__name__)


def serve(
    study: str | Path,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    videos: Folders = (),
) -> None:
    """Serve the study's pages from `workers` processes, until interrupted.

    The owner's pages can add files from the folders `videos`, and from no others.
    """
    folders = checked_folders(videos)
    if not isinstance(workers, int) or workers < 1:
        raise InputError(f"The number of server processes must be 1 or more, not {workers!r}.")
    with open_study(Path(study)) as opened, listen(host, port) as listener:
        opened.db.require_writable()
        port = listener.getsockname()[1]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        log.info("Serving '%s' at %s. Press Ctrl-C to stop.", opened.protocol.title, address)
        _give_owners_link(opened, address)
        if hidden := alerts.privacy_alert(opened):
            log.warning(TrocarError(hidden.text, hidden.remedy))
        if missing := readiness.missing(opened):
            log.warning("No worker is admitted until the study has:\n  %s", "\n  ".join(missing))
        with assisting(opened):
            run(opened.folder, listener, workers, folders)


def checked_folders(given: Folders) -> list[Path]:
    folders = [Path(each).resolve() for each in as_list(given)]
    if lacking := next((folder for folder in folders if not folder.is_dir()), None):
        raise InputError(f"{lacking} was named as a folder of videos, but is not a folder.")
    return folders


def _give_owners_link(study: Study, address: str) -> None:
    """Print it on a terminal only, and never log it: whoever reads it can run the study."""
    theirs = [
        link
        for link in links.invitations(study)
        if (link.role, link.name) == (Role.OWNER, FIRST_OWNER)
    ]
    if theirs and all(link.revoked_at for link in theirs):
        remedy = Remedy("Make another", Action.INVITE_OWNER)
        log.info(TrocarError("The owner's link is revoked.", remedy))
    elif sys.stderr.isatty():
        token = links.personal_token(study, Role.OWNER, FIRST_OWNER)
        sys.stderr.write(f"Owner: {link_at(address, token)}\n")
    else:
        remedy = Remedy("Print it", Action.INVITE_OWNER)
        log.info(TrocarError("The owner's link is kept out of logs.", remedy))


def listen(host: str, port: int) -> socket.socket:
    if not isinstance(port, int) or not 0 <= port <= 65535:
        raise InputError(f"The port must be a number from 0 to 65535, not {port!r}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}, port {port}: {error.strerror}.",
            Remedy("Check the host, or choose another port", argument="port"),
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(
    folder: Path,
    listener: socket.socket,
    processes: int,
    folders: Sequence[Path],
    first_links: Sequence[str] = (),
) -> None:
    """Serve until interrupted. There is no access log: an address can hold a link's token."""
    os.environ[_SERVED] = json.dumps([folder, folders, first_links], default=str)
    factory = f"{__name__}:{_app_of_process.__name__}"
    config = uvicorn.Config(factory, factory=True, workers=processes, log_level="warning")
    with suppress(KeyboardInterrupt):
        if processes == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, sockets=[listener]).run()


@contextmanager
def serving(study: Study, folders: Sequence[Path] = ()) -> Iterator[str]:
    """Serve on a free loopback port in a thread, with no limit on rate, and give the address."""
    server = uvicorn.Server(uvicorn.Config(create_app(study, None, folders), log_level="warning"))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _app_of_process() -> FastAPI:
    collect_seldom()
    folder, folders, first_links = json.loads(os.environ[_SERVED])
    uploads.clear_abandoned(study := Study(Path(folder)))
    return create_app(study, folders=[*map(Path, folders)], first_links=first_links)
