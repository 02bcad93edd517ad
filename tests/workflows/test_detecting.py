"""Models that find things, on rendered frames. They are tiny, and really learn."""

import json
import os
import shutil
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from distributed import LocalCluster
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import trocar
from tests.support.finding import scene, write_finding_recipe, write_marked
from tests.support.pretrained import pretrained_recipe
from tests.support.proposals import list_proposals
from tests.support.protocols import set_settings
from tests.support.reports import Report
from tests.support.runs import write_backbone, write_captions, write_recipe
from tests.support.studies import Worker, marks_of
from tests.support.videos import write_video
from trocar.dataset import Found, Mark, Record
from trocar.errors import InputError
from trocar.formats.run import RunFolder
from trocar.models.checkpoint import Checkpoint, read_tensors
from trocar.models.detect import metrics
from trocar.models.detect.augmentation import Augmenter
from trocar.models.detect.data import can_be_mirrored
from trocar.models.detect.decoding import find_objects
from trocar.models.detect.network import Maps
from trocar.models.detect.recipe import find_recipe
from trocar.models.instruct.pretrained import writer
from trocar.protocol.instruments import Instrument
from trocar.study.enums import Use
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.study.review.references import save_reference
from trocar.web.bodies import PROPOSAL
from trocar.workflows.marked_data import MarkedData
from trocar.workflows.spreading import FINISHED

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return write_marked(tmp_path_factory.mktemp("marked"))


@pytest.fixture(scope="module")
def run(marked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("detect")
    trocar.train(marked, folder / "run", recipe=write_finding_recipe(folder))
    shutil.rmtree(folder / "backbone")  # A run needs nothing but itself.
    return folder / "run"


@pytest.mark.slow
def test_it_learns_boxes_and_key_points_and_scores_as_pycocotools_does(run, marked, tmp_path, cli):
    scores = json.loads(cli("evaluate", run, "--json").stdout)
    assert scores["box_ap50"] > 0.9
    assert scores["keypoint_error_px"] < 3
    assert (scores["measured_on"], [*scores["classes"]]) == (
        "unseen operations",
        ["Red disc", "Blue square"],
    )
    assert "The worst frames" in Report(Path(scores["report"])).text

    images = [marked.with_name(f"{at}.png") for at in range(50, 60)]
    done = trocar.predict_marks(run, images, tmp_path / "found.json", min_score=0)
    found = [
        each | {"image_id": each["image_id"] + 49}
        for each in json.loads(done.path.read_text())["annotations"]
    ]
    theirs = COCOeval(truth := COCO(marked), truth.loadRes(found), "bbox")
    theirs.params.imgIds = range(50, 60)
    for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        step()
    assert [scores["box_ap"], scores["box_ap50"]] == pytest.approx(theirs.stats[:2], abs=1e-3)


def test_labels_score_perfectly_against_themselves_whatever_their_ids(run, tmp_path):
    other = write_marked(tmp_path, first_id=0)
    assert trocar.evaluate(run, dataset=other).scores == trocar.evaluate(run).scores
    folder = RunFolder(run)
    results = [
        (e, [Found(mark, 0.9) for mark in e.marks]) for e in folder.read_data().split("test")
    ]
    scores, _ = metrics.score(results, folder.read_setup().finding, finds_masks=True)
    assert scores == dict.fromkeys(scores, 1) | {"keypoint_error_px": 0}


@pytest.mark.slow
def test_it_learns_masks_from_a_study_on_that_studys_split(marked, tmp_path):
    study = trocar.init_study(tmp_path / "study", labels=marked)
    trocar.import_frames(study, marked, approved=True)
    trocar.train(study, tmp_path / "run", recipe=write_finding_recipe(tmp_path, "segment", 8))
    done = trocar.evaluate(tmp_path / "run")
    assert (done.scores["items"], done.measured_on) == (8, "unseen operations")
    assert done.scores["mask_iou"] > 0.75


@pytest.mark.parametrize(
    ("several", "second", "count"), [([], 0.6, 1), ([], 0.88, 2), (["red_disc"], 0.6, 2)]
)
def test_a_faint_second_counts_only_where_training_showed_two(run, several, second, count):
    finding = RunFolder(run).read_setup().finding.model_copy(update={"several": several})
    maps = Maps(*(torch.full((depth, 12, 16), -9.0) for depth in (2, 4, 2, 1, 1)))
    maps.edges.fill_(1)
    maps.heat[0, 5, [3, 11]] = torch.tensor([0.9, second]).logit()
    assert len(metrics.sure(find_objects(maps, finding, (112, 84)))) == count


def test_tips_of_all_instruments_can_be_one_class(study):
    cystotome = Mark("cystotome", {"tip": (10, 20), "limbus": (5, 5), "exit": None})
    forceps = Mark("utrata", {"tip_left": (0, 0), "tip_right": (4, 8)})
    hidden, unplaced = replace(cystotome, points={"tip": None}), Mark("unlisted")
    record = Record(Path("a.png"), reference=(cystotome, forceps, hidden, unplaced))
    found = MarkedData([record], study.protocol).as_tips()
    assert [each.id for each in found.protocol.placed] == ["instrument"]
    assert [mark.points["tip"] for mark in found.records[0].marks] == [(10, 20), (2, 4), None]


@pytest.mark.slow
def test_a_run_that_is_interrupted_ends_as_one_that_was_not(marked, tmp_path, monkeypatch):
    recipe, write = write_finding_recipe(tmp_path, epochs=2), Checkpoint.write
    trocar.train(marked, tmp_path / "whole", recipe=recipe)

    def interrupt(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            trocar.train(marked, tmp_path / "resumed", recipe=recipe)
    with pytest.raises(InputError, match="another seed"):
        trocar.train(marked, tmp_path / "resumed", recipe=recipe, seed=1)
    trocar.train(marked, tmp_path / "resumed", recipe=recipe)
    whole, resumed = (
        read_tensors(RunFolder(tmp_path / name).weights()) for name in ("whole", "resumed")
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    trocar.train(marked, tmp_path / "whole", recipe=write_finding_recipe(tmp_path, epochs=3))
    assert [epoch.number for epoch in RunFolder(tmp_path / "whole").read_history()] == [1, 2, 3]


def test_a_loaded_model_finds_what_predict_does(run):
    model = trocar.load_model(run)
    [found] = model.predict(scene(("Red disc", (30, 40)))[0], min_score=0.5)
    assert found.mark.instrument == "Red disc"
    assert found.mark.points["middle"] == pytest.approx((30, 40), abs=4)
    with pytest.raises(InputError, match="finds things"):
        model.instruct(scene()[0])


def test_a_writers_prompt_gets_what_a_detector_finds(run, marked, tmp_path, monkeypatch):
    images, asked = json.loads(marked.read_text())["images"], []
    table = pd.DataFrame(images).assign(image=lambda t: t["file_name"], text="Cut it.")
    recipe = pretrained_recipe(tmp_path / "base", epochs=1, detector=str(run))
    swapped = table.assign(split=table["split"].values[::-1])
    with pytest.raises(InputError, match="Train both on the same split"):
        trocar.train(swapped, tmp_path / "writer", recipe=recipe, images=marked.parent)
    assert not trocar.train(table, tmp_path / "writer", recipe=recipe, images=marked.parent).given
    model = trocar.load_model(shutil.move(tmp_path / "writer", tmp_path / "moved"))
    monkeypatch.setattr(writer, "request", lambda *facts: asked.append(facts) or "")
    model.instruct(scene(("Red disc", (30, 40)), ("Blue square", (80, 40)))[0])
    assert asked[0][2] == ("blue_square", "red_disc")


def test_marks_move_with_the_picture(run):
    folder, recipe = RunFolder(run), find_recipe("segment").changed({"augmentation": {"colour": 0}})
    example = next(
        e for e in folder.read_data().examples if [m.instrument for m in e.marks] == ["red_disc"]
    )
    for seed in range(8):
        seen = []
        for own in (recipe, recipe.changed({"model": {"finds": "objects"}})):
            torch.manual_seed(seed)
            seen.append(Augmenter(folder.read_setup().finding, own)(example))
        red = (seen[0].image[0] - seen[0].image[1] > 0.4).numpy()
        assert (red != (seen[0].masks[0] > 0.5).numpy()).sum() < 0.15 * red.sum() + 5
        if red.any() and not (red[[0, -1]].any() or red[:, [0, -1]].any()):
            middle = np.argwhere(red).mean(axis=0)[::-1] + 0.5
            assert seen[1].marks[0].points["middle"] == pytest.approx(middle, abs=0.5)


def test_data_that_names_left_and_right_is_not_mirrored(protocol):
    def named(name, *points):
        return [
            Instrument(id="a", name=name, keypoints=[{"id": p, "description": p} for p in points])
        ]

    assert can_be_mirrored(protocol.classes)  # Its twins may be swapped.
    assert can_be_mirrored(named("Clip applier", "tip"))
    for sided in (named("LeftGrasper"), named("Grasper R"), named("Hook", "jaw_left", "jaw_right")):
        assert not can_be_mirrored(sided)


def gliding(path, down=40):
    frames = [
        scene(*[("Red disc", (20 + n, down))] * (n < 40), ("Blue square", (90, 65)))[0]
        for n in range(50)
    ]
    return write_video(path, frames)


def test_a_video_becomes_tracks_and_measures(run, tmp_path):
    [done] = trocar.track_instruments(run, gliding(tmp_path / "case.mp4"), tmp_path / "out")
    table = pd.read_csv(done.table)
    assert ",".join(table) == "frame,time_s,track,instrument,keypoint,x,y,confidence"
    disc = table[table["instrument"] == "Red disc"]
    assert (done.tracks, disc["frame"].tolist()) == (2, [*range(40)])
    assert disc["x"].to_numpy() == pytest.approx(20 + np.arange(40), abs=3)
    measures = trocar.measure_motion(tmp_path / "out").measures.set_index("instrument")
    assert measures["path_length"].to_dict() == pytest.approx(
        {"Red disc": 39, "Blue square": 0}, abs=6
    )
    assert {*measures["camera"]} == {"removed"}

    written = done.table.stat().st_mtime_ns
    assert trocar.track_instruments(run, tmp_path, tmp_path / "out") == [done]
    assert done.table.stat().st_mtime_ns == written
    done.table.unlink()
    trocar.track_instruments(run, tmp_path, tmp_path / "out")
    assert pd.read_csv(done.table).equals(table)


@pytest.mark.slow
def test_proposals_reach_workers_but_for_a_random_share_and_the_report_compares(
    run, marked, tmp_path
):
    folder = trocar.init_study(tmp_path / "study", labels=marked, seed=0)
    with pytest.raises(InputError, match="'blue_square' by a mask"):
        trocar.propose_marks(run, folder)
    rules = {"workers_per_frame": 1, "frames_per_assignment": 9}
    set_settings(folder, {"rules": rules, "instruments.1.shape": "box"})
    trocar.import_frames(folder, marked, approved=True)
    with open_study(folder) as study:
        expert, frames = links.expert_called(study, "e"), list_frames(study)
        truths = {frame.id: marks_of(frame) or () for frame in frames}
        both = [f for f in frames if len({m.instrument for m in truths[f.id]}) == 2]
        uses = dict(
            zip(
                (f.id for f in both),
                [Use.TRAINING, Use.QUALIFICATION, *[Use.GOLD] * 10],
                strict=False,
            )
        )
        uses[frames[0].id] = Use.QUALIFICATION
        for at, marks in truths.items():
            save_reference(
                study, expert, at, {"marks": marks if at in uses else None}, uses.get(at)
            )
        done = trocar.propose_marks(run, study, without=0.3)
        assert trocar.propose_marks(run, study, without=0.3) == done
        stored = {each.item: each for each in list_proposals(study, "marks")}
        assert done.frames == len(truths) - len(uses) > 2 * done.without > 0

        worker = Worker(study)
        while assignment := worker.claim():
            for shown in assignment["frames"]:
                frame = worker.frame(shown)
                assert frame.use or (PROPOSAL in shown) != stored[frame.id].withheld
                worker.answer(shown, truths[frame.id]).raise_for_status()
            assert worker.finish(assignment).json()["passed"]
        table = trocar.write_report(study).tables["proposals"].set_index("proposal")
    assert table["frames"].to_dict() == {
        "shown": done.frames - done.without,
        "withheld": done.without,
    }
    assert table["like_proposal"].min() > 0.5


def test_a_detector_picks_uncertain_frames_and_is_no_writer(run, tmp_path):
    study, video = trocar.init_study(tmp_path / "study"), gliding(tmp_path / "case.mp4")
    loose = {"max_motion": 1e9, "min_sharpness": 0, "min_change": 0}
    assert len(trocar.sample_frames(study, video, per_phase=2, uncertain=run, **loose)) == 2
    with pytest.raises(InputError, match="writes no instructions"):
        trocar.write_instructions(run, video)
    with pytest.raises(InputError, match="'Red disc', 'Blue square'"):
        trocar.propose_marks(run, study)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.suffix != ".mp4"}


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_what_one_process_does(
    run, marked, tmp_path, monkeypatch
):
    (theirs := tmp_path / "workers").mkdir()
    (ours := tmp_path / "ours/videos").mkdir(parents=True)
    for at in range(6):
        gliding(ours / f"case{at}.mp4", 15 + 4 * at)
    recipe = write_recipe(tmp_path / "tiny.toml", write_backbone(tmp_path / "backbone"), epochs=1)
    trocar.train(write_captions(tmp_path), tmp_path / "writer", recipe=recipe)
    monkeypatch.chdir(theirs)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.chdir(ours.parent)
        relative, images = os.path.relpath(run), os.path.relpath(marked.parent)

        def kill_one_midway():
            while not any(Path("cluster", FINISHED).glob("*")):
                time.sleep(0.01)
            os.kill(cluster.workers[0].pid, signal.SIGKILL)

        (killer := threading.Thread(target=kill_one_midway, daemon=True)).start()
        said = {"address": cluster.scheduler_address}
        for name, scheduler in (("cluster", cluster.scheduler_address), ("alone", None)):
            trocar.track_instruments(relative, "videos", name, scheduler=scheduler)
            trocar.predict_marks(relative, images, f"{name}/found.json", scheduler=scheduler)
            said[name] = trocar.write_instructions(
                "../writer", "videos/case0.mp4", output=name, scheduler=scheduler
            )
        killer.join()
    assert contents(Path("cluster")) == contents(Path("alone"))
    assert said["cluster"] == said["alone"]
    assert not any(theirs.iterdir())
    again = trocar.predict_marks(relative, images, "cluster/found.json", scheduler=said["address"])
    assert again.images == 60
