"""A study has one split, which exports and training both read."""

import json
import stat
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import trocar
from tests.support.protocols import set_settings
from tests.support.runs import write_backbone, write_recipe
from tests.support.studies import clear
from trocar import export_dataset, init_study, train
from trocar.dataset import Record
from trocar.formats.run import RunFolder
from trocar.study.media.frames import list_frames
from trocar.study.media.storing import add_imported
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.results import splits
from trocar.study.review.references import save_reference


def label(folder, numbers, sentence="Cut the cornea."):
    """Two frames of each of these procedures, with references."""
    with open_study(folder) as study:
        expert = links.expert_called(study, "staff")
        for number in numbers:
            for shade in (40, 200):
                image = folder.parent / f"{number}-{shade}.png"
                noise = np.random.default_rng([number, shade]).integers(
                    0, shade, (32, 32, 3), np.uint8
                )
                Image.fromarray(noise).save(image)
                frame = add_imported(study, Record(image, procedure=f"case-{number}"), cleared=True)
                if sentence:
                    save_reference(
                        study, expert, frame.id, {"marks": [], "instruction": sentence}, None
                    )


def exported_parts(folder, **options):
    done = export_dataset(folder, folder.parent / "out", format="csv", **options)
    return dict(pd.read_csv(done.path)[["procedure", "split"]].to_numpy()), done.card.read_text()


@pytest.fixture
def folder(tmp_path):
    label(study := init_study(tmp_path / "study"), range(8))
    return study


@pytest.mark.slow
def test_a_model_trains_on_none_of_the_exported_test_set(folder, tmp_path):
    recipe = write_recipe(tmp_path / "tiny.toml", write_backbone(tmp_path / "backbone"), epochs=1)
    report = train(folder, tmp_path / "run", recipe=recipe).report
    trained = {e.procedure: e.split for e in RunFolder(tmp_path / "run").read_data().examples}
    assert trained == exported_parts(folder)[0]
    assert Counter(trained.values()) == {"train": 6, "val": 1, "test": 1}
    assert json.loads((tmp_path / "run/run.json").read_text())["kind"] == "instruct"
    assert "not the study" not in report.read_text()
    other = train(folder, tmp_path / "other", recipe=recipe, split="procedure").report
    assert "which is not the study" in other.read_text()


def test_a_run_holds_no_name_and_no_masked_pixel_and_masks_what_it_is_shown(folder, tmp_path):
    set_settings(folder, {"privacy.masks": [[0, 0, 0.5, 0.25]]})
    recipe = write_recipe(tmp_path / "tiny.toml", write_backbone(tmp_path / "backbone"), epochs=1)
    train(folder, run := tmp_path / "run", recipe=recipe)
    assert stat.S_IMODE(run.stat().st_mode) == 0o700
    for content in (path.read_bytes() for path in run.iterdir()):
        assert (b"case-" in content, bytes(folder) in content) == (False, False)
    assert all(
        np.asarray(Image.open(e.image))[:8, :16].max() < 9
        for e in RunFolder(run).read_data().examples
    )

    assert "data:image/jpeg" in (run / "report.html").read_text()
    with open_study(folder) as study:
        clear(study, list_frames(study), cleared=False)
    assert "data:image/jpeg" not in trocar.evaluate(run, metrics=["cider"]).report.read_text()

    Image.new("RGB", (400, 400), "white").save(tmp_path / "named.png")
    trocar.write_instructions(run, [tmp_path / "named.png"], output=tmp_path / "said")
    assert np.asarray(Image.open(tmp_path / "said/named.instructions.jpg"))[:90, :190].max() < 9


@pytest.mark.slow
def test_no_procedure_moves_when_others_are_added(folder):
    before = exported_parts(folder)[0]
    for number in range(8, 18):
        label(folder, [number])
        assert exported_parts(folder)[0].items() >= before.items()
        before = exported_parts(folder)[0]
    assert Counter(before.values()) == {"train": 14, "val": 2, "test": 2}


def test_a_part_is_stored_with_the_first_label_so_a_backup_has_it(tmp_path):
    label(folder := init_study(tmp_path / "study"), range(4), sentence=None)
    label(folder, [3, 2, 1])
    copy = trocar.backup(folder)
    label(copy, [0])
    assert exported_parts(folder, real_names=True)[0] == {
        "case-3": "train",
        "case-2": "val",
        "case-1": "test",
    }
    assert exported_parts(copy)[0] == exported_parts(folder)[0] | {"procedure-1": "train"}


@pytest.mark.parametrize(
    "typed", [{"seed": 0}, {"val": 0.25}, {"test": 0.25}, {"split": "procedure"}, {"split": "none"}]
)
def test_an_option_gives_another_split_and_the_card_says_so(folder, typed):
    own, card = exported_parts(folder)
    assert "not the study's" not in card
    other, card = exported_parts(folder, **typed)
    assert (other != own, "not the study's" in card) == (True, True)
    assert exported_parts(folder)[0] == own


@given(st.integers(3, 300))
def test_val_and_test_keep_to_a_tenth(procedures):
    dealt = Counter()
    for _ in range(procedures):
        dealt[splits.next_part(dealt)] += 1
    assert all(
        max(1, procedures / 10 - 1) <= dealt[part] <= max(1, procedures / 10 + 0.5)
        for part in ("val", "test")
    )
