"""Runs and released models as each version stored them. All must say the same, for good."""

import json
from pathlib import Path

import pytest

import trocar

STORED = sorted(Path(__file__).with_name("fixtures").glob("runs-*/*/run.json"))


def answer_of(run):
    model, picture = trocar.load_model(run), run.with_suffix(".png")
    if json.loads((run / "run.json").read_text())["kind"] == "instruct":
        said = model.instruct(picture, abstain=False)
        return {"words": [said.instruction], "numbers": [said.confidence]}
    marks = model.predict(picture)
    return {
        "words": [each.mark.instrument for each in marks],
        "numbers": [number for each in marks for number in (each.score, *each.mark.box)],
    }


@pytest.mark.parametrize("run", [file.parent for file in STORED], ids=lambda run: run.name)
def test_it_says_what_it_said(run):
    expected, said = (
        json.loads(run.with_name("expected.json").read_text())[run.name],
        answer_of(run),
    )
    assert said["words"] == expected["words"] != []
    assert said["numbers"] == pytest.approx(expected["numbers"], abs=0.02)
