import json
from pathlib import Path

from trocar.dataset import Record
from trocar.formats.karpathy import read_karpathy, write_karpathy


def test_captioning_code_finds_every_key_that_it_reads(tmp_path, protocol):
    records = [
        Record(Path("a.jpg"), sentences=("Cut 2 cm from the duct.", "Clip it.")),
        Record(Path("b.jpg"), sentences=("Take an X-ray.",)),
    ]
    for record in records:
        (tmp_path / record.image).touch()
    write_karpathy(path := tmp_path / "captions.json", records, protocol)
    images = json.loads(path.read_text())["images"]
    assert [(i["imgid"], i["cocoid"], i["sentids"], i["split"]) for i in images] == [
        (0, 0, [0, 1], "train"),
        (1, 1, [2], "train"),
    ]
    assert all((tmp_path / i["filepath"] / i["filename"]).exists() for i in images)
    assert [(s["imgid"], s["sentid"], s["tokens"]) for i in images for s in i["sentences"]] == [
        (0, 0, ["cut", "2", "cm", "from", "the", "duct"]),
        (0, 1, ["clip", "it"]),
        (1, 2, ["take", "an", "x-ray"]),
    ]
    assert [record.split for record in read_karpathy(path)] == [None, None]


def test_images_of_one_name_are_told_apart_by_their_split(tmp_path):
    splits = ["train", "test"]
    for split in splits:
        (tmp_path / split).mkdir()
        (tmp_path / split / "1.jpg").write_text(split)
    images = [{"filename": "1.jpg", "split": s, "sentences": [{"raw": "Cut."}]} for s in splits]
    (path := tmp_path / "captions.json").write_text(json.dumps({"images": images}))
    assert [record.image.read_text() for record in read_karpathy(path)] == splits
