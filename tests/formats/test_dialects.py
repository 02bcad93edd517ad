"""Label files as other tools write them, and what a user can say of them."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from PIL import Image

from trocar.dataset import Annotation, Consensus, Mark, Outcome, Record
from trocar.errors import InputError
from trocar.formats.coco import write_coco
from trocar.formats.coco_import import read_coco
from trocar.formats.cvat import write_cvat
from trocar.formats.cvat_import import read_cvat
from trocar.formats.dialect import Dialect
from trocar.formats.marks_csv import write_marks
from trocar.formats.marks_import import read_marks
from trocar.formats.yolo import write_yolo_pose
from trocar.formats.yolo_import import read_yolo

POINTS = {"tip": (10, 20), "limbus": (30, 25), "exit": (50, 40)}
TIP, LIMBUS, EXIT = POINTS.values()
NEEDLE = Mark("cystotome", POINTS)
READERS = {".json": read_coco, ".xml": read_cvat, ".yaml": read_yolo, ".csv": read_marks}


def put(folder, files):
    """Write text files, and a picture for each name that has no text. Gives the first."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (100, 100), (len(name), 0, 0)).save(folder / name)
        else:
            (folder / name).write_text(text)
    return folder / next(iter(files))


def flat(*points, flag=2):
    return [number for point in points for number in ((*point, flag) if point else (0, 0, 0))]


def coco_file(categories, annotations):
    document = {
        "images": [{"id": 0, "file_name": "a.png", "width": 100, "height": 100}],
        "categories": [{"id": at} | each for at, each in enumerate(categories)],
        "annotations": [{"image_id": 0, "category_id": 0} | each for each in annotations],
    }
    return {"a.json": json.dumps(document), "images/a.png": None}


def coco(objects):
    categories = [{"name": label, "keypoints": [*points]} for label, points in objects]
    entries = [
        {"category_id": at, "keypoints": flat(*p.values())} for at, (_, p) in enumerate(objects)
    ]
    return coco_file(categories, entries)


def cvat(objects, outside=0):
    shapes = labels = ""
    for label, points in objects:
        shapes += f'<skeleton label="{label}">'
        for name, (x, y) in points.items():
            shapes += f'<points label="{name}" outside="{outside}" points="{x},{y}"/>'
            labels += f"<label><name>{name}</name><parent>{label}</parent></label>"
        shapes += "</skeleton>"
    head = f"<meta><task><labels>{labels}</labels></task></meta>"
    image = f'<image name="a" width="100" height="100">{shapes}</image>'
    return {"a.xml": f"<annotations>{head}{image}</annotations>", "images/a.png": None}


def line(number, *points):
    return f"{number} .5 .5 .4 .4 " + " ".join(f"{x / 100} {y / 100} 2" for x, y in points)


def yolo(objects):
    count = max((len(points) for _, points in objects), default=3)
    settings = {
        "names": [label for label, _ in objects],
        "kpt_shape": [count, 3],
        "kpt_names": {at: [*points] for at, (_, points) in enumerate(objects)},
    }
    lines = [
        line(at, *p.values()) + " 0 0 0" * (count - len(p)) for at, (_, p) in enumerate(objects)
    ]
    labels = {"labels/a.txt": "\n".join(lines)} if objects else {}
    return {"data.yaml": yaml.safe_dump(settings), "images/a.png": None, **labels}


def table(objects):
    rows = [f"a,{label},{n},{x},{y}" for label, points in objects for n, (x, y) in points.items()]
    return {"a.csv": "\n".join(["item,instrument,keypoint,x,y", *rows])}


@pytest.fixture
def read(tmp_path, protocol):
    def references(files, **said):
        path = put(tmp_path, files)
        return [
            record.reference for record in READERS[path.suffix](path, Dialect(protocol, **said))
        ]

    return references


every_format = pytest.mark.parametrize("file", [coco, cvat, yolo, table])


@every_format
@pytest.mark.parametrize("names", ["EXIT Tip limbus", "3 1 2", "2 0 1", "3.0 1.0 2.0"])
def test_key_points_go_by_name_or_number_and_never_by_place(read, file, names):
    points = dict(zip(names.split(), [EXIT, TIP, LIMBUS], strict=True))
    assert read(file([("Cystotome", points)])) == [(NEEDLE,)]


@every_format
def test_unknown_names_are_refused_until_they_are_mapped(read, file):
    files = file([("needle", {"shaft_end": EXIT, "limbus": LIMBUS, "point": TIP})])
    rename = {}
    for theirs, ours in {"needle": "cystotome", "shaft_end": "exit", "point": "tip"}.items():
        with pytest.raises(InputError, match=f"has no .* '{theirs}'.*`rename="):
            read(files, rename=rename)
        rename[theirs] = ours
    assert read(files, rename=rename) == [(NEEDLE,)]


@every_format
def test_a_name_may_be_mapped_for_one_instrument_alone(read, file):
    files = file([("cystotome", POINTS), ("ac_cannula", POINTS)])
    swapped = Mark("ac_cannula", POINTS | {"tip": EXIT, "exit": TIP})
    rename = {"ac_cannula.tip": "exit", "ac_cannula.exit": "tip"}
    assert read(files, rename=rename) == [(NEEDLE, swapped)]
    with pytest.raises(InputError, match="'tip' of 'cystotome'"):
        read(files, rename={"exit": "tip"})


@every_format
def test_what_the_study_can_not_hold_is_left_out_only_when_asked(tmp_path, protocol, read, file):
    files = file([("cystotome", POINTS | {"bend": (1, 2)}), ("pupil", {"centre": (3, 4)})])
    for ignore, cause in {"pupil": "no key point 'bend'", "bend": "no instrument 'pupil'"}.items():
        with pytest.raises(InputError, match=cause):
            read(files, ignore=[ignore])
    path, dialect = put(tmp_path, files), Dialect(protocol, ignore=["pupil", "cystotome.bend"])
    assert READERS[path.suffix](path, dialect)[0].reference == (NEEDLE,)
    assert dialect.left_out.total() == 2
    assert read(files, ignore=["bend"], rename={"pupil": "unlisted"}) == [
        (NEEDLE, Mark("unlisted"))
    ]


@pytest.mark.parametrize("file", [coco, cvat, yolo])
def test_a_key_point_that_nobody_was_asked_for_is_not_called_hidden(read, file):
    files = file([("cystotome", {"tip": TIP, "exit": EXIT})])
    with pytest.raises(InputError, match=r"no key point 'limbus'.*ignore='cystotome\.limbus'"):
        read(files)
    assert read(files, ignore=["cystotome.limbus"]) == [
        (Mark("cystotome", POINTS | {"limbus": None}),)
    ]


@pytest.mark.parametrize("file", [coco, cvat, yolo])
@pytest.mark.parametrize("objects", [[], [("pupil", {"centre": (3, 4)})]])
def test_an_image_with_no_annotation_is_not_known_to_be_empty(read, file, objects):
    with pytest.raises(InputError, match=r"may not be annotated yet.*`unannotated`"):
        read(file(objects), ignore=["pupil"])
    assert read(file(objects), ignore=["pupil"], unannotated="empty") == [()]
    assert read(file(objects), ignore=["pupil"], unannotated="unlabelled") == [None]


def needle_in_coco(**annotation):
    return coco_file([{"name": "cystotome", "keypoints": [*POINTS]}], [annotation])


@pytest.mark.parametrize(
    "files",
    [
        cvat([("cystotome", POINTS)], outside=1),
        needle_in_coco(keypoints=flat(*POINTS.values(), flag=0), bbox=[10, 20, 40, 20]),
        needle_in_coco(keypoints=[0] * 9, num_keypoints=0, bbox=[0, 0, 0, 0]),
        needle_in_coco(keypoints=[], num_keypoints=0, bbox=[0, 0, 0, 0]),
        coco([("No instrument", {})]),
        yolo([]) | {"labels/a.txt": ""},
    ],
)
def test_the_ways_to_say_no_instrument(read, files):
    assert read(files) == [()]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (needle_in_coco(bbox=[1, 2, 3, 4]), "only a box"),
        (needle_in_coco(keypoints=[0] * 9, bbox=[1, 2, 3, 4]), "only a box"),
        (needle_in_coco(keypoints=flat(*POINTS.values(), flag=1)), "all its key points with 1"),
        (needle_in_coco(keypoints=flat(*POINTS.values(), flag=0.9)), "confidence"),
        (coco_file([{"name": "cystotome"}], [{"keypoints": flat(*POINTS.values())}]), "'point1'"),
        (coco([("cystotome", POINTS), ("none", {})]), "both an instrument and none"),
    ],
)
def test_what_would_be_a_guess_is_refused(read, files, cause):
    with pytest.raises(InputError, match=cause):
        read(files, unannotated="empty")


def label_studio(boxes, *points):
    names = [
        "tip",
        "limbus",
        "exit",
        "port",
        "sleeve_left",
        "sleeve_right",
        "exit_left",
        "exit_right",
    ]
    categories = [*({"name": label} for label, _ in boxes), {"name": "default", "keypoints": names}]
    entries = [{"category_id": at, "bbox": box} for at, (_, box) in enumerate(boxes)]
    loose = [{"category_id": len(boxes), "keypoints": flat(*map(p.get, names))} for p in points]
    return coco_file(categories, entries + loose)


def test_label_studios_key_points_join_their_boxes(read):
    left, right, everywhere = [10.4, 20, 40, 20], [60, 60, 30, 30], [0, 0, 100, 100]
    assert read(label_studio([("cystotome", left)], POINTS)) == [(NEEDLE,)]
    other = {"tip": (70, 70), "limbus": None, "exit": (80, 80)}
    two = [("ac_cannula", right), ("cystotome", left), ("unlisted", everywhere)]
    assert read(label_studio(two, POINTS, other)) == [
        (Mark("ac_cannula", other), NEEDLE, Mark("unlisted"))
    ]
    ((needle, cannula),) = read(
        label_studio([("cystotome", left), ("ia_cannula", right)], POINTS | {"port": (70, 70)})
    )
    assert (needle, cannula.points["port"], cannula.points["tip"]) == (NEEDLE, (70, 70), None)
    for boxes in ([], [("cystotome", left), ("ac_cannula", everywhere)]):
        with pytest.raises(InputError, match="Label Studio"):
            read(label_studio(boxes, POINTS))


HEAD = "names: [hand, cystotome]\nkpt_shape: [3, 3]\nkpt_names: {cystotome: [tip, limbus, exit]}\n"
LINE = line(1, *POINTS.values())
BY_SPLIT = {
    "train/images/a.png": None,
    "train/labels/a.txt": LINE,
    "valid/images/a.png": None,
    "valid/labels/a.txt": "",
}
BY_KIND = {
    "images/train/a.png": None,
    "labels/train/a.txt": LINE,
    "images/val/a.png": None,
    "labels/val/a.txt": "",
}
LISTS = {"train.txt": "data/images/train/a.png\n", "val.txt": "./images/val/a.png\r\n"}


@pytest.mark.parametrize(
    ("places", "files"),
    [
        ("train: ../train/images\nval: ../valid/images\ntest: ../test/images", BY_SPLIT),
        ("train: C:\\sets\\eye\\train\\images\nval: /content/eye/valid/images", BY_SPLIT),
        ("path: ../datasets/eye\ntrain: images/train\nval: images/val\ntest:", BY_KIND),
        ("train: [images/train, images/val]\nval: images/val", BY_KIND),
        ("path: ./\ntrain: train.txt\nval: val.txt", BY_KIND | LISTS),
        ("train: images/train\nval: images/val", BY_KIND | {"labels/train/a.txt": f"{LINE} 7"}),
        (
            "train: a\nval: b",
            {
                "a/a.png": None,
                "a/a.txt": LINE,
                "a/classes.txt": "x",
                "b/a.png": None,
                "b/a.txt": "",
            },
        ),
    ],
)
def test_every_layout_of_yolo_gives_the_same_labels(read, places, files):
    assert read({"data.yaml": HEAD + places} | files) == [(NEEDLE,), ()]


def test_a_yolo_label_file_needs_its_one_image(tmp_path, protocol, read):
    files = {"set/data.yaml": HEAD + "train: images/train", "set/labels/train/a.txt": LINE}
    with pytest.raises(InputError, match="`images`"):
        read(files | {"frames/a.png": None})
    (record,) = read_yolo(tmp_path / "set/data.yaml", Dialect(protocol), tmp_path / "frames")
    assert record.reference == (NEEDLE,)
    with pytest.raises(InputError, match="could label"):
        read(files | {"set/images/train/a.png": None, "set/images/train/a.jpg": None})


def test_yolo_points_with_no_names_or_flags_are_read_once_they_are_named(read):
    files = {
        "data.yaml": "names: [cystotome]\nkpt_shape: [3, 2]",
        "images/a.png": None,
        "labels/a.txt": "0 .5 .5 .4 .4 .5 .4 0 0 .1 .2",
    }
    with pytest.raises(InputError, match="'point1'"):
        read(files)
    rename = {"point1": "exit", "point2": "limbus", "point3": "tip"}
    assert read(files, rename=rename) == [(Mark("cystotome", POINTS | {"limbus": None}),)]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.json", write_coco),
        ("a.xml", write_cvat),
        ("data.yaml", write_yolo_pose),
        ("a.csv", lambda path, records, _: write_marks(path, records)),
    ],
)
def test_our_own_exports_come_back_whole(tmp_path, protocol, name, write):
    unseen = [(Mark("cystotome", dict.fromkeys(POINTS)),)] * (write is not write_yolo_pose)
    references = [(), (Mark("unlisted"),), (NEEDLE, Mark("unlisted")), *unseen, None]
    records = [
        Record(
            Path(f"images/train/{at}.png"), (100, 100), "007", "suturing", at, 0.5, reference=marks
        )
        for at, marks in enumerate(references)
    ]
    unfinished = {
        "annotations": (Annotation("w", ()),),
        "consensus": Consensus((), 1),
        "outcome": Outcome.OPEN,
    }
    put(tmp_path, {record.image.as_posix(): None for record in records})
    write(path := tmp_path / name, [*records[:-1], replace(records[-1], **unfinished)], protocol)
    found = READERS[path.suffix](path, Dialect(protocol))
    assert [
        replace(f, image=r.image, size=r.size) for f, r in zip(found, records, strict=True)
    ] == records
