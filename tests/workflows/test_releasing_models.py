"""Releasing a run as a model to hand on."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trocar
from tests.support.finding import write_finding_recipe, write_marked
from tests.support.pretrained import pretrained_recipe
from tests.support.runs import SENTENCES, write_backbone, write_captions, write_recipe
from trocar.errors import InputError


def assert_holds_nothing_private(release, home):
    for file in filter(Path.is_file, release.rglob("*")):
        content = file.read_bytes()
        assert bytes(home) not in content, file
        assert not [
            sign
            for sign in (b"\xff\xd8\xff\xe0", b"\x89PNG", b"base64", b".png")
            if sign in content
        ], file
        assert b"the cystic duct" not in content, file


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    recipe = write_recipe(folder / "tiny.toml", write_backbone(folder / "backbone"), epochs=6)
    trocar.train(write_captions(folder), folder / "run", recipe=recipe)
    return folder


@pytest.mark.slow
def test_it_says_the_same_in_a_new_environment_with_no_connection(lab, tmp_path):
    done = trocar.release_model(lab / "run", tmp_path / "model", licence="apache 2.0")
    assert_holds_nothing_private(done.path, lab)
    assert all(
        word in done.card.read_text() for word in ("Apache-2.0", "CIDEr-D", "unseen operations")
    )
    images = [shutil.copy(lab / f"{number}.png", tmp_path) for number in range(3)]
    before = trocar.write_instructions(lab / "run", images, abstain=False)
    elsewhere = {"HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1", "PATH": os.defpath}
    command = [Path(sys.executable).with_name("trocar"), "instruct", done.path, *images]
    (lab / "backbone").rename(lab / "away")
    try:
        said = subprocess.check_output([*command, "--json", "--no-abstain"], env=elsewhere)
    finally:
        (lab / "away").rename(lab / "backbone")
    assert [each["instruction"] for each in json.loads(said)] == [
        each.instruction for each in before
    ]


def test_it_is_scored_on_other_images_and_trains_no_further(lab, tmp_path, cli):
    cli("release", lab / "run", "-o", model := tmp_path / "model")
    with pytest.raises(InputError, match="has none of its data"):
        trocar.evaluate(model)
    scored = trocar.evaluate(model, dataset=lab / "captions.json", metrics="cider")
    assert (scored.scores["items"], scored.baselines, scored.measured_on) == (
        60,
        {},
        "possibly seen operations",
    )
    with pytest.raises(InputError, match="can't train on"):
        trocar.train(lab / "captions.json", model, recipe=lab / "tiny.toml")
    with pytest.raises(InputError, match="holds other files"):
        trocar.release_model(lab / "run", lab)


def test_a_writer_with_retrieval_is_released_and_scored_without_it(lab, tmp_path):
    trocar.train(
        lab / "captions.json", tmp_path / "run", recipe=pretrained_recipe(tmp_path / "base", 2)
    )
    done = trocar.release_model(tmp_path / "run", tmp_path / "model")
    assert_holds_nothing_private(done.path, tmp_path)
    assert done.notes[0] in done.card.read_text()
    shutil.rmtree(tmp_path / "base")
    model = trocar.load_model(done.path)
    assert all(
        model.instruct(lab / f"{at}.png", abstain=False).instruction for at in range(len(SENTENCES))
    )


def test_a_detector_finds_the_same(tmp_path):
    marked = write_marked(tmp_path)
    trocar.train(marked, tmp_path / "run", recipe=write_finding_recipe(tmp_path, epochs=1))
    done = trocar.release_model(tmp_path / "run", tmp_path / "model")
    assert_holds_nothing_private(done.path, tmp_path)
    assert "Red disc" in done.card.read_text()
    image = next(tmp_path.glob("*.png"))
    ours, theirs = (
        trocar.load_model(run).predict(image, min_score=0) for run in (tmp_path / "run", done.path)
    )
    assert ours == theirs != []
    assert trocar.evaluate(done.path, dataset=marked).measured_on == "possibly seen operations"
