import json

import pytest

from trocar.errors import InputError
from trocar.formats.sentences import read_sentences

CAPTIONS = [
    {"image_id": 7, "id": 1, "caption": "Clip it."},
    {"image_id": "007", "id": 2, "caption": "Größe."},
    {"image_id": 7, "id": 3, "caption": "Cut it."},
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document",
    [
        {"7": ["Clip it.", "Cut it."], "007": "Größe."},
        {
            "info": {},
            "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8}],
            "annotations": CAPTIONS,
        },
        CAPTIONS,
    ],
    ids=["by id", "COCO annotations", "COCO results"],
)
def test_each_layout_gives_the_same_sentences(tmp_path, document, encoding):
    path = tmp_path / "sentences.json"
    path.write_text(json.dumps(document, ensure_ascii=False), encoding)
    assert read_sentences(path) == {"7": ["Clip it.", "Cut it."], "007": ["Größe."]}


def test_an_id_may_be_called_annotations(tmp_path):
    path = tmp_path / "sentences.json"
    path.write_text('{"annotations": ["Cut."]}')
    assert read_sentences(path) == {"annotations": ["Cut."]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": null}', r"ids\.a: Input should be a valid (list|array)"),
        ('[{"image_id": 1}]', r"results\[1\]\.caption' is missing"),
        (
            '{"annotations": [{"image_id": 1, "bbox": []}]}',
            r"annotations\[1\]\.caption' is missing",
        ),
        ("id,caption\n1,cut", "Invalid JSON"),
    ],
)
def test_another_file_is_refused_with_the_place(tmp_path, text, message):
    path = tmp_path / "sentences.json"
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        read_sentences(path)
