import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from trocar.dataset import Mark, Record
from trocar.errors import InputError
from trocar.formats.coco import write_coco
from trocar.formats.coco_import import read_coco
from trocar.formats.dialect import Dialect
from trocar.formats.documents import read_toml
from trocar.presets import preset_folder
from trocar.protocol import Protocol

CANNULA = Mark("ac_cannula", {"tip": (100, 200), "limbus": None, "exit": (640, 200)})


def written(folder, protocol, *references):
    (folder / "a.jpg").touch()
    records = [Record(Path("a.jpg"), (640, 480), reference=marks) for marks in references]
    write_coco(folder / "coco.json", records, protocol)
    return folder / "coco.json"


@given(data=st.data())
def test_marks_come_back_as_written(tmp_path_factory, protocol, data):
    point = st.none() | st.tuples(st.integers(0, 640), st.integers(0, 480))
    chosen = data.draw(st.lists(st.sampled_from(protocol.instruments), max_size=2))
    marks = tuple(Mark(i.id, {k.id: data.draw(point) for k in i.keypoints}) for i in chosen)
    path = written(tmp_path_factory.mktemp("coco"), protocol, marks, ())
    assert [record.reference for record in read_coco(path, Dialect(protocol))] == [marks, ()]


def test_pycocotools_reads_the_points_and_the_outline(tmp_path, protocol):
    coco = COCO(written(tmp_path, protocol, (CANNULA,)))
    (annotation,) = coco.loadAnns(coco.getAnnIds())
    assert coco.cats[annotation["category_id"]]["keypoints"][:3] == ["tip", "limbus", "exit"]
    assert annotation["keypoints"] == [100, 200, 2, 0, 0, 0, 640, 200, 2] + [0] * 42
    mask = coco.annToMask(annotation)
    assert mask[200, 300]
    assert mask.sum() == pytest.approx(annotation["area"], rel=0.1)


@pytest.mark.parametrize("preset", ["cataract", "cholecystectomy"])
@pytest.mark.parametrize("kind", ["keypoints", "bbox"])
def test_our_labels_as_predictions_get_a_perfect_score(tmp_path, preset, kind):
    protocol = read_toml(preset_folder(preset) / "study.toml", Protocol)
    rng = random.Random(0)

    def mark(instrument, visible):
        points = {k.id: (rng.uniform(0, 640), rng.uniform(0, 480)) for k in instrument.keypoints}
        return Mark(
            instrument.id, {k: p if rng.random() < visible else None for k, p in points.items()}
        )

    frames = [
        (mark(i, a), mark(i, b)) for i in protocol.instruments for a in (0, 0.3, 1) for b in (0, 1)
    ]
    truth = COCO(written(tmp_path, protocol, (), *frames))
    assert all(min(a["bbox"][2:]) > 0 for a in truth.anns.values())
    keys = "image_id", "category_id", kind
    predictions = [{key: a[key] for key in keys} | {"score": 1} for a in truth.anns.values()]
    scoring = COCOeval(truth, truth.loadRes(predictions), kind)
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    assert scoring.stats[:3] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("part", "at", "change", "cause"),
    [
        ("categories", 4, {"name": "drill"}, "no instrument 'drill'"),
        ("annotations", 0, {"keypoints": []}, "51 numbers were expected"),
        ("annotations", 0, {"image_id": 9}, "image is not listed"),
        ("annotations", 0, {"score": 0.9}, "as a model's prediction"),
        ("categories", 0, {"id": 2}, "two categories the same id"),
        ("images", 0, {"file_name": "b.jpg"}, "`images`"),
    ],
)
def test_faults_are_named(tmp_path, protocol, part, at, change, cause):
    path = written(tmp_path, protocol, (CANNULA,))
    document = json.loads(path.read_text())
    document[part][at] |= change
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=cause):
        read_coco(path, Dialect(protocol))
