import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import supervision as sv
import yaml
from PIL import Image
from pycocotools.coco import COCO
from sqlalchemy import select

from tests.support.studies import add_frame, edit_protocol, mark_of
from tests.support.videos import picture, write_video
from trocar.dataset import Answer, Mark, Record
from trocar.errors import Action, InputError
from trocar.formats.captions import read_captions
from trocar.formats.layouts import LAYOUTS
from trocar.study.db.schema.items import Procedure
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.results.records import read_records
from trocar.study.review.references import save_reference
from trocar.study.work.imported_annotations import add_answers
from trocar.workflows.exporting import export_dataset
from trocar.workflows.holdout import split_by_procedure
from trocar.workflows.importing import import_frames
from trocar.workflows.sampling import sample_frames
from trocar.workflows.studies import init_study

WORKERS = ("Ann Lee", "Bo Chen", "Cy Diaz", "Di Evans")
NOTICE = "The workers are simulated"
VOTES = [["cystotome"] * 3, ["ac_cannula"] * 3, ["cystotome"] * 3 + ["ac_cannula"]] * 2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three procedures: six settled frames, four references, and one unlabelled frame."""
    folder = init_study(tmp_path_factory.mktemp("export") / "study")
    edit_protocol(folder, notice=f'"{NOTICE}"', required="false", workers_per_frame=3)
    with open_study(folder) as study:
        for votes in VOTES:
            frame_id = add_frame(study).id
            marks = [(mark_of(study.protocol, vote),) for vote in votes]
            add_answers(study, "marks", [(frame_id, a) for a in map(Answer, WORKERS, marks)])
        unseen = Mark("cystotome", dict.fromkeys(["tip", "limbus", "exit"]))
        for marks in [(), (mark_of(study.protocol, "ac_cannula"), Mark("unlisted")), (), (unseen,)]:
            expert = links.expert_called(study, "Dr Eze")
            answers = {"marks": marks, "instruction": "Hold still."}
            save_reference(study, expert, add_frame(study).id, answers, None)
        add_frame(study)
    return folder


@pytest.mark.parametrize(
    "layout",
    [layout for layout in LAYOUTS if layout.holds != "labels"],  # This study has no such question.
    ids=lambda layout: f"{layout.format}-{layout.variant}",
)
def test_every_export_has_the_notice_and_no_names(folder, tmp_path, layout):
    done = export_dataset(folder, tmp_path, format=layout.format, variant=layout.variant)
    assert done.frames + done.left_out == 11
    assert len(list(tmp_path.rglob("*.jpg"))) == done.frames
    assert NOTICE in done.card.read_text()
    has_no_place_for_it = layout.format in ("csv", "voc", "png", "chat", "deeplabcut")
    assert has_no_place_for_it or NOTICE in " ".join(done.path.read_text().split())
    everything = b"".join(p.name.encode() + p.read_bytes() for p in tmp_path.rglob("*.*"))
    assert not [n for n in (*WORKERS, "Dr Eze", "patient-name") if n.encode() in everything]


@pytest.mark.parametrize("format", ["coco", "cvat", "csv", "yolo"])
def test_an_export_becomes_the_references_of_a_new_study(folder, tmp_path, protocol, format):
    done = export_dataset(folder, tmp_path / "out", format=format, labels="consensus")
    import_frames(new := init_study(tmp_path / "new"), done.path)
    with open_study(new) as study:
        found = sorted((r.reference for r in read_records(study)), key=lambda m: m[0].instrument)
    assert found == [(mark_of(protocol, name),) for name in sorted(votes[0] for votes in VOTES)]


@pytest.mark.parametrize(("labels", "frames"), [("best", 10), ("consensus", 6), ("references", 4)])
def test_each_kind_of_label_is_split_alike_by_procedure(folder, tmp_path, labels, frames):
    assert export_dataset(folder, tmp_path / "a.json", labels=labels).frames == frames
    raw = pd.read_csv(export_dataset(folder, tmp_path, format="csv", labels="annotations").path)
    for name in ("train", "val", "test"):
        (procedure,) = {i["procedure"] for i in COCO(tmp_path / f"a_{name}.json").imgs.values()}
        assert set(raw[raw["split"] == name]["procedure"]) == {procedure}


def test_polygons_leave_out_the_frame_that_has_no_outline(folder, tmp_path):
    done = export_dataset(folder, tmp_path, variant="polygons", include="outlines")
    coco = COCO(done.path)
    assert (len(coco.imgs), len(coco.anns)) == (9, 7)
    assert all(coco.annToMask(annotation)[200, 150] for annotation in coco.anns.values())
    assert "too few visible points: 1" in done.notes[1]


@pytest.mark.parametrize("choice", [{"format": "captions"}, {"variant": "captions"}])
def test_captions_come_back_as_training_data(folder, tmp_path, choice):
    records = read_captions(export_dataset(folder, tmp_path, **choice).path)
    assert [record.sentences for record in records] == [("Hold still.",)] * 4
    assert len({(record.procedure, record.split) for record in records}) == 3


def test_pycocotools_reads_captions(folder, tmp_path):
    coco = COCO(export_dataset(folder, tmp_path, variant="captions").path)
    assert [coco.imgToAnns[image][0]["caption"] for image in coco.imgs] == ["Hold still."] * 4


def test_the_card_counts_and_measures_agreement(folder, tmp_path):
    card = export_dataset(folder, tmp_path, split="none").card.read_text()
    # A pair agrees on 5/6 of the frames' pairs, and the mean share of "cystotome" is 7/12.
    chance = (7**2 + 5**2) / 12**2
    kappa = (5 / 6 - chance) / (1 - chance)
    assert f"numbers of workers | {kappa:.3f} |" in card
    for row in (
        "frames | 10",
        "frames with: cystotome | 5",
        "workers | 4",
        "rules.tolerance_px | 15",
    ):
        assert f"| {row}" in card


def test_exporting_again_leaves_no_stale_labels(folder, tmp_path):
    def contents(root):
        return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}

    export_dataset(folder, tmp_path / "used", format="yolo", variant="segment", seed=3)
    for name in ("used", "fresh"):
        done = export_dataset(folder, tmp_path / name, format="yolo", labels="references", test=0)
    assert contents(tmp_path / "used") == contents(tmp_path / "fresh")
    settings = yaml.safe_load(done.path.read_text())
    for name, frames in done.splits.items():
        images, labels = done.path.parent / settings[name], done.path.parent / "labels" / name
        assert (
            len(sv.KeyPointsDataset.from_yolo(str(images), str(labels), str(done.path))) == frames
        )


def test_a_hand_made_file_is_replaced_only_if_it_is_named(folder, tmp_path):
    (own := tmp_path / "annotations.json").write_text("mine")
    with pytest.raises(InputError, match=r"annotations\.json is in the way"):
        export_dataset(folder, tmp_path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(own, "mine")]
    assert len(COCO(export_dataset(folder, own).path).imgs) == 10


def test_a_deleted_frame_is_named_and_the_last_export_stays(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "study")
    earlier = (done := export_dataset(copy, tmp_path / "out")).path.read_bytes()
    with open_study(copy) as study:
        (lost := list_frames(study)[0].image).unlink()
    with pytest.raises(InputError, match=lost.name) as raised:
        export_dataset(copy, tmp_path / "out")
    assert raised.value.remedy.action is Action.REPAIR_STUDY
    assert done.path.read_bytes() == earlier


@pytest.mark.parametrize("choice", [{"split": "none"}, {"val": 0}])
def test_yolo_never_validates_on_its_training_images(folder, tmp_path, choice):
    done = export_dataset(folder, tmp_path, format="yolo", **choice)
    settings = yaml.safe_load(done.path.read_text())
    assert (settings["train"], settings["val"]) == ("images/train", None)
    assert any("data.yaml names no images for val" in note for note in done.notes)


def test_procedures_that_were_stored_under_two_spellings_are_one(folder, tmp_path):
    with open_study(shutil.copytree(folder, tmp_path / "study")) as study:
        with study.db.writing() as session:
            first, _, last = session.scalars(select(Procedure).order_by(Procedure.id))
            assert (first.part, last.part) == ("train", "test")
            last.name = first.name.upper()
        for choice in {}, {"seed": 1}:
            images = COCO(export_dataset(study, tmp_path / "out", **choice).path).imgs.values()
            parts = {(image["procedure"], image["split"]) for image in images}
            assert sorted(part for _, part in parts) == ["train", "val"]


@pytest.mark.parametrize(
    ("name", "choice", "cause"),
    [
        ("out", {"format": "dota"}, "Choose from: coco, yolo, voc, png, cvat, deeplabcut, csv"),
        ("out", {"format": "yolo", "variant": "boxes"}, "Choose from: pose, detect, segment"),
        ("out", {"labels": "annotations"}, "as CSV only"),
        ("out", {"size": "large"}, "stored, source"),
        ("out", {"val": 0.5, "test": 0.5}, "none to train on"),
        ("out.csv", {}, r"Name a folder, or \*.json"),
    ],
)
def test_a_wrong_choice_writes_nothing(folder, tmp_path, name, choice, cause):
    with pytest.raises(InputError, match=cause):
        export_dataset(folder, tmp_path / name, **choice)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("procedures", "sizes"), [(1, [0, 0, 0]), (2, [1, 1, 0]), (3, [1, 1, 1]), (20, [16, 2, 2])]
)
def test_procedures_are_dealt_whatever_their_order(procedures, sizes):
    records = [Record(Path(), procedure=str(number)) for number in range(procedures)]
    dealt, backward = (
        split_by_procedure(r, val=0.1, test=0.1, seed=0) for r in (records, records[::-1])
    )
    assert [sum(r.split == name for r in dealt) for name in ("train", "val", "test")] == sizes
    assert dealt == backward[::-1]


@pytest.mark.parametrize("degrees", [0, 90])
def test_the_source_size_restores_the_place_but_not_what_was_hidden(tmp_path, degrees):
    pixels = picture(0)
    pixels[66:78, 104:116] = 255, 0, 0
    video = write_video(
        tmp_path / "a.mp4", [pixels] * 12, setup=lambda stream: stream.set_display_rotation(degrees)
    )
    folder = init_study(tmp_path / "study")
    edit_protocol(
        folder, crop="[0.25, 0.25, 0.75, 0.75]", masks="[[0, 0, 0.5, 0.38]]", required="false"
    )
    (sampled,) = sample_frames(folder, [video], per_phase=1)
    stored = np.asarray(Image.open(sampled.path), int)
    y, x = np.argwhere(abs(stored - (255, 0, 0)).sum(axis=2) < 90).mean(axis=0) + 0.5
    mark = Mark("ac_cannula", {"tip": (x, y), "limbus": None, "exit": (0, y)})
    with open_study(folder) as study:
        expert = links.expert_called(study, "staff")
        save_reference(study, expert, list_frames(study)[0].id, {"marks": (mark,)}, None)

    coco = COCO(export_dataset(folder, tmp_path / "out", size="source", include="outlines").path)
    image = np.asarray(Image.open(tmp_path / "out" / coco.imgs[1]["file_name"]), int)
    assert image.shape == pixels.shape
    assert coco.anns[1]["keypoints"][:2] == pytest.approx([110, 72], abs=1)
    shown = image.max(axis=2) > 30
    assert abs(image - pixels)[shown].mean() < 8
    assert shown.mean() == pytest.approx(0.5 * 0.5 - 0.25 * 0.13, abs=0.01)
    assert not shown[:34].any()
    outline = coco.annToMask(coco.anns[1]) > 0
    assert shown[outline].mean() > 0.95
