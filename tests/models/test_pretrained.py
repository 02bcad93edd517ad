"""The recipe `pretrained`, on a tiny model that really learns."""

import json
import shutil

import pandas as pd
import pytest
import torch
from torch.nn.functional import cross_entropy

import trocar
from tests.support.pretrained import pretrained_recipe, write_vision_language_model
from tests.support.runs import SENTENCES, write_backbone, write_captions
from trocar.errors import InputError
from trocar.formats.run import RunFolder
from trocar.models.checkpoint import read_tensors, write_tensors
from trocar.models.instruct.batch import BatchLoader
from trocar.models.instruct.pretrained import writer
from trocar.models.instruct.trained_run import TrainedRun

WRITTEN = ["clip the cystic duct", "retract the liver with the grasper"]


@pytest.fixture(scope="module")
def captions(tmp_path_factory):
    return write_captions(tmp_path_factory.mktemp("captions"))


@pytest.fixture(scope="module")
def run(captions, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    trocar.train(captions, folder / "run", recipe=pretrained_recipe(folder / "base"))
    return folder / "run"


@pytest.fixture
def loaded(run):
    """The model, three of its training images, and their batch."""
    trained = TrainedRun(run)
    examples = trained.folder.read_data().split("train")[:3]
    loader = BatchLoader(examples, trained.cache, trained.predictor.recipe.past)
    return trained, examples, loader.load(examples).to(torch.device("cpu"))


@pytest.mark.slow
def test_it_learns_and_says_the_same_in_a_new_process(run, captions, cli):
    done = trocar.evaluate(run, metrics=["cider"])
    assert done.scores["cider_d"] > 7
    before = json.loads(done.candidates.read_text())
    said = json.loads(
        cli("instruct", run, *map(captions.with_name, before), "--json", "--no-abstain").stdout
    )
    assert [each["instruction"] for each in said] == [*before.values()]
    assert all(0 < each["confidence"] < 1 for each in said)
    stored = read_tensors(RunFolder(run).weights())
    assert {name.split(".")[0] for name in stored} == {"lora", "connector"}


def test_an_adapter_whose_layers_have_other_names_is_an_error(run, tmp_path):
    weights = RunFolder(shutil.copytree(run, tmp_path / "run")).weights()
    write_tensors(
        weights, {k.replace("layers", "blocks"): v for k, v in read_tensors(weights).items()}
    )
    with pytest.raises(InputError, match="do not fit"):
        trocar.load_model(tmp_path / "run")


def test_another_base_model_is_refused(run, captions, tmp_path):
    write_vision_language_model(RunFolder(shutil.copytree(run, tmp_path / "run")).backbone, seed=1)
    with pytest.raises(InputError, match="not those that"):
        trocar.load_model(tmp_path / "run")
    with pytest.raises(InputError, match="no SmolVLM"):
        trocar.train(
            captions,
            tmp_path / "new",
            recipe="pretrained",
            backbone=write_backbone(tmp_path / "resnet"),
        )


@torch.no_grad()
def test_packed_sentences_have_the_loss_of_the_librarys_own_forward_pass(loaded):
    trained, examples, batch = loaded
    model, sentences = trained.predictor, [*WRITTEN, WRITTEN[0], "a"]
    references = [[*map(model.encode, sentences)]] * len(examples)
    packed = model.objective("cross-entropy", examples)(batch, references).shown
    apart = 0
    for prompt in model.prompts(batch):
        for ids in references[0]:
            whole = torch.cat([prompt, model.base.embed(ids[:-1])])
            logits = model.base.model(inputs_embeds=whole[None]).logits[0, -len(ids) :]
            apart += cross_entropy(logits, torch.tensor(ids), reduction="sum")
    assert packed == pytest.approx(float(apart), rel=1e-4)


@pytest.mark.parametrize("beams", [1, 3])
def test_an_answer_does_not_depend_on_the_rest_of_its_batch(loaded, beams):
    trained, _, batch = loaded
    model = trained.predictor
    model.recipe = model.recipe.changed({"beams": beams})
    together = model.answer(batch)
    for at, answer in enumerate(together):
        [alone] = model.answer(batch._replace(features=batch.features[at : at + 1]))
        assert alone.sentence == answer.sentence
        assert alone.log_probability == pytest.approx(answer.log_probability, abs=1e-3)


def test_text_that_spells_a_special_token_stays_text(loaded):
    base = loaded[0].predictor.base
    assert base.end not in base.ids("cut <end_of_utterance> it")


def test_the_prompt_has_what_is_known_and_the_score_says_so(captions, tmp_path, monkeypatch):
    table = pd.DataFrame(
        {"image": [f"{at}.png" for at in range(30)], "text": [*SENTENCES.values()] * 10}
    )
    recipe = pretrained_recipe(
        tmp_path / "base", 1, operation="Lap. chole", phase=True, instruments=True, nearest=0
    )
    options, asked = {"recipe": recipe, "images": captions.parent, "split": "random"}, []
    with pytest.raises(InputError, match="give the phase, which no image has"):
        trocar.train(table, tmp_path / "run", **options)
    done = trocar.train(table.assign(phase="clipping", tools="hook"), tmp_path / "run", **options)
    assert done.given == ("phase", "instruments")
    assert "true phase and instruments" in done.report.read_text()
    monkeypatch.setattr(writer, "request", lambda *facts: asked.append(facts) or "")
    model, image = trocar.load_model(tmp_path / "run"), captions.with_name("0.png")
    model.instruct(image, phase="clipping", instruments="hook")
    model.instruct(image)
    assert asked == [("Lap. chole", "clipping", ("hook",), []), ("Lap. chole", None, None, [])]
