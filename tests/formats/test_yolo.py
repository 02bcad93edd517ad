from pathlib import Path

import numpy as np
import pytest
import supervision as sv
import yaml
from PIL import Image
from pycocotools.coco import COCO

from trocar.dataset import Mark, Record
from trocar.errors import InputError
from trocar.formats.coco import write_coco
from trocar.formats.dialect import Dialect
from trocar.formats.yolo import refuse_stale_caches, write_yolo_pose, write_yolo_segments
from trocar.formats.yolo_import import read_yolo

IMAGE = Path("images/train/a.jpg")
CANNULA = Mark("ac_cannula", {"tip": (100, 200), "limbus": None, "exit": (640, 200)})
# It points to the frame's left, so its own left is further down.
FORCEPS = Mark(
    "utrata",
    {
        "tip_left": (200, 330),
        "tip_right": (200, 290),
        "exit_left": (640, 400),
        "exit_right": (640, 260),
    },
)


@pytest.fixture
def written(tmp_path, protocol):
    (tmp_path / IMAGE).parent.mkdir(parents=True)
    Image.new("RGB", (640, 480)).save(tmp_path / IMAGE)

    def write(*marks, writer=write_yolo_pose):
        writer(tmp_path / "data.yaml", [Record(IMAGE, (640, 480), reference=marks)], protocol)
        return [str(tmp_path / name) for name in ("images/train", "labels/train", "data.yaml")]

    return write


def keypoints_in(paths):
    ((_, _, keypoints),) = sv.KeyPointsDataset.from_yolo(*paths)
    return keypoints


def settings_in(paths):
    return yaml.safe_load(Path(paths[2]).read_text())


def test_supervision_finds_each_point_under_its_name(written):
    paths = written(CANNULA, FORCEPS)
    keypoints, settings = keypoints_in(paths), settings_in(paths)
    for mark, number, xy in zip((CANNULA, FORCEPS), keypoints.class_id, keypoints.xy, strict=True):
        assert settings["names"][number] == mark.instrument
        named = zip(settings["kpt_names"][number], xy.round(1).tolist(), strict=True)
        assert {n: tuple(p) for n, p in named if any(p)} == {
            n: p for n, p in mark.points.items() if p
        }


@pytest.mark.parametrize(
    "hidden", [[], ["keratome.tip"], ["keratome.heel_left", "phaco.tip_right"]]
)
def test_flip_idx_gives_the_labels_of_the_mirrored_frame(written, protocol, hidden):
    def drawn(instrument, place):
        seen = [k for k in instrument.keypoints if f"{instrument.id}.{k.id}" not in hidden]
        points = {k.id: (place(640 * k.at[0]), 480 * k.at[1]) for k in seen}
        return Mark(instrument.id, {k.id: points.get(k.id) for k in instrument.keypoints})

    plain = keypoints_in(written(*(drawn(i, lambda x: x) for i in protocol.taught))).xy
    paths = written(*(drawn(i, lambda x: 640 - x) for i in protocol.taught))
    flipped = np.where(plain > 0, abs((640, 0) - plain), 0)[:, settings_in(paths)["flip_idx"]]
    assert keypoints_in(paths).xy == pytest.approx(flipped, abs=0.01)


def test_marks_come_back_with_twins_in_one_order(written, protocol):
    points = FORCEPS.points
    swapped = Mark(
        "utrata", points | {"tip_left": points["tip_right"], "tip_right": points["tip_left"]}
    )
    paths = written(CANNULA, swapped, Mark("unlisted"))
    assert read_yolo(Path(paths[2]), Dialect(protocol))[0].reference == (
        CANNULA,
        FORCEPS,
        Mark("unlisted"),
    )
    assert read_yolo(Path(written()[2]), Dialect(protocol))[0].reference == ()


def test_two_arms_are_one_segment_with_the_gap_left_open(written, protocol, tmp_path):
    paths = written(FORCEPS, writer=write_yolo_segments)
    ((_, _, found),) = sv.DetectionDataset.from_yolo(*paths, force_masks=True)
    write_coco(tmp_path / "a.json", [Record(IMAGE, (640, 480), reference=(FORCEPS,))], protocol)
    coco = COCO(tmp_path / "a.json")
    (mask,), arms = found.mask, coco.annToMask(coco.anns[1]) > 0
    assert len(coco.anns[1]["segmentation"]) == 2
    assert not mask[330, 500]
    assert (mask & arms).sum() / (mask | arms).sum() > 0.9


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("labels/train/a.txt", "0 0.5 0.5 0.1 0.1", "a.txt, line 1: expected"),
        ("data.yaml", "names: [phaco]\nkpt_shape: [17, 3]", "expected a class from data.yaml"),
        ("data.yaml", "names: [phaco]", "need 'kpt_shape'"),
        ("data.yaml", "names: [", "not valid YAML"),
    ],
)
def test_faults_are_named(written, protocol, tmp_path, name, text, cause):
    written(CANNULA)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_yolo(tmp_path / "data.yaml", Dialect(protocol))


def test_images_without_a_folder_of_labels_are_not_called_empty(written, protocol, tmp_path):
    written()
    (tmp_path / "labels").rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="may not be annotated yet"):
        read_yolo(tmp_path / "data.yaml", Dialect(protocol))


@pytest.mark.parametrize(
    "splits", [[None], ["train"], ["val"], ["train", "test"], ["train", "val"]]
)
@pytest.mark.parametrize("writer", [write_yolo_pose, write_yolo_segments])
def test_no_folder_is_named_for_a_split_that_is_not_its_own(tmp_path, protocol, splits, writer):
    images = {split: Path("images", split or "train", f"{split}.jpg") for split in splits}
    records = [Record(i, (640, 480), reference=(FORCEPS,), split=s) for s, i in images.items()]
    writer(tmp_path / "data.yaml", records, protocol)
    settings = yaml.safe_load((tmp_path / "data.yaml").read_text())
    assert settings["val"] == ("images/val" if "val" in splits else None)
    assert settings["train"] == (None if splits == ["val"] else "images/train")


def test_a_cache_that_would_hide_new_labels_is_refused_and_kept(tmp_path):
    def lay_out(name, text):
        (tmp_path / name / "labels/train").mkdir(parents=True)
        (tmp_path / name / "labels/train/a.txt").write_text(text)
        return tmp_path / name / "data.yaml"

    old = lay_out("old", "0 0.1")
    (cache := tmp_path / "old/labels/train.cache").touch()
    refuse_stale_caches(lay_out("same", "0 0.1"), old)
    refuse_stale_caches(lay_out("longer", "0 0.15"), old)
    with pytest.raises(InputError, match=r"train\.cache"):
        refuse_stale_caches(lay_out("as long", "0 0.2"), old)
    assert cache.exists()
