import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.studies import make_study
from trocar.formats.documents import read_toml
from trocar.presets import preset_folder
from trocar.protocol import Protocol

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With TROCAR_NO_SKIPS set, as in CI, a test that can't run has failed."""
    report = yield
    if report.skipped and os.environ.get("TROCAR_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"TROCAR_NO_SKIPS is set. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not os.environ.get("TROCAR_DATA"):
        pytest.skip("needs real data: set TROCAR_DATA")
    return Path(os.environ["TROCAR_DATA"]).resolve()


@pytest.fixture(scope="session")
def protocol():
    """The cataract preset."""
    return read_toml(preset_folder("cataract") / "study.toml", Protocol)


@pytest.fixture(scope="session")
def cli():
    """Run the installed command. It must succeed, or with `fails=True` fail with no traceback."""

    def run(*arguments, fails=False):
        command = [Path(sys.executable).with_name("trocar"), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return done

    return run


@pytest.fixture
def study(tmp_path):
    """An open study with six frames to annotate."""
    with make_study(tmp_path / "study") as opened:
        yield opened
