"""Releasing a study's data set, and what outside tools make of it."""

import hashlib
import json
import re
import shutil
import sqlite3
from contextlib import closing
from itertools import combinations
from statistics import fmean, median

import mlcroissant
import numpy as np
import pandas as pd
import pytest
import supervision as sv
import yaml
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from supervision.metrics import MeanAveragePrecision

import trocar
from tests.support.protocols import set_settings
from tests.support.questions import BLUR, SMOKE, Panelist, asking
from tests.support.shapes import SCENE, shapes_study
from tests.support.studies import Worker, add_frame, make_study, mark_of, marks_of
from trocar import masks
from trocar.demo import steps
from trocar.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

METADATA = {
    "release.licence": "cc by 4.0",
    "release.authors": ["A lab", {"name": "Family, Given", "affiliation": "<b>Somewhere</b>"}],
}


def files_of(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def described(study):
    set_settings(study.folder, METADATA)
    trocar.apply_protocol(study.folder)
    return study


@pytest.fixture
def worked(tmp_path):
    """A study whose three frames three workers have done, and those workers."""
    with make_study(tmp_path / "study", frames=3) as study:
        workers, phaco = [Worker(study) for _ in range(3)], (mark_of(study.protocol, "phaco"),)
        for worker in workers:
            worker.sit(lambda frame: marks_of(frame) or phaco)
        yield described(study), workers


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(steps, "VIDEOS", 3)
        patch.setattr(steps, "WORKERS", 4)
        patch.setattr(steps, "_train_and_instruct", lambda *_: [])
        study = steps.run_demo(folder / "demo").study
    set_settings(study, {"rules.workers_per_frame": 3})
    formats = ["coco", "yolo", "deeplabcut", "captions"]
    return study, trocar.release_dataset(study, folder / "out", formats=formats)


@pytest.mark.slow
def test_every_number_in_the_methods_is_that_of_the_database(demo):
    folder, done = demo
    with closing(sqlite3.connect(folder / "study.db")) as database:
        rows = {
            name: pd.read_sql(f"SELECT * FROM {name}", database)
            for name in [
                "items",
                "procedures",
                "annotations",
                "reference_answers",
                "consents",
                "assignments",
                "slots",
                "ledger",
            ]
        }
    items = rows["items"].merge(
        rows["procedures"], left_on="procedure_id", right_on="id", suffixes=("", "_of")
    )
    held = items[items["digest"].isin(path.stem for path in done.path.rglob("*.jpg"))]
    assert not held["use"].isin(["gold", "qualification"]).any()
    counted = rows["annotations"].dropna(subset="counted_at")
    counted = counted[counted["item_id"].isin(items["id"][items["use"].isna()])]
    expected = [19, len(held), held["procedure_id"].nunique()]
    expected += [(held["part"] == part).sum() for part in ("train", "val", "test")]
    given = counted[counted["item_id"].isin(held["id"]) & (counted["task"] == "marks")]
    references = rows["reference_answers"][rows["reference_answers"]["item_id"].isin(held["id"])]
    expected += [given["worker_id"].nunique(), len(given), given["item_id"].nunique()]
    expected += [references.query("question == 'marks'")["item_id"].nunique()]

    headline = trocar.write_report(folder).tables["headline"].set_index("figure")
    labels = counted["answers"].map(
        lambda text: str(sorted(m["instrument"] for m in json.loads(text)["marks"]))
    )
    by_item = [own for _, own in labels.groupby(counted["item_id"])]
    alike = fmean(fmean(a == b for a, b in combinations(own, 2)) for own in by_item if len(own) > 1)
    shares = pd.DataFrame([own.value_counts(normalize=True) for own in by_item]).fillna(0).mean()
    assert headline["value"]["fleiss_kappa"] == pytest.approx(
        (alike - shares @ shares) / (1 - shares @ shares)
    )
    for figure, scale, digits in (
        ("fleiss_kappa", 1, 2),
        ("accuracy", 100, 1),
        ("tip_error_px", 1, 1),
    ):
        value, *ends = (
            (headline.loc[figure, ["value", "low", "high"]] * scale).astype(float).round(digits)
        )
        expected += [] if np.isnan(value) else [value, 95, *ends]

    expected += [references.query("question == 'instruction'")["item_id"].nunique()]
    tests, work = (
        rows["assignments"].query(f"stage == '{s}' and state != 'open'")
        for s in ("qualification", "main")
    )
    gold = rows["slots"][rows["slots"]["assignment_id"].isin(work["id"])]["passed"].dropna()
    pay = rows["ledger"].query("reason == 'assignment'").set_index("assignment_id")["cents"]
    took_s = (
        pd.to_datetime(work["finished_at"]) - pd.to_datetime(work["started_at"])
    ).dt.total_seconds()
    hourly = median(work["id"].map(pay).fillna(0) * 3600 / took_s.clip(lower=1))
    expected += [
        rows["consents"]["worker_id"].nunique(),
        tests.query("state == 'passed'")["worker_id"].nunique(),
    ]
    expected += [gold.sum(), len(gold), rows["ledger"]["cents"].sum() / 100, int(hourly) / 100]

    paragraph = (done.path / "METHODS.md").read_text().split("\n\n")[-1].replace("CC0-1.0", "")
    numbers = [float(n.replace(",", "")) for n in re.findall(r"\d[\d,]*(?:\.\d+)?", paragraph)]
    assert numbers == pytest.approx(expected), paragraph
    assert "simulated" in paragraph


def test_croissant_validates_and_loads_the_items(demo):
    done = demo[1]
    dataset = mlcroissant.Dataset(done.path / "croissant.json")
    assert dataset.metadata.issues.errors | dataset.metadata.issues.warnings == set()
    rows = [*dataset.records("items")]
    assert len(rows) == done.items
    assert all((done.path / row["items/file"].decode()).is_file() for row in rows)


def test_the_checksums_cover_every_file_and_none_names_a_video_or_a_path(demo):
    folder, done = demo
    files = files_of(done.path)
    listed = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert listed == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert not [
        n for n, text in files.items() if b"phantom-" in text or bytes(folder.parent) in text
    ]


def test_a_copy_gives_the_same_bytes_in_another_process(demo, tmp_path, cli):
    folder, done = demo
    copy = trocar.backup(folder, tmp_path / "copy")
    named = [word for name in done.formats for word in ("--format", name)]
    for _ in range(2):
        cli("release", copy, "-o", tmp_path / "again", *named)
    assert files_of(tmp_path / "again") == files_of(done.path)


def test_all_formats_share_one_split(demo):
    path = demo[1].path
    parts = pd.read_csv(path / "items.csv", index_col="item", dtype=str)["split"]
    for image in COCO(path / "coco/annotations.json").imgs.values():
        assert image["split"] == parts[image["file_name"][len("images/") : -len(".jpg")]]
    assert all(image.parent.name == parts[image.stem] for image in path.glob("yolo/images/*/*"))
    names = [image.stem for image in sorted(path.glob("deeplabcut/labeled-data/*/*.jpg"))]
    for part, places in json.loads((path / "deeplabcut/split.json").read_text()).items():
        assert {parts[names[at]] for at in places} == {part}


@pytest.mark.parametrize("count", [1, 2])
def test_deeplabcut_has_a_body_part_for_each_key_point(study, tmp_path, count):
    mark = mark_of(study.protocol, "phaco")
    frame = add_frame(study, (mark, mark_of(study.protocol, "phaco", dx=9))[:count])
    empty = add_frame(study, ())
    done = trocar.export_dataset(study, tmp_path / "out", format="deeplabcut")
    assert not any(done.path.parent.rglob(empty.image.name))
    config = yaml.safe_load(done.path.read_text())
    assert config["multianimalproject"] == (count == 2)
    [image] = done.path.parent.glob(f"labeled-data/*/{frame.image.name}")
    assert f"videos/{image.parent.name}.mp4" in config["video_sets"]
    table = pd.read_csv(
        image.with_name("CollectedData_trocar.csv"), index_col=[0, 1, 2], header=[*range(2 + count)]
    )
    parts = config["multianimalbodyparts" if count == 2 else "bodyparts"]
    assert table.columns.unique("bodyparts").tolist() == parts
    row = table.loc["labeled-data", image.parent.name, image.name].dropna()
    assert len(row) == 2 * len(mark.points) * count
    assert row.min() == pytest.approx(100.37 - 0.5)


def test_outside_tools_score_boxes_and_masks_as_perfect(tmp_path):
    with shapes_study(tmp_path / "study") as study:
        for marks in (SCENE, SCENE[:2], SCENE[1:], ()):
            add_frame(study, marks)
        formats = ["coco", "coco-polygons", "voc", "yolo-detect", "yolo-segment", "png"]
        path = trocar.release_dataset(described(study), tmp_path / "out", formats=formats).path
    for file, kind in (("coco/annotations.json", "bbox"), ("coco-polygons/instances.json", "segm")):
        truth, key = COCO(path / file), {"segm": "segmentation"}.get(kind, kind)
        found = [
            {k: a[k] for k in ("image_id", "category_id", key)} | {"score": 1}
            for a in truth.anns.values()
        ]
        scoring = COCOeval(truth, truth.loadRes(found), kind)
        scoring.evaluate()
        scoring.accumulate()
        scoring.summarize()
        assert scoring.stats[0] == pytest.approx(1)
    read = [
        sv.DetectionDataset.from_pascal_voc(f"{path}/voc/JPEGImages", f"{path}/voc/Annotations")
    ]
    for own in (path / "yolo-detect", path / "yolo-segment"):
        read.append(
            sv.DetectionDataset.from_yolo(
                f"{own}/images/train", f"{own}/labels/train", f"{own}/data.yaml"
            )
        )
    for dataset in read:
        labels = [*dataset.annotations.values()]
        for each in labels:
            each.confidence = np.ones(len(each))
        assert MeanAveragePrecision().update(labels, labels).compute().map50_95 == pytest.approx(1)
    drawn = [masks.encode(np.asarray(Image.open(file)) == 2) for file in path.glob("png/masks/*")]
    assert drawn.count(SCENE[1].mask) == 3


def test_a_panels_ratings_go_as_a_table(tmp_path):
    with asking(tmp_path / "study", [SMOKE, BLUR], frames=4, task={"workers_per_item": 0}) as study:
        for name in "abc":
            Panelist(study, name).rate_all(
                lambda item: {"smoke": ["yes", "no"][item % 2], "blur": 1 + item % 4}
            )
        done = trocar.release_dataset(described(study), tmp_path / "out")
    assert done.formats == ["csv-labels"]
    assert "3 panelists gave 12 answers about 4 frames" in done.methods
    assert "Fleiss' kappa (nominal) was 1.00" in done.methods


def test_a_later_release_says_what_changed_and_what_was_withdrawn(database, worked, tmp_path):
    study, workers = worked
    first = trocar.release_dataset(study, tmp_path / "first")
    assert (first.changes, first.warnings) == (None, [])
    workers[0].client.post("/withdraw")
    add_frame(study, ())
    with pytest.raises(InputError, match="has been released already"):
        trocar.release_dataset(study, tmp_path / "second")
    assert not (tmp_path / "second").exists()
    set_settings(study.folder, {"release.version": "1.1.0"})
    second = trocar.release_dataset(study.folder, tmp_path / "second")
    assert (second.changes.since, second.changes.added, second.changes.removed) == ("1.0.0", 1, 3)
    assert second.warnings == [
        "Version 1.0.0 holds 3 annotations that workers have since withdrawn."
    ]
    assert second.warnings[0] in (second.path / "CHANGES.md").read_text()


def test_the_citation_has_the_protocols_metadata_and_text_stays_text(worked, tmp_path):
    path = trocar.release_dataset(worked[0], tmp_path / "out").path
    cited = yaml.safe_load((path / "CITATION.cff").read_text())
    assert (cited["license"], cited["version"], cited["type"]) == ("CC-BY-4.0", "1.0.0", "dataset")
    assert [sorted(author) for author in cited["authors"]] == [
        ["name"],
        ["affiliation", "family-names", "given-names"],
    ]
    assert "<b>" not in (path / "DATASHEET.md").read_text()


def test_bad_input_changes_nothing(worked, tmp_path):
    study, out = worked[0], tmp_path / "new/out"
    for formats, cause in (("cocoa", "no format 'cocoa'"), ("captions", "has an instruction")):
        with pytest.raises(InputError, match=cause):
            trocar.release_dataset(study, out, formats=formats)
    with (
        make_study(tmp_path / "bare") as bare,
        pytest.raises(InputError, match="needs its licence and authors"),
    ):
        trocar.release_dataset(bare, out)
    assert not out.parent.exists()
    done = trocar.release_dataset(study, out)
    (shutil.copytree(out, tmp_path / "edited") / "notes.txt").write_text("mine")
    before = files_of(tmp_path / "edited")
    for folder, cause in (
        (tmp_path / "edited", "other files beside"),
        (out.parent, "holds other files"),
        (study.folder / "frames/x", "reserved"),
    ):
        with pytest.raises(InputError, match=cause):
            trocar.release_dataset(study, folder)
    assert (files_of(tmp_path / "edited"), done.items) == (before, 9)
    set_settings(study.folder, {"release.licence": "mine"})
    with pytest.raises(InputError, match="name one of CC-BY"):
        trocar.release_dataset(study.folder, out)
