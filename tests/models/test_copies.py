"""One picture under two names is never on both sides of a split."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.captions import read_captions
from trocar.models.instruct.preprocessing import prepare
from trocar.models.instruct.recipe import load_recipe

FAST = load_recipe("fast")
COPIES = {
    "bytes.png": lambda source, path: shutil.copy(source, path),
    "pixels.bmp": lambda source, path: Image.open(source).save(path),
    "lossy.jpg": lambda source, path: Image.open(source).save(path, quality=75),
    "larger.jpg": lambda source, path: Image.open(source).resize((200, 150)).save(path, quality=90),
}


@pytest.fixture
def records(tmp_path):
    """Nine textures of three procedures, each in a split of its own."""
    rng, made = np.random.default_rng(0), []
    for at, split in enumerate(["train", "val", "test"] * 3):
        coarse = Image.fromarray(rng.integers(0, 255, (12, 16, 3), np.uint8))
        coarse.resize((128, 96)).save(path := tmp_path / f"{at}.png")
        made.append(Record(path, procedure=split, sentences=("Cut.",), split=split))
    return made


@pytest.mark.parametrize("name", COPIES)
@pytest.mark.parametrize("split", ["given", "procedure"])
def test_a_copy_in_another_split_is_refused_or_dropped(records, tmp_path, name, split):
    COPIES[name](records[0].image, tmp_path / name)
    records.append(replace(records[2], image=tmp_path / name))
    with pytest.raises(InputError, match=r"same picture as .*`drop_copies=True`") as raised:
        prepare(records, FAST, split)
    assert (name in raised.value.cause, "0.png" in raised.value.cause) == (True, True)
    data, _ = prepare(records, FAST, split, drop_copies=True)
    assert ([dropped.reason for dropped in data.dropped], len(data.examples)) == (["copy"], 9)


def test_a_random_split_keeps_copies_together(records, tmp_path):
    copies = [
        replace(record, image=shutil.copy(record.image, tmp_path / f"{n}-{record.image.name}"))
        for record in records
        for n in range(3)
    ]
    data, _ = prepare(copies, FAST, "random")
    assert len({(example.digest, example.split) for example in data.examples}) == 9


def test_black_frames_and_a_small_change_make_no_copy(records):
    for record in records[:3]:
        Image.new("RGB", (128, 96)).save(record.image)
    changed = Image.open(records[3].image)
    changed.paste("white", (60, 40, 66, 46))
    changed.save(records[4].image)
    assert len(prepare(records, FAST, None)[0].examples) == 9


def test_neighbouring_real_frames_are_no_copies_and_a_compressed_one_is(data, tmp_path):
    frames = [replace(r, procedure=None) for r in read_captions(data / "cholect50/captions.json")]
    Image.open(frames[0].image).resize((384, 216)).save(tmp_path / "again.jpg", quality=60)
    other = "test" if frames[0].split == "train" else "train"
    again = replace(frames[0], image=tmp_path / "again.jpg", split=other)
    assert len(prepare([*frames[:200], again], FAST, None, drop_copies=True)[0].dropped) == 1
