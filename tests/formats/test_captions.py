import json
from dataclasses import replace
from pathlib import Path

import pytest

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.captions import read_captions
from trocar.formats.karpathy import write_karpathy

KARPATHY = {
    "images": [
        {"filename": "a.png", "sentids": [0], "sentences": [{"raw": "Cut."}, {"raw": "Clip."}]}
    ]
}
COCO = {
    "images": [{"id": 7, "file_name": "a.png"}],
    "annotations": [{"image_id": "7", "caption": "Cut."}, {"image_id": 7, "caption": "Clip."}],
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "a.png").touch()
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("daisi.json", json.dumps(KARPATHY)),
        ("coco.json", json.dumps(COCO)),
        ("table.csv", "Image;Instruction\npictures\\a.png;Cut.\n\npictures/a.png;Clip."),
    ],
)
def test_every_layout_gives_the_same_record(folder, name, text):
    (folder / name).write_text(text)
    (record,) = read_captions(folder / name)
    assert (record.image, record.sentences) == (folder / "pictures" / "a.png", ("Cut.", "Clip."))


def test_a_passage_survives_the_export(folder, protocol):
    record = Record(Path("a.png"), time_s=3.5, sentences=("Cut.",), passage="case 1, cue 7")
    write_karpathy(folder / "captions.json", [record], protocol)
    found = read_captions(folder / "captions.json")
    assert found == [replace(record, image=folder / "pictures" / "a.png")]


def test_an_image_in_two_splits_is_refused(folder):
    (folder / "t.csv").write_text("image,text,split\na.png,Cut,Train\na.png,Clip,test")
    with pytest.raises(InputError, match="more than one split"):
        read_captions(folder / "t.csv")


@pytest.mark.parametrize("heading", ["Operation", "case_id", "Video Name", "procedure"])
def test_a_procedure_is_one_however_it_is_headed_and_spelt(folder, heading):
    names = [
        "Vidéo68",
        "vidéo68",
        " VIDÉO 68",
        "Vide\u0301o_068",
        "Vidéo\uff16\uff18",
        "1-11",
        "11-1",
    ]
    rows = [f"{at}.png,Cut,{name}" for at, name in enumerate(names)]
    for at in range(len(names)):
        (folder / f"{at}.png").touch()
    (folder / "t.csv").write_text("\n".join([f"image,text,{heading}", *rows]))
    found = [record.procedure for record in read_captions(folder / "t.csv")]
    assert found == ["Vidéo68"] * 5 + ["1-11", "11-1"]


def test_a_marker_for_a_missing_value_is_no_sentence_and_no_procedure(folder):
    (folder / "t.csv").write_text("image,text,operation,split\na.png,NA,NA,NA\na.png,Cut,#N/A,")
    (record,) = read_captions(folder / "t.csv")
    assert (record.sentences, record.procedure, record.split) == (("", "Cut"), None, None)
