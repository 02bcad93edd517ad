import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image

from tests.support.reports import Report
from trocar.errors import InputError
from trocar.formats.evaluation import Evaluation
from trocar.formats.run import Data, Dropped, Epoch, Example, RunFolder, Setup
from trocar.report.run import write_run_report

SENTENCES = ["cut the duct", "clip the duct", "lift the liver gently"]


def evaluation(split, model=5.0):
    def summary(value):
        return {
            "cider_d": value,
            "meteor": None,
            "intervals": {"cider_d": [value - 0.5, value + 0.5]},
            "resampled": "items",
            "items": 3,
            "unavailable": {"meteor": "It needs Java."},
        }

    values = {"model": model, "nearest_image": 3.0, "most_frequent": 1.0}
    scores = {system: summary(value) for system, value in values.items()}
    return Evaluation(split=split, scores=scores, sentences={"model": ["<one>", "two", "three"]})


@pytest.fixture
def run(tmp_path):
    examples = []
    for split in ("train", "val", "test"):
        for n, sentence in enumerate(SENTENCES):
            Image.new("RGB", (32, 24)).save(image := tmp_path / f"{split}-{n}.png")
            examples.append(Example(image=image, digest="", sentences=(sentence,), split=split))
    setup = Setup(
        trocar="0",
        recipe={"name": "tiny", "model": {"width": 8}},
        seed=0,
        split="given",
        backbone_digest="",
        feature_width=4,
        vocabulary=["cut"],
    )
    run = RunFolder(tmp_path / "run")
    dropped = Dropped(image=tmp_path / "intro.png", reason="title slide")
    run.write_start(setup, Data(examples=examples, dropped=[dropped]))
    epochs = [("cross-entropy", 1, 4), ("self-critical", 1, 4), ("self-critical", 2, 3)]
    run.write_history(
        [Epoch(stage=s, number=n, loss=1, validation=score, seconds=1) for s, n, score in epochs]
    )
    run.weights().touch()
    run.calibration.touch()
    return run


def test_the_report_has_the_scores_the_kept_epoch_and_the_data(run, tmp_path):
    run.add_evaluation(evaluation("val", model=3.2))
    run.add_evaluation(evaluation("test"))
    (tmp_path / "test-1.png").unlink()
    page = Report(write_run_report(run))

    assert "not a medical device" in page.text
    assert page.rows[1][:3] == ["CIDEr-D", "5.000 (4.500 to 5.500)", "3.000 (2.500 to 3.500)"]
    assert page.text.index("clearly ahead") < page.text.index("neither is clearly ahead")
    assert "No METEOR: It needs Java." in page.text
    assert "keeps epoch 1 of the self-critical stage" in page.text
    assert sum(b"Kept: epoch" in plot for plot in page.files("image/svg+xml")) == 1
    assert len(page.files("image/jpeg")) == 2
    assert "Reference cut the duct Model <one>" in page.text
    assert "Reference lift the liver gently Model three" in page.text
    assert ["intro.png", "title slide"] in page.rows
    assert ["model", "width = 8"] in page.rows
    words = pd.read_csv(run.path / "report-words.csv")
    assert words.head(2).to_numpy().tolist() == [["the", 9], ["duct", 6]]
    assert pd.read_csv(run.path / "report-lengths.csv").to_numpy().tolist() == [[3, 6], [4, 3]]


def test_a_run_with_no_scores_gets_a_report_without_torch(run):
    program = (
        "import pathlib, sys; sys.modules['torch'] = None\n"
        "from trocar.formats.run import RunFolder\n"
        "from trocar.report.run import write_run_report\n"
        "write_run_report(RunFolder(pathlib.Path(sys.argv[1])))"
    )
    subprocess.run([sys.executable, "-c", program, run.path], check=True)
    assert "3 to train on" in Report(run.path / "report.html").text


def test_an_unfinished_run_is_refused(run):
    run.weights().unlink()
    with pytest.raises(InputError, match="has not finished"):
        write_run_report(run)
