"""Comparing runs, keeping a model in a notebook, learning from a table, and training for longer."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import trocar
from tests.support.runs import write_backbone, write_captions, write_recipe, write_scenes
from trocar.errors import InputError
from trocar.formats.captions import read_captions
from trocar.formats.documents import read_toml
from trocar.formats.run import Example, RunFolder, Tip
from trocar.models.instruct.metrics import merit
from trocar.models.instruct.networks import build_model
from trocar.models.instruct.predictor import Answer
from trocar.models.instruct.recipe import Model
from trocar.scoring import systems as scoring


@pytest.fixture(scope="module")
def captions(tmp_path_factory):
    return write_captions(tmp_path_factory.mktemp("captions"))


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    backbone = write_backbone(folder / "backbone")
    return lambda **changes: read_toml(write_recipe(folder / "r.toml", backbone, **changes), dict)


@pytest.fixture(scope="module")
def runs(captions, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    trocar.train(captions, folder / "weak", recipe=settings(epochs=1, rate=1e-6))
    trocar.train(captions, folder / "good", recipe=settings())
    return folder / "weak", folder / "good"


@pytest.mark.slow
def test_runs_are_compared_as_score_compares_their_files(runs, cli):
    done = json.loads(cli("evaluate", *runs, "--metrics", "cider", "--json").stdout)
    weak, good = done["runs"].values()
    files = trocar.score_captions(
        good["references"],
        good["candidates"],
        ["cider"],
        against=weak["candidates"],
        tokenized=True,
    )
    assert files.scores.values["cider_d"] == pytest.approx(good["cider_d"])
    assert done["scores"]["good"]["cider_d"] == pytest.approx(good["cider_d"])
    difference = done["differences"]["good"]["cider_d"]
    assert difference["value"] == pytest.approx(files.differences["cider_d"].value)
    assert difference["interval"][0] > 0


def test_a_comparison_runs_a_slow_metric_once(runs, monkeypatch):
    started = []

    def measure(named, systems, references, measure=scoring._measure):
        started.extend(metric.name for metric in named)
        return measure([m for m in named if m.name != "meteor"], systems, references)

    monkeypatch.setattr(scoring, "_measure", measure)
    trocar.compare_runs(runs, metrics="cider,meteor")
    assert started.count("meteor") == 1


def test_runs_that_hold_out_other_images_are_not_compared(runs, captions, settings, tmp_path):
    trocar.train(captions, tmp_path / "other", recipe=settings(epochs=1), split="random")
    with pytest.raises(InputError, match="scored on different images"):
        trocar.compare_runs([runs[1], tmp_path / "other"])
    with pytest.raises(InputError, match="named twice"):
        trocar.compare_runs([runs[1], runs[1] / ".." / "good"])


def test_a_loaded_model_takes_paths_pictures_and_arrays(runs, captions):
    model, path = trocar.load_model(runs[1]), captions.with_name("1.png")
    [wanted] = trocar.write_instructions(runs[1], path, abstain=False)
    pixels = np.asarray(picture := Image.open(path).copy())
    for given in (
        str(path),
        picture,
        picture.convert("RGBA"),
        pixels,
        pixels / 255,
        pixels.astype(int),
    ):
        said = model.instruct(given, abstain=False)
        assert (said.instruction, said.confidence) == (wanted.instruction, wanted.confidence)
    for given, cause in (
        (pixels * 1.0, "from 0 to 1"),
        (pixels.transpose(2, 0, 1), "the shape"),
        (None, "the shape"),
    ):
        with pytest.raises(InputError, match=cause):
            model.instruct(given)
    with pytest.raises(InputError, match="not trained to be told"):
        model.instruct(path, phase="clipping")


@pytest.mark.slow
def test_a_finished_run_trains_on_and_keeps_what_it_was(captions, settings, tmp_path):
    def train(**changes):
        trocar.train(captions, run.path, recipe=settings(**changes))
        return [(epoch.stage[0], epoch.number) for epoch in run.read_history()]

    run = RunFolder(tmp_path / "run")
    train(epochs=2)
    before, history = trocar.evaluate(run.path, metrics="cider"), run.read_history()
    assert train(epochs=3, self_critical=1) == [("c", 1), ("c", 2), ("c", 3), ("s", 1)]
    assert run.read_history()[:2] == history
    assert not (run.path / "scores-test.json").exists()
    assert trocar.evaluate(run.path / "after-2-epochs", metrics="cider").scores == before.scores
    assert train(epochs=4, self_critical=1)[-2:] == [("c", 4), ("s", 1)]
    assert train(epochs=4, self_critical=2)[-3:] == [("c", 4), ("s", 1), ("s", 2)]


def test_a_refusal_to_resume_says_what_differs(runs, captions, settings, tmp_path):
    run = shutil.copytree(runs[1], tmp_path / "run")
    with pytest.raises(InputError, match=r"epochs is 12, not 3; .*batch is 7, not 8"):
        trocar.train(captions, run, recipe=settings(epochs=3, batch=8))
    document = json.loads(captions.read_text())
    document["images"][4]["sentences"] = [{"raw": "Stop."}]
    (tmp_path / "edited.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"change in sentences: 1, such as 4\.png"):
        trocar.train(
            tmp_path / "edited.json", run, recipe=settings(epochs=13), images=captions.parent
        )
    assert RunFolder(run).finished


def test_a_tables_phases_and_instruments_train_the_heads(settings, tmp_path):
    entries = json.loads((write_scenes(tmp_path) / "captions.json").read_text())["images"]
    words = [entry["sentences"][0]["raw"].strip(".").split() for entry in entries]
    table = pd.DataFrame(entries)[["filename", "procedure"]].assign(
        Phase=[each[2] for each in words],
        Instruments=[each[4:] * (each[4] != "care") for each in words],
    )
    done = trocar.train(table, tmp_path / "run", recipe=settings(grid=4), images=tmp_path)
    assert done.labels["model"]["phase_accuracy"] == 1
    assert done.labels["model"]["instrument_accuracy"] > 0.8


def test_a_spreadsheet_and_a_dataframe_give_the_same_records(captions, tmp_path):
    (file := tmp_path / "table.csv").write_text(
        "Image;Sentence;Phase;Tools;Case\n0.png;Cut.;Clipping;Hook, Grasper;7\n"
        "0.png;Clip.;clipping;hook;7\n1.png;Wait.;;None;8\n2.png;Wash.;n/a;;\n"
    )
    records = read_captions(file, captions.parent)
    names = [r.marks if r.marks is None else [m.instrument for m in r.marks] for r in records]
    assert names == [["Grasper", "Hook"], [], None]
    assert [(r.phase, r.procedure) for r in records] == [
        ("Clipping", "7"),
        (None, "8"),
        (None, None),
    ]
    table = pd.DataFrame(
        {
            "image": [captions.with_name(f"{at}.png") for at in range(3)],
            "caption": [["Cut.", "Clip."], "Wait.", "Wash."],
            "phase": ["Clipping", None, np.nan],
            "instruments": [["Hook", "Grasper"], [], None],
            "procedure": [7, 8, np.nan],
        }
    )
    assert read_captions(table) == records


def test_the_heads_keep_a_later_epoch_whose_tips_are_nearer_and_answers_surer(tmp_path):
    def answers(wrong, at, log_p):
        tips = (Tip(instrument="hook", at=at),)
        return [Answer(None, "b" if n < wrong else "a", tips, log_p) for n in range(100)]

    tips = (Tip(instrument="hook", at=(0.5, 0.5)),)
    examples = [Example(image=tmp_path, digest="", sentences=(), phase="a", tips=tips)] * 100
    first = merit(examples, answers(1, (0.7, 0.7), -0.5))
    assert merit(examples, answers(3, (0.52, 0.5), -0.5)) > first
    assert merit(examples, answers(3, (0.7, 0.7), -0.05)) > first


def test_the_bi_rnns_lstm_stays_in_the_mode_that_cudnn_differentiates():
    model = build_model(Model(architecture="bi-rnn", width=8), 4, 9).eval()
    assert [name for name, part in model.named_modules() if part.training] == ["backwards"]
    assert not model.backwards.dropout
