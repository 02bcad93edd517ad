import json

import pytest
from PIL import Image

from trocar.dataset import Mark, Record
from trocar.errors import InputError
from trocar.formats.cholect50 import read_cholect50, with_labels

NAMES = {"instrument": {"0": "grasper", "1": "hook"}, "phase": {"0": "preparation"}}
NO_BOX = [-1, -1, -1, -1]


def row(instrument, box=NO_BOX, phase=0):
    return [0, instrument, 1, *box, 0, 0, 1, *NO_BOX, phase]


def write(folder, annotations):
    (folder / "videos/VID01").mkdir(parents=True)
    (folder / "labels").mkdir()
    for frame in (4, 6, 8):
        Image.new("RGB", (200, 100)).save(folder / f"videos/VID01/{frame:06}.png")
    document = {"fps": 2, "categories": NAMES, "annotations": annotations}
    (folder / "labels/VID01.json").write_text(json.dumps(document))
    return folder


def test_boxes_become_pixels_and_an_unlisted_frame_is_not_taken_for_empty(tmp_path):
    rows = {"4": [row(1, [0.25, 0.5, 0.5, 0.25]), row(0)], "6": [row(-1)]}
    boxed, empty, unlisted = read_cholect50(write(tmp_path, rows))
    assert (boxed.procedure, boxed.time_s, boxed.phase) == ("VID01", 2, "preparation")
    corners = {"top_left": (50, 50), "bottom_right": (150, 75)}
    assert boxed.marks == (Mark("hook", corners), Mark("grasper"))
    assert (empty.marks, unlisted.marks) == ((), None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row(5)], "frame 4: its categories have no instrument or phase 5"),
        ([row(0)[:9]], "VID01.json"),
        ([row(0, [50, 50, 100, 25])], "frame 4: a box must be in fractions"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_cholect50(write(tmp_path, {"4": rows}))


def test_labels_that_fit_no_image_are_refused(tmp_path):
    with pytest.raises(InputError, match="labels for none of the images"):
        with_labels([Record(tmp_path / "a.png")], write(tmp_path, {}) / "labels")


def test_the_published_files_are_read(data):
    records = read_cholect50(data / "cholect50")
    assert len(records) == 1128
    assert len({mark.instrument for record in records for mark in record.marks}) == 6
