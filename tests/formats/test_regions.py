"""Boxes and masks as other tools write them."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.formats.test_dialects import coco_file, put
from tests.support.shapes import block, protocol_of
from trocar import masks
from trocar.dataset import Mark
from trocar.errors import InputError
from trocar.formats.dialect import Dialect
from trocar.formats.label_files import label_file
from trocar.formats.marks_import import read_marks

SIZE = 100, 100
SQUARE = block(10, 20, 30, 40, SIZE)
RING = [10, 20, 30, 20, 30, 40, 10, 40]


def read(path, **said):
    dialect = Dialect(protocol_of(), **said)
    return [record.reference for record in label_file(path).read(dialect, None)], dialect


def coco(name, **annotation):
    return coco_file([{"name": name}], [annotation])


def cvat(shapes, side=100):
    image = f'<image name="a" width="{side}" height="{side}">{shapes}</image>'
    return {"a.xml": f"<annotations>{image}</annotations>", "images/a.png": None}


def voc(*edges):
    box = "".join(
        f"<{n}>{at}</{n}>" for n, at in zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)
    )
    entry = f"<object><name>Grasper</name><bndbox>{box}</bndbox></object>"
    return {"a.xml": f"<annotation><filename>old.png</filename>{entry}</annotation>", "a.png": None}


def yolo(line, names="[duct, grasper]"):
    return {"data.yaml": f"names: {names}", "images/a.png": None, "labels/a.txt": line}


@pytest.mark.parametrize(
    "files",
    [
        coco("duct", segmentation=[RING]),
        coco("duct", segmentation=RING),
        coco("duct", segmentation=masks.as_coco(SQUARE)),
        coco("duct", segmentation={"size": SIZE, "counts": [1020, *[20, 80] * 19, 20, 7060]}),
        cvat('<polygon label="duct" points="10,20;30,20;30,40;10,40"/>'),
        cvat('<mask label="duct" rle="0, 400" left="10" top="20" width="20" height="20"/>'),
        cvat(
            '<polygon label="duct" group_id="1" points="10,20;30,20;30,30;10,30"/>'
            '<polygon label="duct" group_id="1" points="10,30;30,30;30,40;10,40"/>'
        ),
        yolo("0 .1 .2 .3 .2 .3 .4 .1 .4"),
    ],
)
def test_every_way_to_write_a_mask_gives_the_same_pixels(tmp_path, files):
    assert read(put(tmp_path, files))[0] == [(Mark("duct", mask=SQUARE),)]


@pytest.mark.parametrize(
    "files",
    [
        coco("grasper", bbox=[10, 20, 20, 20], segmentation=[]),
        cvat('<box label="grasper" xtl="10" ytl="20" xbr="30" ybr="40"/>'),
        voc(11, 21, 30, 40),
        yolo("1 .2 .3 .2 .2"),
        {"classes.txt": "duct\ngrasper\n", "a.png": None, "a.txt": "1 .2 .3 .2 .2"},
    ],
)
def test_every_way_to_write_a_box_gives_the_same_edges(tmp_path, files):
    assert read(put(tmp_path, files))[0] == [(Mark("grasper", box=(10, 20, 30, 40)),)]


def test_each_row_of_a_table_of_boxes_is_an_object(tmp_path):
    rows = "filename;class;xmin;ymin;xmax;ymax\na.png;Grasper;1;2;3,5;4\na.png;grasper;5;6;7;8\n"
    path = put(tmp_path, {"boxes.csv": rows, "a.png": None})
    [record] = read_marks(path, Dialect(protocol_of()), tmp_path.joinpath)
    assert [mark.box for mark in record.reference] == [(1, 2, 3.5, 4), (5, 6, 7, 8)]


def test_a_turned_box_is_the_box_that_it_covers(tmp_path):
    xml = cvat('<box label="grasper" xtl="200" ytl="190" xbr="400" ybr="210" rotation="90"/>', 500)
    document = json.loads(
        coco("grasper", bbox=[200, 190, 200, 20], attributes={"rotation": 90})["a.json"]
    )
    document["images"][0] |= {"width": 500, "height": 500}
    for files in (xml, {"a.json": json.dumps(document)}):
        references, dialect = read(put(tmp_path, files))
        assert references == [(Mark("grasper", box=(290, 100, 310, 300)),)]
        assert "turned" in next(iter(dialect.changed))


def test_a_brushed_mask_that_cvat_calls_a_crowd_is_an_object(tmp_path):
    files = coco("duct", segmentation=masks.as_coco(SQUARE), iscrowd=1)
    references, dialect = read(put(tmp_path, files))
    assert references == [(Mark("duct", mask=SQUARE),)]
    assert "iscrowd 1" in next(iter(dialect.changed))


def test_a_part_with_two_corners_is_reported_and_the_sound_one_kept(tmp_path):
    references, dialect = read(put(tmp_path, coco("duct", segmentation=[[1, 2, 50, 60], RING])))
    assert references == [(Mark("duct", mask=SQUARE),)]
    assert dialect.left_out == {"Parts of outlines that have fewer than three corners": 1}


def test_a_voc_box_from_zero_starts_at_the_first_pixel(tmp_path):
    references, dialect = read(put(tmp_path, voc(0, 0, 30, 40)))
    assert (references, dialect.changed) == ([(Mark("grasper", box=(0, 0, 30, 40)),)], {})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (coco("duct", bbox=[1, 2, 3, 4]), "'duct' has only a box"),
        (coco("grasper"), "'grasper' has no box"),
        (coco("grasper", bbox=[200, 200, 5, 5]), "outside the 100x100"),
        (coco("duct", segmentation=masks.as_coco(block(1, 1, 5, 5))), "640x480"),
        (coco("duct", segmentation={"size": SIZE, "counts": "zz"}), "run lengths"),
        (coco("duct", segmentation=[RING], mask_origin="unseen"), "`proposals`"),
        (coco("duct", segmentation=[RING], score=0.7), "`proposals`"),
        (cvat('<polyline label="duct" points="1,2;3,4"/>'), "<polyline>"),
        (cvat('<mask label="duct" rle="0, 9" left="0" top="0" width="2" height="2"/>'), "runs"),
        (voc(1, 2, "nan", 4), "<xmax>"),
        (yolo("1 .2 .3 .2 .2 .9"), "score of 0.9"),
        (yolo("1 20 30 20 20"), "fractions"),
        (yolo("0 .2 .3 .2 .2\n1 .2 .3 .2 .2", "[hook, liver, unused]"), "'hook', 'liver'. It"),
    ],
)
def test_what_can_not_be_taken_is_refused_by_name(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read(put(tmp_path, files))


def test_names_are_mapped_in_the_protocol_and_an_option_overrules_it(tmp_path):
    protocol = protocol_of(more='label_names = { rename = { CD = "duct" }, ignore = ["liver"] }')
    entries = [{"category_id": at, "segmentation": [RING]} for at in (0, 1)]
    file = label_file(put(tmp_path, coco_file([{"name": "cd"}, {"name": "Liver"}], entries)))
    for rename, names in (({}, ["duct"]), ({"liver": "gallbladder"}, ["duct", "gallbladder"])):
        [record] = file.read(Dialect(protocol, rename), None)
        assert [mark.instrument for mark in record.reference] == names


def png_masks(folder, table, mode, name="masks/a.png", palette=(0, 0, 0, 255, 0, 0, 0, 255, 0)):
    indices = np.zeros(SIZE, np.uint8)
    indices[20:40, 10:30], indices[:5, :5] = 1, 2
    image = Image.fromarray(indices)
    if mode != "L":
        image.putpalette(palette)
    path = put(folder, {**table, "images/a.png": None, name: None})
    image.convert(mode).save(folder / name)
    return path


BY_INDEX = {"classes.csv": "Pixel Value, Class\n0, background\n1, duct\n2, Gallbladder"}
TWO_CLASSES = [(Mark("duct", mask=SQUARE), Mark("gallbladder", mask=block(0, 0, 5, 5, SIZE)))]


@pytest.mark.parametrize(
    ("table", "mode"),
    [
        (BY_INDEX, "L"),
        ({"classes.csv": "name;color\nduct;#FF0000\ngallbladder;(0, 255, 0)"}, "P"),
        ({"class_dict.csv": "name,r,g,b\nduct,255,0,0\ngallbladder,0,255,0"}, "RGB"),
        ({"classes.csv": "name,r,g,b\nduct,255.0,0.0,0.0\ngallbladder,0.0,255.0,0.0"}, "RGB"),
        ({"labelmap.txt": "# label:color_rgb\nduct:255,0,0::\ngallbladder:0,255,0::"}, "RGB"),
    ],
)
def test_png_masks_are_read_by_their_table(tmp_path, table, mode):
    path = png_masks(tmp_path, table, mode)
    for given in (path, tmp_path):
        [marks], _ = read(given)
        assert [tuple(sorted(marks, key=lambda mark: mark.instrument))] == TWO_CLASSES


def test_two_indices_of_one_colour_are_two_classes(tmp_path):
    path = png_masks(tmp_path, BY_INDEX, "P", "images/a_mask.png", (0, 0, 0, *[9] * 6))
    assert read(path)[0] == TWO_CLASSES


def test_a_mask_is_never_passed_over_or_taken_for_a_frame(tmp_path):
    path = png_masks(tmp_path, {"classes.csv": "index,name\n1,duct"}, "P")
    with pytest.raises(InputError, match=r"not exactly one class .*: 2\."):
        read(path)
    path.unlink()
    with pytest.raises(InputError, match="no table of its classes"):
        label_file(tmp_path)
