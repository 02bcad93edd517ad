"""The command `trocar start`, in a process that a test can kill."""

import re
import subprocess

from tests.support.commands import PROGRAM
from tests.support.postgresql import free_port


class Started:
    """`link` lets the owner in."""

    def __init__(self, folder, *options):
        self.folder, self.port = folder, free_port()
        self._command = [PROGRAM, "start", "--no-browser", "--port", str(self.port), *options]
        self.address = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.folder.mkdir(exist_ok=True)
        self._process = subprocess.Popen(
            self._command, cwd=self.folder, stderr=subprocess.PIPE, text=True
        )
        links = (re.search(r"http\S+/start/\S+", line) for line in self._process.stderr)
        self.link = next(filter(None, links))[0]
        return self

    def __exit__(self, *_):
        self._process.kill()
        _, said = self._process.communicate()
        assert "Traceback" not in said, said

    def kill_and_restart(self):
        self.__exit__()
        self.__enter__()
