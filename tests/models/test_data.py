from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.images import images_under, read_image
from trocar.formats.run import Example
from trocar.models.instruct.cleaning import clean, is_slide
from trocar.models.instruct.metrics import is_right, score_sentences
from trocar.models.instruct.predictor import Answer
from trocar.models.instruct.recipe import load_recipe
from trocar.models.splits import split_examples
from trocar.workflows.holdout import split_by_procedure

EXAMPLES = [
    Example(image=Path(f"{n}.png"), digest=str(n), sentences=("cut",), procedure=f"p{n // 20}")
    for n in range(200)
]


@pytest.mark.parametrize(("how", "shared"), [("procedure", 0), ("within", 10)])
def test_splits_are_80_10_10_and_only_within_shares_procedures(how, shared):
    examples = split_examples(EXAMPLES, how, seed=0)
    assert Counter(example.split for example in examples) == {"train": 160, "val": 20, "test": 20}
    train, test = ({e.procedure for e in examples if e.split == name} for name in ("train", "test"))
    assert len(train & test) == shared


@pytest.mark.parametrize("how", ["procedure", "within", "random"])
@pytest.mark.parametrize("seed", range(3))
def test_a_passage_never_straddles_a_split(how, seed):
    narrated = [e.model_copy(update={"passage": str(n // 4)}) for n, e in enumerate(EXAMPLES)]
    examples = split_examples(narrated, how, seed)
    assert {example.split for example in examples} == {"train", "val", "test"}
    assert len({(example.passage, example.split) for example in examples}) == 50


def test_an_export_keeps_a_passage_in_one_split():
    records = [
        Record(Path(f"{n}.png"), procedure=f"p{n // 8}", passage=str(n // 4)) for n in range(40)
    ]
    placed = split_by_procedure(records, val=0.2, test=0.2, seed=0)
    assert {record.split for record in placed} == {"train", "val", "test"}
    assert len({(record.passage, record.split) for record in placed}) == 10


def test_scoring_counts_every_reference_of_an_image():
    sentences = [("cut the cystic duct", "divide it with care"), ("wash it out now", "rinse well")]
    examples = [
        e.model_copy(update={"sentences": s}) for e, s in zip(EXAMPLES[:2], sentences, strict=True)
    ]
    answers = [Answer("divide it with care"), Answer("rinse well")]
    assert all(map(is_right, examples, answers))
    found = score_sentences(examples, {"model": [a.sentence for a in answers]}, ["bleu"], 0)
    assert found["model"].values["bleu_2"] == pytest.approx(1)


def test_a_given_split_that_divides_a_passage_is_refused():
    splits = ["train", "train", "val", "val"]
    examples = [EXAMPLES[0].model_copy(update={"passage": "a", "split": name}) for name in splits]
    with pytest.raises(InputError, match="passage 'a' has images in both 'train' and 'val'"):
        split_examples(examples, "given", seed=0)


def test_a_split_that_can_not_be_made_names_the_way_out():
    with pytest.raises(InputError, match="split='within'"):
        split_examples(EXAMPLES[:40], "procedure", seed=0)
    with pytest.raises(InputError, match="split='random'"):
        split_examples(EXAMPLES, "given", seed=0)


def test_cleaning_drops_by_its_rules_and_lists_what_it_dropped(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)).save(
        tmp_path / "step.png"
    )
    slide = Image.new("RGB", (640, 480), "navy")
    ImageDraw.Draw(slide).text((60, 200), "Open hernia repair", font_size=56)
    slide.save(tmp_path / "slide.jpg")
    (tmp_path / "broken.png").write_text("no")
    listed = [
        ("step.png", "Cut the duct."),
        ("slide.jpg", "Open hernia repair"),
        ("broken.png", "Cut the duct."),
        ("step.png", "Department of Surgery"),
        ("step.png", "1."),
    ]
    data = clean(
        [Record(tmp_path / name, sentences=(text,)) for name, text in listed], load_recipe("fast")
    )
    assert [example.sentences for example in data.examples] == [("cut the duct",)]
    assert [d.reason for d in data.dropped] == ["title slide", "unreadable", "credits", "no words"]


def test_no_real_frame_is_taken_for_a_slide(data):
    frames = images_under(data / "cataract") + images_under(data / "cholect50")[::4]
    assert len(frames) > 300
    assert [path for path in frames if is_slide(read_image(path))] == []
