"""Running a command in a process of its own, forked from one that has done the slow imports."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "trocar.cli",
        "trocar.web.server",
        *(f"trocar.workflows.{name}" for name in ("exporting", "importing", "reports", "models")),
    ]
)
PROGRAM = str(Path(sys.executable).with_name("trocar"))


def run_forked(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        process = FORKS.Process(target=_main, args=(arguments, dict(os.environ), outputs))
        process.start()
        process.join()
        texts = (output.read_text() for output in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *texts)


def _main(arguments, environment, outputs):
    for descriptor, output in enumerate(outputs, start=1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = [PROGRAM, *arguments]
    from trocar.cli import main

    main()
