"""A study of boxes and masks, from the qualification to the report."""

import json
import re
from dataclasses import asdict, replace

import pytest

import trocar
from tests.support.reports import Report
from tests.support.shapes import SCENE, block, open_to_workers, shapes_study
from tests.support.studies import Worker, add_frame, client_for, marks_of
from trocar.dataset import Mark
from trocar.errors import InputError
from trocar.study.enums import Role
from trocar.study.review import disputes
from trocar.study.review.proposals import Proposed, propose
from trocar.web.bodies import PROPOSAL


@pytest.fixture
def study(tmp_path):
    with shapes_study(tmp_path / "study") as opened:
        open_to_workers(opened)
        yield opened


def knowing(on_work):
    return lambda frame: on_work if marks_of(frame) is None else marks_of(frame)


def duct_at(left):
    return (Mark("duct", mask=block(left, 100, left + 60, 300)), *SCENE[1:])


def test_the_qualification_needs_the_shapes_to_be_close(study):
    assert Worker(study, qualified=False).sit(lambda f: marks_of(f) and duct_at(104))["passed"]
    assert not Worker(study, qualified=False).sit(lambda f: marks_of(f) and duct_at(130))["passed"]


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        (Mark("duct"), "marked by a mask"),
        (Mark("duct", box=(1, 1, 5, 5)), "marked by a mask"),
        (Mark("duct", mask=block(0, 0, 0, 0)), "empty"),
        (Mark("duct", mask=block(0, 0, 5, 5, (9, 9))), "9x9"),
        (Mark("duct", mask=replace(SCENE[0].mask, counts="11")), "run lengths"),
        (Mark("grasper", box=(5, 5, 5, 9)), "empty"),
        (Mark("grasper", box=(5, 5, 641, 9)), "not inside"),
    ],
)
def test_a_malformed_shape_is_refused(study, mark, cause):
    worker = Worker(study, qualified=False)
    reply = worker.answer(worker.claim()["frames"][0], [mark])
    assert reply.status_code == 422
    assert cause in reply.text


def test_only_routes_for_masks_take_large_requests_and_only_with_a_pass(study):
    worker = Worker(study, qualified=False)
    url, padded = worker.claim()["frames"][0]["url"], json.dumps({"marks": []}) + " " * 2**20
    as_json = {"headers": {"Content-Type": "application/json"}}
    assert worker.client.put(url, content=padded, **as_json).status_code == 204
    assert worker.client.put(url, content=padded * 4, **as_json).status_code == 413
    assert worker.client.post("/api/consent", content=padded, **as_json).status_code == 413
    assert client_for(study).put(url, content=padded, **as_json).status_code == 413


@pytest.mark.usefixtures("database")
def test_the_crowd_gives_labels_disputes_and_a_report(study, tmp_path):
    calm, hard = add_frame(study), add_frame(study)
    gallbladder = replace(SCENE[0], instrument="gallbladder")
    for left, on_hard in zip(
        (98, 100, 102), (SCENE, SCENE[1:], (gallbladder, *SCENE[1:])), strict=True
    ):
        answers = {calm.id: duct_at(left), hard.id: on_hard}
        assert Worker(study).sit(lambda f, own=answers: own.get(f.id, marks_of(f)))["passed"]
    assert disputes.following(study, 0, "") == (hard.id, "marks")
    page = client_for(study, Role.EXPERT, "expert").get("/expert/disputes")
    assert "drawn in white: Gallbladder, Grasper." in page.text
    offered = re.findall(r"<kbd>\d</kbd> (.+)", page.text)
    assert offered == ["Duct", "Nothing more", "Gallbladder"]

    done = trocar.export_dataset(study, tmp_path / "out")
    coco = json.loads(done.path.read_text())
    [image] = [each["id"] for each in coco["images"] if each["source"] == "consensus"]
    boxes = [each["bbox"] for each in coco["annotations"] if each["image_id"] == image]
    assert boxes == [[100, 100, 60, 200], [300, 80, 260, 180], [320, 320, 180, 120]]

    written = trocar.write_report(study)
    figures = written.tables["shapes"].set_index(["compared", "class", "figure"])["value"]
    assert figures["between workers", "duct", "dice"] == pytest.approx((58 + 58 + 56) / 180)
    assert figures["between workers", "duct", "f1"] == pytest.approx(6 / 8)
    assert figures["between workers", "grasper", "f1"] == 1
    assert "Needs an expert" in Report(written.path).text
    assert trocar.study_status(study).title == "Shapes"


def test_workers_begin_from_a_proposal_and_gold_catches_who_only_confirms(study):
    frames = [add_frame(study) for _ in range(2)]
    propose(study, [Proposed(frame.id, "marks", duct_at(130), "a file") for frame in frames])
    lazy = Worker(study)
    assignment = lazy.claim()
    origins = {
        (mark["instrument"] == "grasper", mark.get("mask_origin"))
        for shown in assignment["frames"]
        for mark in shown[PROPOSAL]["marks"]
    }
    assert origins == {(True, None), (False, "accepted")}
    for shown in assignment["frames"]:
        lazy.client.put(shown["url"], json=shown[PROPOSAL]).raise_for_status()
    assert not lazy.finish(assignment).json()["passed"]

    for _ in range(3):
        assert Worker(study).sit(knowing(SCENE))["passed"]
    written = trocar.write_report(study)
    assert "between workers" not in {*written.tables["shapes"]["compared"]}
    assert "Workers began 6 annotations from one." in Report(written.path).text


def test_a_class_keeps_its_shape_once_it_has_marks(study):
    file = study.folder / "study.toml"
    file.write_text(file.read_text().replace('shape = "box"', 'shape = "mask"'))
    with pytest.raises(InputError, match='shape = "box"'):
        trocar.apply_protocol(study.folder)


def test_key_points_and_masks_in_one_study(tmp_path):
    needle = """[[structures]]\nid = "liver"\nname = "Liver"\n[[instruments]]\nid = "needle"
name = "Needle"\nkeypoints = [{ id = "tip", description = "Its tip", tip = true }]"""
    scene = (Mark("needle", {"tip": (50, 60)}), Mark("liver", mask=SCENE[1].mask))
    with shapes_study(tmp_path / "study", {}, needle) as study:
        open_to_workers(study, scene)
        add_frame(study)
        for x in (48, 50, 52):
            Worker(study).sit(knowing((Mark("needle", {"tip": (x, 60)}), scene[1])))
        tables = trocar.write_report(study).tables
        coco = json.loads(trocar.export_dataset(study, tmp_path / "out").path.read_text())
    assert {*tables["keypoints"]["instrument"]} == {"needle"}
    assert {*tables["shapes"]["class"].dropna()} == {"needle", "liver"}
    assert coco["annotations"][-2]["keypoints"][:3] == [50, 60, 2]
    assert coco["annotations"][-1]["segmentation"]["counts"] == asdict(scene[1].mask)["counts"]
