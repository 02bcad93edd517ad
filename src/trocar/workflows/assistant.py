"""Assistance with masks: keeping the model's process running, and asking it for a click's mask."""

import json
import logging
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path
from typing import Literal

from trocar.errors import TrocarError
from trocar.protocol.sections import Assistance
from trocar.study.folder import Study
from trocar.study.media.frames import count_frames
from trocar.workflows.jobs import start_job

VARIABLE = "TROCAR_ASSISTANT"
"""The environment variable that gives the server's processes the model's address and key."""
CHECK_EVERY_S = 2
RESTART_AFTER_S = 30
MOST_WAITING = 8
"""The most clicks that wait in one server process, so a model that hangs blocks few threads."""
LONGEST_WAIT_S = 10

log = logging.getLogger(__name__)
_places = threading.BoundedSemaphore(MOST_WAITING)


@dataclass(frozen=True)
class Reply:
    """`counts` are the mask's run lengths, if it was asked for and the frame is "ready"."""

    state: Literal["ready", "preparing", "busy", "missing"]
    counts: str | None = None


def ask(image: Path, prompt: Mapping[str, object] | None) -> Reply:
    """Ask the model for the mask of a prompt. With no prompt, it only prepares the frame."""
    if VARIABLE not in os.environ:
        return Reply("missing")
    if not _places.acquire(blocking=False):
        return Reply("busy")
    try:
        address, key = json.loads(os.environ[VARIABLE])
        with Client(address, authkey=key.encode()) as connection:
            connection.send_bytes(json.dumps({"image": str(image), "prompt": prompt}).encode())
            if not connection.poll(LONGEST_WAIT_S):
                return Reply("busy")
            return Reply(**json.loads(connection.recv_bytes()))
    except (OSError, EOFError, AuthenticationError):
        return Reply("missing")
    finally:
        _places.release()


@contextmanager
def assisting(study: Study) -> Iterator[None]:
    """During the block the process runs whenever the protocol in force asks for it."""
    with tempfile.TemporaryDirectory(prefix="trocar-") as private:
        pipe = rf"\\.\pipe\{Path(private).name}"
        address = pipe if os.name == "nt" else str(Path(private, "socket"))
        os.environ[VARIABLE] = json.dumps([address, secrets.token_hex(32)])
        keeper, stop = _Keeper(study, Path(private, "socket")), threading.Event()
        thread = threading.Thread(target=keeper.keep_until, args=(stop,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            del os.environ[VARIABLE]


class _Keeper:
    """Starts the model's process, restarts it if it dies, and has new frames embedded."""

    def __init__(self, study: Study, socket: Path) -> None:
        self._study, self._socket = study, socket
        self._process: subprocess.Popen[str] | None = None
        self._settings: Assistance | None = None
        self._started_s = 0.0
        self._frames_seen = self._frames_embedded = 0

    def keep_until(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with suppress(TrocarError):  # The database can't be reached. Try again later.
                self._follow(self._study.protocol.assistance)
            stop.wait(CHECK_EVERY_S)
        self._end()

    def _follow(self, wanted: Assistance) -> None:
        has_died = self._process and self._process.poll() is not None
        if wanted != self._settings:
            self._settings, self._frames_embedded = wanted, 0
            self._start(wanted)
        elif has_died and time.monotonic() > self._started_s + RESTART_AFTER_S:
            self._start(wanted)
        if self._process and not has_died:
            before, self._frames_seen = self._frames_seen, count_frames(self._study)
            if before == self._frames_seen != self._frames_embedded:  # No more are coming in.
                start_job(self._study, "embed")
                self._frames_embedded = self._frames_seen

    def _start(self, wanted: Assistance) -> None:
        self._end()
        if not wanted.enabled:
            return
        if not find_spec("torch"):
            log.warning('Assistance is off, since it needs the extra "train". The hand tools work.')
            return
        module = "trocar.models.segment.service"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, wanted.model, str(wanted.cache_gb)],
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._started_s = time.monotonic()
        print(os.environ[VARIABLE], file=self._process.stdin, flush=True)

    def _end(self) -> None:
        if self._process:
            with self._process, suppress(OSError):
                self._process.kill()
        self._process = None
        self._socket.unlink(missing_ok=True)
