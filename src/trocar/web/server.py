"""Running the application: in the foreground, or beside a program that drives it."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from trocar.errors import InputError
from trocar.study.folder import Study
from trocar.web.app import create_app

_STUDY_VARIABLE = "TROCAR_SERVED_STUDY"


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from None


def run(folder: Path, host: str, port: int, processes: int) -> None:
    """Serve until interrupted. There is no access log, since an address can hold a link's token."""
    os.environ[_STUDY_VARIABLE] = str(folder)
    factory = f"{__name__}:{_app_of_process.__name__}"
    uvicorn.run(factory, factory=True, host=host, port=port, workers=processes, log_level="warning")


@contextmanager
def serving(study: Study) -> Iterator[str]:
    """Serve on a free loopback port in a thread, and give the address."""
    server = uvicorn.Server(uvicorn.Config(create_app(study), log_level="warning"))
    with listen("127.0.0.1", 0) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _app_of_process() -> FastAPI:
    return create_app(Study(Path(os.environ[_STUDY_VARIABLE])))
