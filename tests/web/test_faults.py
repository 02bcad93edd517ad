"""Real server processes under load. `benchmarks/serving.py` does the same at full size."""

import resource
import sys

import pytest
from sqlalchemy import func, select

from tests.support.load import Crowd, Server, audit, large_study
from trocar.errors import DamagedError
from trocar.study.db.schema.work import Annotation
from trocar.study.db.storage import URL_VARIABLE
from trocar.study.opening import open_study
from trocar.workflows.backups import backup


@pytest.mark.slow
def test_many_workers_on_two_processes_fill_every_frame_exactly(database, tmp_path):
    study, tokens = large_study(tmp_path / "study", frames=70, workers=30)
    with study, Server.of(study, 2) as server, Crowd(server.port, tokens, study.protocol) as crowd:
        crowd.wait_for_the_end()
        with study.db.reading() as session:
            assert session.scalar(select(func.count(Annotation.counted_at))) == 70 * 9
        assert not any(audit(study, crowd).values())
    assert max(crowd.statuses) < 500


@pytest.mark.slow
def test_killing_the_server_loses_no_answer_and_a_live_backup_opens(database, tmp_path):
    study, tokens = large_study(tmp_path / "study", frames=2000, workers=8)
    with study, Server.of(study) as server:
        with Crowd(server.port, tokens, study.protocol) as crowd:
            for _ in range(2):
                crowd.wait_for_saves(130)
                server.kill_and_restart()
            crowd.wait_for_saves(50)
            saved_before = len(crowd.acknowledged)
            with pytest.raises(DamagedError, match="missing or damaged: 2,000"):  # No images.
                backup(study.folder, tmp_path / "copy")
        assert not any(audit(study, crowd).values())
    with open_study(tmp_path / "copy-incomplete-1") as opened, opened.db.reading() as session:
        assert session.scalar(select(func.count(Annotation.id))) >= saved_before


def test_a_crash_of_postgresql_loses_no_answer(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, cluster.new_database())
    study, tokens = large_study(tmp_path / "study", frames=2000, workers=8)
    with study, Server.of(study) as server:
        with Crowd(server.port, tokens, study.protocol) as crowd:
            crowd.wait_for_saves(100)
            cluster.crash()
            try:
                crowd.wait_until(lambda: 503 in crowd.statuses)
            finally:
                cluster.start()
            crowd.wait_for_saves(100)
        study.db.engine.dispose()
        assert not any(audit(study, crowd).values())


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to limit another process's files")
def test_a_disk_that_takes_no_more_loses_no_answer(tmp_path):
    study, tokens = large_study(tmp_path / "study", frames=2000, workers=8)
    with study, Server.of(study) as server:
        with Crowd(server.port, tokens, study.protocol) as crowd:
            crowd.wait_for_saves(50)
            usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, usual[1]))
            crowd.wait_until(lambda: 503 in crowd.statuses)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
            crowd.wait_for_saves(50)
        assert not any(audit(study, crowd).values())
