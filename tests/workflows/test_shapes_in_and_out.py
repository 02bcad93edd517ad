import json
from dataclasses import replace

import numpy as np
import pytest
import supervision as sv
from PIL import Image
from pycocotools.coco import COCO

import trocar
from tests.support.proposals import list_proposals
from tests.support.shapes import SCENE, SIZE, block, shapes_study
from tests.support.studies import add_frame, marks_of
from tests.support.videos import index_in, picture, write_video
from trocar import masks
from trocar.dataset import Mark, MaskOrigin
from trocar.errors import InputError
from trocar.formats.coco_file import Rle
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def ragged(seed):
    """It has holes, several parts, a stray pixel, and reaches the frame's edge."""
    bitmap = np.zeros(SIZE[::-1], bool)
    bitmap[:40, :60] = np.random.default_rng(seed).random((10, 15)).repeat(4, 0).repeat(4, 1) < 0.7
    bitmap[-1, -1] = True
    return masks.encode(bitmap)


MASKS = (
    Mark("duct", mask=ragged(0)),
    Mark("gallbladder", mask=block(300, 80, 560, 260), mask_origin=MaskOrigin.ACCEPTED),
)
BOXES = (Mark("grasper", box=(0, 0, 30.25, 40)), Mark("grasper", box=(320, 320, 640, 480)))


def frames_of(folder):
    with open_study(folder) as study:
        return list_frames(study)


def export_of(tmp_path, references, **options):
    with shapes_study(tmp_path / "study") as study:
        for marks in references:
            add_frame(study, marks)
        return trocar.export_dataset(study, tmp_path / "out", **options)


@pytest.mark.parametrize(
    ("format", "variant", "marks"),
    [
        ("coco", None, (*MASKS, *BOXES, replace(BOXES[0], mask=ragged(1)))),
        ("cvat", None, (*MASKS, *BOXES, replace(BOXES[0], mask=ragged(1)))),
        ("csv", "marks", (*MASKS, *BOXES, replace(BOXES[0], mask=ragged(1)))),
        ("coco", "polygons", MASKS),
        ("yolo", "segment", MASKS),
        ("png", None, MASKS),
        ("yolo", "detect", BOXES),
        ("voc", None, BOXES),
    ],
)
def test_an_export_comes_back_without_loss(tmp_path, format, variant, marks):
    done = export_of(tmp_path, [marks, (), marks[:1]], format=format, variant=variant)
    with shapes_study(tmp_path / "again") as again:
        imported = trocar.import_frames(again, done.path)
        frames = list_frames(again)
    assert sorted(map(marks_of, frames), key=len) == [(), marks[:1], marks]
    assert len({frame.procedure for frame in frames}) == 3
    assert (imported.left_out, imported.changed) == ({}, {})


def test_outside_readers_find_the_same_shapes(tmp_path):
    coco = COCO(export_of(tmp_path, [(*MASKS, *BOXES)]).path)
    first, second, box, _ = coco.dataset["annotations"]
    assert masks.encode(coco.annToMask(first)) == MASKS[0].mask
    assert [(a["iscrowd"], a["mask_origin"]) for a in (first, second)] == [
        (0, "drawn"),
        (0, "accepted"),
    ]
    assert box["bbox"] == [0, 0, 30.25, 40]
    trocar.export_dataset(tmp_path / "study", voc := tmp_path / "voc", format="voc")
    read = sv.DetectionDataset.from_pascal_voc(str(voc / "JPEGImages"), str(voc / "Annotations"))
    [found] = read.annotations.values()
    assert found.xyxy[-1].tolist() == [320, 320, 640, 480]


@pytest.mark.parametrize("order", [1, -1])
def test_in_a_png_the_smaller_mask_lies_on_top(tmp_path, order):
    duct = Mark("duct", mask=block(320, 100, 330, 120))
    done = export_of(tmp_path, [(duct, SCENE[1])[::order]], format="png")
    [file] = (done.path.parent / "masks").iterdir()
    assert masks.encode(np.asarray(Image.open(file)) == 1) == duct.mask
    assert "Pixels covered by a smaller mask of another class: 200." in done.notes


def test_an_export_counts_what_its_format_can_not_hold(tmp_path):
    done = export_of(tmp_path, [SCENE], format="voc")
    assert "Masks left out, which voc 'boxes' can't hold: 2." in done.notes


def test_empty_yolo_files_are_frames_known_to_hold_nothing(tmp_path):
    done = export_of(tmp_path, [BOXES] * 8 + [()] * 2, format="yolo", variant="detect")
    done.path.with_suffix(".frames.json").unlink()
    trocar.import_frames(
        again := trocar.init_study(tmp_path / "b", labels=done.path), done.path, approved=True
    )
    for format in ("coco", "yolo", "voc", "cvat"):
        assert trocar.export_dataset(again, tmp_path / format, format=format).frames == 10


def test_labels_may_be_proposals_which_are_in_no_export(tmp_path):
    path = export_of(tmp_path, [SCENE]).path
    with shapes_study(tmp_path / "again") as again:
        for _ in range(2):
            done = trocar.import_frames(again, path, proposals=True)
        assert (done.proposals, done.references) == (1, 0)
        assert [each.value for each in list_proposals(again, "marks")] == [SCENE]
        with pytest.raises(InputError, match="nothing to export"):
            trocar.export_dataset(again, tmp_path / "none")


def test_labels_may_name_a_video_and_a_frame(tmp_path):
    write_video(tmp_path / "case 7.mp4", [picture(at) for at in range(30)])
    rows = [
        "video,frame,class,xmin,ymin,xmax,ymax",
        *(f"case 7.mp4,{n},grasper,1,2,3,4" for n in (25, 3)),
    ]
    (table := tmp_path / "boxes.csv").write_text("\n".join(rows))
    with shapes_study(tmp_path / "study") as study:
        trocar.import_frames(study, table)
        found = [(index_in(Image.open(f.image)), f.time_s, f.procedure) for f in list_frames(study)]
        assert found == [(25, 1, "case 7"), (3, 0.12, "case 7")]
        table.write_text("\n".join(rows).replace(",25,", ",30,"))
        with pytest.raises(InputError, match=r"frame 30 .* has 30 frames"):
            trocar.import_frames(study, table)


def test_subfolders_can_be_procedures(tmp_path):
    for at, name in enumerate(["train/VID01/a.png", "train/VID01/more/b.png", "val/VID02/a.png"]):
        (path := tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (32, 32), (40 * at, 0, 0)).save(path)
    (tmp_path / "set/labels.json").write_text("{}")
    with shapes_study(tmp_path / "study") as study:
        done = trocar.import_frames(study, tmp_path / "set", subfolders=True)
        assert [frame.procedure for frame in list_frames(study)] == ["VID01", "VID01", "VID02"]
    assert "labels.json" in next(iter(done.left_out))


def test_a_protocol_from_key_points_takes_them(tmp_path, study):
    path = trocar.export_dataset(study, tmp_path / "out", include="gold").path
    trocar.import_frames(again := trocar.init_study(tmp_path / "again", labels=path), path)
    ours, theirs = (
        sorted(map(repr, filter(None, map(marks_of, own))))
        for own in (frames_of(again), list_frames(study))
    )
    assert ours == theirs


def shapes_in(coco):
    """Of each image, by the number of its frame or its place, what pycocotools makes of it."""
    found = []
    for image in coco.dataset["images"]:
        size, own = [image["width"], image["height"]] * 2, []
        for each in coco.imgToAnns[image["id"]]:
            name = (
                coco.cats[each["category_id"]]["name"].lower().replace("-", "_").replace(" ", "_")
            )
            left, top, width, height = each["bbox"]
            box = np.clip([left, top, left + width, top + height], 0, size).round(3).tolist()
            own.append(
                (
                    name,
                    Rle(**coco.annToRLE(each)).mask("").counts if "segmentation" in each else box,
                )
            )
        ignored = Rle(**image["ignore"]).mask("") if "ignore" in image else None
        found += [repr((sorted(own), ignored))] * bool(own)
    return sorted(found)


@pytest.mark.parametrize(
    "name", ["cataract/frames.coco.json", "endoscapes/coco.json", "m2cai16/coco.json"]
)
def test_real_sets_import_in_two_commands_and_export_the_same(tmp_path, data, cli, name):
    whole = json.loads((data / name).read_text())
    images = whole["images"][:: len(whole["images"]) // 15]
    kept = [each for each in whole["annotations"] if each["image_id"] in {i["id"] for i in images}]
    (file := tmp_path / "set.json").write_text(
        json.dumps(whole | {"images": images, "annotations": kept})
    )
    cli("init", study := tmp_path / "study", "--from", file)
    cli("import", study, file, "--images", (data / name).parent, "--approved")
    done = trocar.export_dataset(study, tmp_path / "out")
    assert shapes_in(COCO(done.path)) == shapes_in(COCO(file))
    tested = [image for image in images if image.get("split") == "test"]
    assert done.splits.get("test", 0) >= len(tested) - 1


def test_real_voc_files_do_not_move(tmp_path, data):
    source, seen = data / "m2cai16/voc", []
    for turn in range(3):
        study = trocar.init_study(tmp_path / f"study{turn}", labels=source)
        trocar.import_frames(study, source, approved=True)
        seen.append(sorted(mark.box for frame in frames_of(study) for mark in marks_of(frame)))
        source = trocar.export_dataset(study, tmp_path / f"out{turn}", format="voc").path.parent
    assert (200, 170, 256, 191) in seen[0]
    assert seen[0] == seen[1] == seen[2]


def test_cholect50_gives_each_instrument_once(tmp_path, data):
    whole = json.loads((data / "cholect50/labels/VID68.json").read_text())
    first, *others = whole["annotations"]["16"]
    whole["annotations"] = {"16": [first, [99, *first[1:]], *others]}
    (file := tmp_path / "VID68.json").write_text(json.dumps(whole))
    study = trocar.init_study(tmp_path / "study", labels=file)
    trocar.import_frames(study, file, images=data / "cholect50/videos")
    [frame] = frames_of(study)
    assert len(marks_of(frame)) == 1 + len(others)
    assert marks_of(frame)[0].box[0] == pytest.approx(first[3] * frame.width, abs=1e-3)
    assert (frame.procedure, frame.time_s, frame.phase) == ("VID68", 16, "preparation")
