import json

import pytest

from trocar.errors import InputError
from trocar.formats.captions import read_captions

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


def test_an_image_in_two_splits_is_refused(folder):
    (folder / "t.csv").write_text("image,text,split\na.png,Cut,Train\na.png,Clip,test")
    with pytest.raises(InputError, match="more than one split"):
        read_captions(folder / "t.csv")
