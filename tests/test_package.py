"""What `import trocar` and `trocar --help` load, and what works without the extras."""

import subprocess
import sys

import pytest


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_the_command_line_loads_nothing_heavy():
    loaded = python("import sys, trocar.cli; print(*sys.modules)").stdout.split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "sqlalchemy", "fastapi", "torch"} & set(loaded)


@pytest.mark.slow
def test_without_torch_a_study_works_and_training_names_the_extra(tmp_path):
    done = python(
        "from importlib.machinery import PathFinder\n"
        "find = PathFinder.find_spec\n"
        "PathFinder.find_spec = lambda name, *at: None if name == 'torch' else find(name, *at)\n"
        "import trocar\n"
        f"study = trocar.init_study({str(tmp_path)!r}); trocar.write_report(study); print('ran')\n"
        "trocar.train(study, 'run')"
    )
    assert done.stdout == "ran\n"
    assert 'pip install ".[train]"' in done.stderr


@pytest.mark.slow
def test_the_server_never_loads_torch(tmp_path):
    done = python(
        "import sys, trocar\n"
        "from tests.support.studies import Worker, client_for, make_study\n"
        "from trocar.study.enums import Role\n"
        f"from pathlib import Path; study = make_study(Path({str(tmp_path / 'study')!r}))\n"
        "Worker(study).sit(); owner = client_for(study, Role.OWNER); trocar.serve\n"
        "for path in owner.app.openapi()['paths']:\n"
        "    owner.get(path.split('{')[0] + '1' * ('{' in path))\n"
        "print(*sys.modules)"
    )
    loaded = set(done.stdout.split())
    assert "trocar.workflows.jobs" in loaded, done.stderr
    assert not {"torch", "transformers", "trocar.models"} & loaded
