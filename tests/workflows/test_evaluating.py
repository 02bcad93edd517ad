"""A score is of the images that were asked for, says what they were, and loses no earlier one."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.support.reports import Report
from tests.support.runs import SENTENCES, write_backbone, write_captions, write_recipe
from trocar import ablate, evaluate, train, write_instructions
from trocar.errors import InputError, MissingDependencyError, TrocarError
from trocar.formats.evaluation import measured_on
from trocar.formats.run import RunFolder
from trocar.models.instruct.training import Trainer
from trocar.report.run import curves

COLOURS = list(SENTENCES)
cider = partial(evaluate, metrics="cider")


@pytest.fixture(autouse=True)
def _no_curves(monkeypatch):
    """Drawing them takes most of the time of a tiny run."""
    monkeypatch.setattr(curves, "plot", lambda *_, **__: "")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / "images").mkdir()
    recipe = write_recipe(folder / "tiny.toml", write_backbone(folder / "backbone"))
    train(write_captions(folder / "images"), folder / "run", recipe=recipe)
    return folder


@pytest.fixture
def run(home, tmp_path):
    """A copy of the run, whose images are a copy too."""
    shutil.copytree(home / "images", tmp_path / "images")
    data = shutil.copytree(home / "run", tmp_path / "run") / "data.json"
    data.write_text(data.read_text().replace(str(home), str(tmp_path)))
    return tmp_path / "run"


def paint(path, colour, seed):
    pixels = np.random.default_rng(seed).normal(colour, 15, (32, 32, 3))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)


def new_table(folder, sentences=None, count=30, **columns):
    for at in range(count):
        paint(folder / f"new-{at}.png", COLOURS[at % 3], 100 + at)
    texts = sentences or list(SENTENCES.values())
    rows = [{"image": f"new-{at}.png", "text": texts[at % 3]} for at in range(count)]
    pd.DataFrame(rows).assign(**columns).to_csv(folder / "other.csv", index=False)
    return folder / "other.csv"


def held_out(run, split="test"):
    return [example.image for example in RunFolder(run).read_data().split(split)]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.slow
def test_another_file_is_scored_whole_and_the_runs_own_scores_stay(run, tmp_path):
    cider(run)
    before = files(run)
    done = cider(run, dataset=new_table(tmp_path, operation="new"))
    assert (done.scores["items"], done.measured_on) == (30, "unseen operations")
    assert done.scores["cider_d"] == pytest.approx(10)
    assert Report(done.report).files("image/jpeg")
    wrong = cider(run, dataset=new_table(tmp_path, ["Wash out.", "Sew up.", "Wait now."]))
    assert (wrong.scores["cider_d"], wrong.measured_on) == (0, "possibly seen operations")
    assert wrong.report != done.report
    assert files(run).items() >= before.items()


def test_of_a_file_with_a_split_only_that_split_is_scored(run, tmp_path):
    trained = RunFolder(run).read_data().split("train")[0].procedure
    table = new_table(tmp_path, split=["train", "test"] * 15, operation=trained)
    done = cider(run, dataset=table)
    assert (done.scores["items"], done.measured_on) == (15, "seen operations")
    assert "test images of seen operations" in Report(done.report).text
    with pytest.raises(InputError, match=r"no 'val' images.*`split='test'`"):
        cider(run, dataset=table, split="val")


def test_corrected_sentences_in_the_training_file_are_scored_on_the_runs_split(run, tmp_path):
    file = tmp_path / "images/captions.json"
    assert cider(run, dataset=file).dataset is None
    file.write_text(file.read_text().replace("cystic duct", "cystic artery"))
    done = cider(run, dataset=file)
    assert (done.scores["items"], done.measured_on) == (6, "unseen operations")
    assert done.scores["cider_d"] < 9


def test_a_training_image_in_another_file_is_refused_or_dropped(run, tmp_path):
    table = new_table(tmp_path, count=4)
    Image.open(held_out(run, "train")[0]).save(tmp_path / "new-0.png", compress_level=0)
    with pytest.raises(InputError, match=r"new-0\.png in 'test' is the same picture"):
        cider(run, dataset=table)
    assert cider(run, dataset=table, drop_copies=True).scores["items"] == 3


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_replaced_images_give_one_answer_whatever_the_cache(run, tmp_path, monkeypatch, cache):
    if cache == "cold":
        monkeypatch.setenv("TROCAR_CACHE", str(tmp_path / "cache"))
    for at, image in enumerate(held_out(run)):
        paint(image, COLOURS[0], 200 + at)
    with pytest.raises(InputError, match=r"6 of the run's held-out images .*`dataset`"):
        cider(run)
    done = cider(run, dataset=tmp_path / "images/captions.json")
    assert done.scores["cider_d"] == pytest.approx(10 / 3, abs=0.5)


def test_without_a_training_image_the_cache_gives_no_baseline(run):
    held_out(run, "train")[0].unlink()
    assert list(cider(run).baselines) == ["most_frequent"]


def test_moved_images_leave_the_report_alone_and_can_be_named(run, tmp_path):
    cider(run)
    before = files(run)
    moved = (tmp_path / "images").rename(tmp_path / "moved")
    for split in ("test", "val"):
        with pytest.raises(InputError, match="moved or changed"):
            cider(run, split=split)
    assert files(run) == before
    assert len(Report(cider(run, images=moved).report).files("image/jpeg")) == 6


def test_one_metric_leaves_the_others_in_the_scores_and_the_report(run):
    first = evaluate(run, metrics="bleu")
    assert "BLEU-4" in Report(cider(run, seed=1).report).text
    stored = json.loads((run / "scores-test.json").read_text())
    model = stored["scores"]["model"]
    assert (model["bleu_4"], model["cider_d"]) == pytest.approx((first.scores["bleu_4"], 10))
    assert model["signatures"]["bleu_4"] == first.scores["signature"]
    assert stored["measured_on"] == "unseen operations"
    assert set(pd.read_csv(run / "report-scores.csv")["measured_on"]) == {"unseen operations"}


@pytest.mark.parametrize(
    ("trained", "scored", "label"),
    [
        ("ab", "c", "unseen"),
        ("ab", "A", "seen"),
        ("ab", "bc", "partly seen"),
        ([None], "c", "possibly seen"),
    ],
)
def test_the_label_follows_the_procedures(trained, scored, label):
    assert measured_on(trained, scored) == f"{label} operations"


def test_damaged_features_are_made_again(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TROCAR_CACHE", str(tmp_path / "cache"))
    whole = cider(run).scores
    before = {path: path.read_bytes() for path in (tmp_path / "cache").rglob("*.npy")}
    for at, (path, content) in enumerate(before.items()):
        path.write_bytes([b"", content[:50], content[:-1], bytes(len(content))][at % 4])
    assert cider(run).scores == whole
    assert {path: path.read_bytes() for path in before} == before


def test_the_advice_for_damaged_weights_works(run, home):
    (run / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"damaged.*Copy it again.*train into a new folder"):
        cider(run)
    shutil.copy(home / "run/weights.safetensors", run)
    assert write_instructions(run, held_out(run)[0])


def test_the_advice_for_a_missing_backbone_works(run, home, tmp_path):
    setup = run / "run.json"
    setup.write_text(setup.read_text().replace(str(home / "backbone"), str(tmp_path / "gone")))
    with pytest.raises(MissingDependencyError, match=f"into {run / 'backbone'}") as raised:
        write_instructions(run, held_out(run)[0])
    assert raised.value.remedy.argument is None
    shutil.copytree(home / "backbone", run / "backbone")
    assert write_instructions(run, held_out(run)[0])


def test_a_second_training_in_one_folder_is_refused(home, tmp_path, monkeypatch):
    recipe, fit = write_recipe(tmp_path / "a.toml", home / "backbone", epochs=1), Trainer.fit
    start = partial(train, home / "images/captions.json", tmp_path / "run", recipe=recipe)

    def fit_beside_another(self):
        with pytest.raises(InputError, match="Another process is training"):
            start(seed=1)
        fit(self)

    monkeypatch.setattr(Trainer, "fit", fit_beside_another)
    start()
    assert RunFolder(tmp_path / "run").read_setup().seed == 0


@pytest.mark.parametrize("name", ["data.json", "run.json", "notes.txt"])
def test_a_folder_with_the_users_files_is_left_alone(home, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="is not a run"):
        train(home / "images/captions.json", tmp_path, recipe=home / "tiny.toml")
    assert files(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("name", ["index.html", "procedure/lstm/data.json"])
def test_an_ablation_stops_at_the_users_files_before_it_trains(home, tmp_path, name):
    (mine := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match=r"is in the way|is not a run"):
        ablate(home / "images/captions.json", tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


def test_a_loss_that_climbs_fails_the_run(home, tmp_path):
    recipe = write_recipe(tmp_path / "a.toml", home / "backbone", rate=30)
    with pytest.raises(TrocarError, match=r"loss climbed from \d\.\d to .*learning_rate"):
        train(home / "images/captions.json", tmp_path / "run", recipe=recipe)
    assert not RunFolder(tmp_path / "run").finished


@pytest.mark.slow
def test_whole_sentences_are_learnt_with_their_numbers_in_any_script(home, tmp_path):
    texts = ["Cut 2 cm from the duct with a hook", "切断胆囊管", "पित्त नली को काटें"]
    table = new_table(tmp_path, texts, operation=[at // 3 for at in range(30)])
    recipe = write_recipe(tmp_path / "a.toml", home / "backbone", epochs=25)
    recipe.write_text(recipe.read_text().replace("[text]", "[text]\nmax_words = 4"))
    assert train(table, tmp_path / "run", recipe=recipe).scores["bleu_4"] == pytest.approx(1)
    images = [tmp_path / f"new-{at}.png" for at in range(3)]
    written = write_instructions(tmp_path / "run", images, abstain=False)
    assert [each.instruction for each in written] == [text.lower() for text in texts]
