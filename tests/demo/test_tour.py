import json

import pytest

from tests.support.studies import Worker
from trocar.demo import tour
from trocar.demo.phantom import FRAMES, SIZE, Phantom
from trocar.errors import InputError, MissingDependencyError
from trocar.study.answers import check_marks
from trocar.study.folder import Study
from trocar.workflows import models


@pytest.mark.parametrize("seed", range(5))
def test_the_phantoms_answers_fit_the_preset(protocol, seed):
    phantom = Phantom(seed)
    marks = [check_marks(phantom.marks(index), protocol, SIZE) for index in range(FRAMES)]
    assert {mark.instrument for frame in marks for mark in frame} == {
        i.id for i in protocol.instruments
    }


def test_the_demo_runs_a_study_and_leaves_it_open(tmp_path, monkeypatch, caplog):
    """With fewer videos and workers, and as on a machine that can't get the backbone."""

    def train(*_, **__):
        raise MissingDependencyError("No backbone.")

    monkeypatch.setattr(models, "train", train)
    monkeypatch.setattr(tour, "VIDEOS", 3)
    monkeypatch.setattr(tour, "WORKERS", 4)
    done = tour.run_demo(tmp_path / "demo")
    assert "goes on without a model" in caplog.text
    assert "simulated" in done.report.read_text()
    exported = json.loads((tmp_path / "demo/dataset/annotations.json").read_text())
    assert "simulated" in exported["info"]["description"]
    with Study(done.study) as study:
        assert len(Worker(study).claim()["frames"]) == 30
    with pytest.raises(InputError, match="not empty"):
        tour.run_demo(tmp_path / "demo")
