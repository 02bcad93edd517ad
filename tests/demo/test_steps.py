import json

import pytest

from tests.support.runs import write_backbone, write_recipe
from tests.support.studies import Worker
from trocar.demo import steps
from trocar.demo.phantom import FRAMES, SIZE, Phantom
from trocar.errors import InputError, MissingDependencyError
from trocar.models.instruct import recipe
from trocar.questions.marks.checks import check_marks
from trocar.study.enums import Clearance
from trocar.study.media.clearing import counts
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.workflows import models


@pytest.mark.parametrize("seed", range(5))
def test_the_phantoms_answers_fit_the_preset(protocol, seed):
    phantom = Phantom(seed)
    marks = [check_marks(phantom.marks(index), protocol, SIZE) for index in range(FRAMES)]
    assert {mark.instrument for frame in marks for mark in frame} == {
        i.id for i in protocol.instruments
    }


@pytest.mark.slow
def test_the_demo_runs_a_study_and_leaves_it_open(tmp_path, monkeypatch):
    """With fewer videos and workers, and a tiny model."""
    tiny = write_recipe(tmp_path / "tiny.toml", write_backbone(tmp_path / "backbone"), epochs=2)
    fast = recipe.load_recipe(tiny)
    monkeypatch.setattr(recipe, "_named", lambda _: fast)
    monkeypatch.setattr(steps, "VIDEOS", 3)
    monkeypatch.setattr(steps, "WORKERS", 4)
    done = steps.run_demo(tmp_path / "demo")
    assert {moment.source.name for moment in done.instructions} == {"phantom-4.mp4"}
    played = "instructions/phantom-4.instructions.html", "tracks/phantom-4.tracks.html"
    for page in (done.report, "run/report.html", "detector/report.html", *played):
        assert steps.NOTICE in (tmp_path / "demo" / page).read_text()
    exported = json.loads((tmp_path / "demo/dataset/annotations.json").read_text())
    assert "simulated" in exported["info"]["description"]
    with open_study(done.study) as study:
        assert counts(study)[Clearance.PENDING] == 0
        assert sum(frame.procedure == "phantom-4" for frame in list_frames(study)) == 10
        assert len(Worker(study).claim()["frames"]) == 30
    with pytest.raises(InputError, match="not empty"):
        steps.run_demo(tmp_path / "demo")


def test_the_demo_goes_on_where_the_backbone_can_not_be_had(tmp_path, monkeypatch, caplog):
    def train(*_, **__):
        raise MissingDependencyError("No backbone.")

    monkeypatch.setattr(models, "train", train)
    assert steps._train_and_instruct(tmp_path, tmp_path / "run", tmp_path / "a.mp4", 0) == []
    assert "goes on without a model" in caplog.text
