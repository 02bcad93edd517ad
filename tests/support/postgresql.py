"""A real PostgreSQL server in a folder of its own, on a free loopback port."""

import os
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import psycopg


def find_programs():
    """The folder of `pg_ctl`, which Debian keeps off PATH. None if there is none."""
    found = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
    )
    return found and Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--auth=trust", "--username=trocar", "--encoding=UTF8", "--no-sync")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "--options", options)

    def crash(self):
        """Stop with no checkpoint, so that starting again has to recover."""
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)

    def new_database(self):
        server, name = f"postgresql://trocar@127.0.0.1:{self.port}", f"study_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments, check=True):
        command = [find_programs() / program, "--pgdata", self.folder / "data", *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(command, user=self._user, cwd=self.folder, check=check, **quiet)
