import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.commands import run_forked
from tests.support.databases import share_setup
from tests.support.postgresql import Cluster, find_programs
from tests.support.shapes import write_sam
from tests.support.studies import make_study
from trocar.formats.documents import read_toml
from trocar.presets import preset_folder
from trocar.protocol import Protocol
from trocar.study.db.storage import URL_VARIABLE

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

SLOW_FIXTURES = {"browser", "firefox", "browser_in_use", "cluster"}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With TROCAR_NO_SKIPS set, as in CI, a test that can't run has failed."""
    report = yield
    if report.skipped and os.environ.get("TROCAR_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"TROCAR_NO_SKIPS is set. {report.longrepr[2]}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts a browser or PostgreSQL is slow, without being marked so."""
    for item in items:
        database = item.callspec.params.get("database") if hasattr(item, "callspec") else None
        if database == "postgresql" or SLOW_FIXTURES & {*item.fixturenames}:
            item.add_marker("slow")


@pytest.fixture(scope="module", autouse=True)
def _small_heap():
    """Training collects garbage several times, and would walk through all that is loaded."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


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
    """Run the command. It must succeed, or with `fails=True` fail with no traceback."""

    def run(*arguments, fails=False):
        done = run_forked([*map(str, arguments)])
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def sam(tmp_path_factory):
    """The folder of a tiny SAM 2."""
    return write_sam(tmp_path_factory.mktemp("sam"))


@pytest.fixture
def study(tmp_path):
    """An open study with six frames to annotate."""
    with make_study(tmp_path / "study") as opened:
        yield opened


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test reaches the developer's own database, feature cache or Prolific account."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if "PROLIFIC" in name] + [URL_VARIABLE]:
            patch.delenv(name, raising=False)
        patch.setenv("TROCAR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _quick_databases(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        share_setup(patch, tmp_path_factory.mktemp("database"))
        yield


@pytest.fixture(scope="session")
def cluster():
    if not find_programs():
        pytest.skip("needs PostgreSQL: put pg_ctl on PATH")
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as started:
        yield started


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    """Run a test on each kind of database. Ask for this before `study`."""
    if request.param == "postgresql":
        monkeypatch.setenv(URL_VARIABLE, request.getfixturevalue("cluster").new_database())
    return request.param
