import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tomlkit
import torch

from tests.support.postgresql import free_port
from tests.support.pretrained import pretrained_recipe
from tests.support.runs import write_backbone, write_captions, write_recipe
from tests.support.videos import picture, write_video
from trocar.errors import InputError, TrocarError
from trocar.formats.run import RunFolder
from trocar.models import checkpoint, feature_cache
from trocar.models.checkpoint import read_tensors
from trocar.workflows.ablation import ablate
from trocar.workflows.instructing import write_instructions
from trocar.workflows.models import evaluate, train

BIN = Path(sys.executable).parent


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="module")
def captions(tmp_path_factory):
    return write_captions(tmp_path_factory.mktemp("captions"))


@pytest.fixture
def recipe(tmp_path, backbone):
    return lambda **changes: write_recipe(tmp_path / "tiny.toml", backbone, **changes)


@pytest.fixture(scope="module")
def run(tmp_path_factory, backbone, captions):
    folder = tmp_path_factory.mktemp("run")
    train(captions, folder / "run", recipe=write_recipe(folder / "tiny.toml", backbone))
    return folder / "run"


def losses(run):
    return [epoch.loss for epoch in RunFolder(run).read_history()]


@pytest.mark.slow
def test_evaluate_gives_the_scores_beside_the_baselines(cli, run):
    found = json.loads(cli("evaluate", run, "--metrics", "bleu,cider", "--json").stdout)
    assert found["measured_on"] == "unseen operations"
    assert found["bleu_4"] == pytest.approx(1)
    assert found["cider_d"] == found["baselines"]["nearest_image"]["cider_d"] == pytest.approx(10)
    assert found["baselines"]["most_frequent"]["cider_d"] < 4
    assert "medical device" in (run / "report.html").read_text()


def test_instruct_describes_images_and_each_second_of_a_video(cli, run, captions, tmp_path):
    video = write_video(tmp_path / "a.mp4", [picture(index) for index in range(60)])
    found = json.loads(
        cli("instruct", run, captions.parent / "2.png", video, "-o", tmp_path, "--json").stdout
    )
    assert found[0]["instruction"] == "do not cut the rectus muscle gently"
    assert 0.5 < found[0]["confidence"] <= 1
    assert [entry["time_s"] for entry in found] == [None, 0, 1, 2]


def test_a_run_is_json_and_safetensors_and_works_when_moved(run, captions, tmp_path, monkeypatch):
    assert {path.suffix for path in run.glob("[!.]*")} <= {".json", ".safetensors", ".html", ".csv"}
    moved = shutil.copytree(run, tmp_path / "moved")
    (moved / "data.json").write_text(
        (run / "data.json").read_text().replace(str(captions.parent), "/gone")
    )
    monkeypatch.setenv("TROCAR_CACHE", str(tmp_path / "empty"))
    assert (
        write_instructions(moved, [captions.parent / "0.png"])[0].instruction
        == "clip the cystic duct"
    )
    with pytest.raises(InputError, match="`dataset`"):
        evaluate(moved, metrics=["cider"])
    assert evaluate(moved, metrics=["cider"], dataset=captions).scores["cider_d"] == pytest.approx(
        10
    )


def test_features_are_extracted_once(run, captions, recipe, tmp_path, monkeypatch):
    monkeypatch.delattr(feature_cache, "read_image")
    assert train(captions, tmp_path / "again", recipe=recipe(epochs=1)).split == "val"


def test_a_folder_with_another_run_is_left_alone(run, captions, recipe):
    before = (run / "weights.safetensors").read_bytes()
    with pytest.raises(InputError, match="another seed"):
        train(captions, run, recipe=recipe(), seed=1)
    with pytest.raises(InputError, match="is not a run"):
        train(captions, captions.parent, recipe=recipe())
    assert (run / "weights.safetensors").read_bytes() == before


def test_a_backbone_is_never_swapped_silently(captions, recipe, tmp_path):
    own = write_backbone(tmp_path / "backbone")
    train(captions, tmp_path / "run", recipe=recipe(epochs=1), backbone=str(own))
    write_backbone(own, seed=1)
    with pytest.raises(InputError, match="not those that"):
        evaluate(tmp_path / "run")


@pytest.mark.parametrize("epochs_done", [1, 3, 4])
def test_an_interrupted_run_resumes_to_the_same_weights(
    captions, recipe, tmp_path, monkeypatch, epochs_done
):
    settings = recipe(epochs=3, self_critical=2)
    train(captions, tmp_path / "whole", recipe=settings)
    write = checkpoint.Checkpoint.write

    def write_then_stop(self, path):
        write(self, path)
        if len(self.history) == epochs_done:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "write", write_then_stop)
    with pytest.raises(KeyboardInterrupt):
        train(captions, tmp_path / "broken", recipe=settings)
    train(captions, tmp_path / "broken", recipe=settings)
    assert losses(tmp_path / "broken") == losses(tmp_path / "whole")
    for name in ("weights.safetensors", "cross-entropy.safetensors"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(run, captions, recipe, tmp_path):
    command = [BIN / "trocar", "train", captions, "--recipe", recipe(), "-o", tmp_path / "run"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not RunFolder(tmp_path / "run").checkpoint.exists():
            time.sleep(0.01)
        process.kill()
    assert not RunFolder(tmp_path / "run").finished
    train(captions, tmp_path / "run", recipe=recipe())
    assert losses(tmp_path / "run") == losses(run)


def test_the_self_critical_stage_has_its_own_learning_rate(captions, recipe, tmp_path):
    train(captions, tmp_path / "run", recipe=recipe(epochs=2, self_critical=1))
    history = RunFolder(tmp_path / "run").read_history()
    assert history[-1].validation >= history[-2].validation  # So its weights were kept.
    first, second = (
        read_tensors(RunFolder(tmp_path / "run").weights(s)) for s in ("cross-entropy", None)
    )
    assert 0 < max((first[name] - second[name]).abs().max() for name in first) < 1e-3


def test_a_nan_loss_stops_training(captions, recipe, tmp_path):
    with pytest.raises(TrocarError, match="loss became NaN"):
        train(captions, tmp_path / "run", recipe=recipe(rate=1e30))


def test_a_warm_up_that_can_not_finish_is_warned_of(captions, recipe, tmp_path, caplog):
    train(captions, tmp_path / "run", recipe=recipe(epochs=1, warmup=20_000))
    assert "too few to finish the warm-up" in caplog.text


@pytest.mark.slow
def test_two_processes_train_as_one_does(captions, recipe, tmp_path):
    settings = recipe(epochs=3, dropout=0, self_critical=1)
    train(captions, tmp_path / "one", recipe=settings)
    launcher = [
        BIN / "torchrun",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
        "--no-python",
    ]
    command = [
        BIN / "trocar",
        "train",
        captions,
        "--recipe",
        settings,
        "-o",
        tmp_path / "two",
        "--json",
    ]
    environment = os.environ | {"TROCAR_CACHE": str(tmp_path / "cache"), "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [*launcher, *command], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["split"] == "val"
    assert len(list((tmp_path / "cache").rglob("*.npy"))) == 60
    assert losses(tmp_path / "two")[:3] == pytest.approx(losses(tmp_path / "one")[:3], rel=1e-3)
    assert losses(tmp_path / "two")[3] < 0
    one, two = (
        read_tensors(RunFolder(tmp_path / name).weights("cross-entropy")) for name in ("one", "two")
    )
    assert torch.allclose(one["core.head.1.weight"], two["core.head.1.weight"], atol=1e-3)


@pytest.mark.slow
def test_ablate_trains_every_configuration_and_writes_the_tables(captions, recipe, tmp_path):
    settings = recipe(epochs=8)
    settings.write_text(
        settings.read_text().replace('base = "fast"', "").replace("epochs = 0", "epochs = 1")
    )
    also = tmp_path / "writer.toml"
    also.write_text(tomlkit.dumps(pretrained_recipe(tmp_path / "base", epochs=1)))
    done = ablate(
        captions, tmp_path / "out", settings=settings, also=also, splits="within", metrics=["cider"]
    )
    scores = done.scores["within"]
    assert done.claims["within"][-1]["claim"] == "'writer' beats SIG-Former"
    assert list(scores) == [
        "Bi-RNN",
        "C1",
        "C2",
        "C3",
        "C4",
        "C5",
        "writer",
        "nearest_image",
        "most_frequent",
    ]
    assert all(
        scores[name]["cider_d"] > scores["most_frequent"]["cider_d"]
        for name in ("Bi-RNN", "C1", "C5")
    )
    assert done.measured_on == {"within": "seen operations"}
    assert "within, on seen operations" in done.report.read_text()
    assert "Figure 3" in done.report.read_text()


@pytest.mark.slow
def test_the_fast_recipe_learns_from_real_frames(data, tmp_path):
    """With the real backbone, on every fourth image, for a shorter time."""
    shorter = "[cross_entropy]\nepochs = 12\nmin_steps = 0\n[self_critical]\nepochs = 1\n"
    (recipe := tmp_path / "shorter.toml").write_text(f'base = "fast"\n{shorter}')
    document = json.loads((data / "cholect50/captions.json").read_text())
    (tmp_path / "part.json").write_text(json.dumps({"images": document["images"][::4]}))
    done = train(tmp_path / "part.json", tmp_path / "run", recipe=recipe, images=data / "cholect50")
    assert done.scores["cider_d"] > 2 * done.baselines["most_frequent"]["cider_d"]
