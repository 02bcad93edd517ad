"""Starting the server and a browser, for an owner who does everything on the pages."""

import logging
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from trocar.errors import InputError
from trocar.study.folder import PROTOCOL_FILE, has_lost_protocol
from trocar.study.opening import create_study, open_study
from trocar.web import server
from trocar.web.server import Folders
from trocar.workflows.assistant import assisting

HOST, USUAL_PORTS = "127.0.0.1", range(8000, 8020)
OWN_FOLDER = "trocar-study"

log = logging.getLogger(__name__)


def start(
    folder: str | Path | None = None,
    *,
    videos: Folders = (),
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Open the owner's pages in a browser, and serve them on this machine until interrupted.

    A blank study is made if `folder` has none. By default that is the current folder or, if other
    files lie there, `trocar-study` inside it. The pages can add files from the folders `videos`.
    """
    start_announcing(_print_link, folder, videos, port, browser)


def start_announcing(
    announce: Callable[[Path, str], None],
    folder: str | Path | None,
    videos: Folders,
    port: int | None,
    browser: bool,
) -> None:
    """`announce` gets the study's folder, and a link that lets its owner in once."""
    folders, place = server.checked_folders(videos), Path(folder) if folder else _usual_folder()
    with (
        _listen(port) as listener,
        open_study(place) if _is_study(place) else create_study(place, "blank") as study,
    ):
        study.db.require_writable()
        address = f"http://{HOST}:{listener.getsockname()[1]}/start"
        opened, printed = (secrets.token_urlsafe(24) for _ in range(2))
        log.info(
            "The study is in %s. Keep this window open, and press Ctrl-C to stop.", study.folder
        )
        announce(study.folder, f"{address}/{printed}")
        if browser:
            threading.Thread(
                target=webbrowser.open, args=(f"{address}/{opened}",), daemon=True
            ).start()
        with assisting(study):
            server.run(study.folder, listener, 1, folders, [opened, printed])


def _print_link(_: Path, link: str) -> None:
    sys.stderr.write(f"If no browser opens, go to {link}\n")


def _is_study(folder: Path) -> bool:
    return (folder / PROTOCOL_FILE).exists() or has_lost_protocol(folder)


def _usual_folder() -> Path:
    here = Path.cwd()
    return here if _is_study(here) or not any(here.iterdir()) else here / OWN_FOLDER


def _listen(port: int | None) -> socket.socket:
    for each in USUAL_PORTS if port is None else ():
        with suppress(InputError):
            return server.listen(HOST, each)
    return server.listen(HOST, port or 0)
