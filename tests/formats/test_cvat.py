import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from trocar.dataset import Mark, Record
from trocar.errors import InputError
from trocar.formats.cvat import write_cvat
from trocar.formats.cvat_import import read_cvat
from trocar.formats.dialect import Dialect

CANNULA = Mark("ac_cannula", {"tip": (100.25, 200), "limbus": None, "exit": (640, 200)})


@pytest.fixture
def path(tmp_path, protocol):
    (tmp_path / "images").mkdir()
    references = {"images/a.jpg": (CANNULA, Mark("unlisted")), "images/b.jpg": ()}
    for name in references:
        (tmp_path / name).touch()
    records = [Record(Path(name), (640, 480), reference=m) for name, m in references.items()]
    write_cvat(tmp_path / "a.xml", records, protocol.model_copy(update={"notice": "<b> & é"}))
    return tmp_path / "a.xml"


def test_marks_come_back_as_written(path, protocol):
    assert [r.reference for r in read_cvat(path, Dialect(protocol))] == [
        (CANNULA, Mark("unlisted")),
        (),
    ]


def test_every_shape_uses_a_declared_label(path):
    root = ElementTree.parse(path)
    assert root.findtext("meta/project/name").endswith("<b> & é")
    labels = {
        label["name"]: label for label in json.loads(path.with_suffix(".labels.json").read_text())
    }
    assert root.findtext("meta//task/subset") == root.find("image").get("subset")
    skeleton, tag = root.find("image")
    assert [labels[shape.get("label")]["type"] for shape in (skeleton, tag)] == ["skeleton", "tag"]
    assert [point.get("outside") for point in skeleton] == ["0", "1", "0"]
    drawing = ElementTree.fromstring(f"<svg>{labels['ac_cannula']['svg']}</svg>")
    assert (
        [point.get("label") for point in skeleton]
        == [label["name"] for label in labels["ac_cannula"]["sublabels"]]
        == [label.findtext("name") for label in root.iterfind(".//label[parent='ac_cannula']")]
        == [circle.get("data-label-name") for circle in drawing.iterfind("circle")]
    )


def test_points_may_be_numbered_as_cvat_numbers_them(path, protocol):
    path.write_text(path.read_text().replace('"tip"', '"1"').replace('"exit"', '"3"'))
    assert read_cvat(path, Dialect(protocol))[0].reference[0] == CANNULA


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</annotations>", "", "not valid XML"),
        ("</annotations>", "<track/></annotations>", "CVAT for images"),
        ("skeleton", "tag", "only a box, an outline or a tag"),
        ("skeleton", "polyline", "must be a skeleton"),
        ('"exit"', '"handle"', "no key point 'handle'"),
        ("100.25,", "", "image 'a.jpg': an attribute"),
    ],
)
def test_faults_are_named(path, protocol, old, new, cause):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_cvat(path, Dialect(protocol))
