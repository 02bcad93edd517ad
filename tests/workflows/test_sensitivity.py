import random
from dataclasses import replace

import pandas as pd
import pytest

from tests.support.crowds import mark, with_rules
from tests.support.reports import Report
from tests.support.runs import write_backbone, write_recipe, write_scenes
from trocar.dataset import Annotation
from trocar.errors import InputError
from trocar.formats.cholect50 import read_cholect50
from trocar.models.instruct.recipe import load_recipe
from trocar.report.sensitivity import Level, enough_workers
from trocar.workflows import sensitivity

AS = {"clipper": "phaco", "hook": "keratome"}


def annotated(record, protocol, rng):
    """Each of nine workers overlooks an instrument one time in four."""
    true = tuple(mark(protocol, AS[each.instrument], -70, -70) for each in record.reference)
    answers = (Annotation(str(n), () if rng.random() < 0.25 else true) for n in range(9))
    return replace(record, annotations=tuple(answers), reference=true)


def test_larger_crowds_cost_more_and_give_better_labels(protocol, tmp_path, monkeypatch):
    monkeypatch.setattr(sensitivity, "SEEDS", 1)
    protocol = with_rules(protocol, pay={"assignment_cents": 29, "fee_percent": 100})
    rng, backbone = random.Random(0), write_backbone(tmp_path / "backbone")
    records = [annotated(r, protocol, rng) for r in read_cholect50(write_scenes(tmp_path))[::2]]
    recipe = load_recipe(write_recipe(tmp_path / "tiny.toml", backbone, epochs=2))
    (mine := tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="is in the way"):
        sensitivity.compare_crowds(records, protocol, tmp_path, recipe, None, 0)
    assert mine.read_text() == "mine"
    found = sensitivity.compare_crowds(records, protocol, tmp_path / "out", recipe, None, 0)

    assert found.measured_on == "unseen operations"
    assert "on unseen operations" in Report(found.report).text
    assert [level.workers for level in found.levels] == [1, 3, 5, 9, None]
    assert [level.cost_cents for level in found.levels] == [90, 270, 450, 810, None]
    one, *_, nine, references = (level.label_accuracy for level in found.levels)
    assert one < 0.95 < nine <= references == 1
    assert len(Report(found.report).files("image/svg+xml")) == 1
    assert "instrument_accuracy" in set(pd.read_csv(tmp_path / "out/levels.csv")["score"])


def test_enough_is_the_smallest_crowd_near_the_best():
    accuracies = {1: 0.70, 3: 0.79, 5: 0.80, 9: 0.78, None: 0.95}
    levels = [Level(n, 1, 1, 1, {"instrument_accuracy": a}, []) for n, a in accuracies.items()]
    assert enough_workers(levels) == 3


def test_a_study_with_no_annotations_is_refused(study, tmp_path):
    with pytest.raises(InputError, match="No frame has all its annotations"):
        sensitivity.measure_sensitivity(study.folder, tmp_path / "out")
