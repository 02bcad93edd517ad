"""With a tiny model of random weights, so these test all but how good the masks are."""

import json
import re
import time
from dataclasses import asdict, replace

import numpy as np
import pytest
from PIL import Image

import trocar
from tests.support.proposals import list_proposals
from tests.support.shapes import block, shapes_study, write_sam
from tests.support.studies import Worker, add_frame, client_for, mark_of, marks_of
from tests.support.videos import picture, write_video
from trocar import masks
from trocar.dataset import Mark, Mask
from trocar.errors import InputError
from trocar.models.segment import deriving, propagation
from trocar.models.segment.clicks import follow_click
from trocar.models.segment.embeddings import EmbeddingCache
from trocar.models.segment.sam import Prompt, Sam
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.study.media.sources import list_sources
from trocar.study.media.videos import ProcedureVideo
from trocar.study.people import links
from trocar.study.review import derived_masks
from trocar.study.review.references import save_reference
from trocar.workflows import assistant
from trocar.workflows.proposing import propagate_reference


def noise(path, seed):
    Image.fromarray(np.random.default_rng(seed).integers(0, 255, (48, 64, 3), np.uint8)).save(path)
    return path


def origins(study, folder, **options):
    coco = json.loads(trocar.export_dataset(study, folder, **options).path.read_text())
    return [
        a.get("mask_origin") for a in coco["annotations"] if "counts" in a.get("segmentation", ())
    ]


def set_reference(study, frame, marks):
    save_reference(study, links.expert_called(study, "staff"), frame.id, {"marks": marks}, None)


def test_a_coco_file_gets_masks_and_keeps_all_else(tmp_path, sam):
    noise(tmp_path / "a.png", 0)
    entries = [
        {"id": 7, "bbox": [-3, 5, 30, 20], "note": "kept"},
        {"id": 3, "keypoints": [10, 10, 2, 40, 30, 2, 0, 0, 0]},
    ]
    document = {
        "images": [{"id": 0, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "hook", "keypoints": ["a", "b", "c"]}],
        "annotations": [each | {"image_id": 0, "category_id": 1} for each in entries],
    }
    (file := tmp_path / "in.json").write_text(json.dumps(document))
    done = trocar.segment_marks(file, tmp_path / "out.json", model=sam)
    boxed, pointed = json.loads(done.path.read_text())["annotations"]
    assert boxed.items() >= {**entries[0], "mask_origin": "unseen", "iscrowd": 0}.items()
    assert (pointed["id"], pointed["segmentation"]["size"]) == (3, [48, 64])
    _, top, right, bottom = masks.bounds(Mask(64, 48, boxed["segmentation"]["counts"]))
    assert (top >= 5, right <= 27, bottom <= 25) == (True,) * 3
    with pytest.raises(InputError, match="input"):
        trocar.segment_marks(file, file, model=sam)


@pytest.mark.usefixtures("database")
def test_a_doubtful_mask_waits_and_goes_when_its_box_changes(tmp_path, sam, monkeypatch):
    monkeypatch.setattr(deriving, "SURE_SCORE", 2)
    boxes = tuple(Mark("grasper", box=(x, 50, x + 100, 200)) for x in (0, 200, 400))
    with shapes_study(tmp_path / "study") as study:
        frame, out = add_frame(study, boxes), tmp_path / "out"
        assert [trocar.segment_marks(study, model=sam).new for _ in range(2)] == [3, 0]
        assert origins(study, out) == []

        expert, ids = client_for(study, Role.EXPERT, "expert"), derived_masks.waiting(study)
        assert "Masks (3)" in expert.get("/staff").text
        assert expert.get("/expert/masks").url.path == f"/expert/masks/{ids[0]}"
        made = derived_masks.get(study, ids[0])[1].mark.mask
        for at, mask in zip(ids, (made, block(200, 50, 220, 70)), strict=False):
            body = {"marks": [{"mask": asdict(mask)}]}
            assert [expert.put(f"/api/masks/{at}?seen=0", json=body).status_code for _ in "12"] == [
                204
            ] * 2
        assert expert.delete(f"/api/masks/{ids[1]}?seen=0").status_code == 409
        expert.delete(f"/api/masks/{ids[2]}?seen=0").raise_for_status()
        assert origins(study, out) == ["accepted", "drawn"]

        set_reference(study, frame, (replace(boxes[0], box=(0, 50, 101, 200)), *boxes[1:]))
        assert origins(study, out) == ["drawn"]
        assert expert.get(f"/expert/masks/{ids[0]}").status_code == 404


@pytest.mark.slow
def test_the_mask_of_a_consensus_goes_with_a_worker_who_withdraws(
    study, sam, tmp_path, monkeypatch
):
    monkeypatch.setattr(deriving, "SURE_AGREEMENT", -1)
    needle = (mark_of(study.protocol, "cystotome"),)
    workers = [Worker(study) for _ in range(3)]
    for worker in workers:
        worker.sit(lambda frame: needle if marks_of(frame) is None else marks_of(frame))
    trocar.segment_marks(study, model=sam)
    only = {"labels": "consensus", "include": "unfinished"}
    assert set(origins(study, tmp_path / "out", **only)) == {"unseen"}
    assert trocar.export_dataset(study, tmp_path / "yolo", format="yolo", variant="segment").frames
    workers[0].client.post("/withdraw").raise_for_status()
    assert origins(study, tmp_path / "out", **only) == []


def test_the_cache_is_bounded_and_knows_a_frame_by_its_content(tmp_path, sam, monkeypatch):
    monkeypatch.setenv("TROCAR_CACHE", str(tmp_path / "cache"))
    model, images = Sam(sam), [noise(tmp_path / f"{at}.png", at) for at in range(4)]
    bytes_each = sum(each.nbytes for each in EmbeddingCache(model, 1).get(images[0]).maps)
    cache = EmbeddingCache(model, 2.5 * bytes_each / 2**30)
    for image in images:
        cache.get(image)
        time.sleep(0.02)
    assert [bool(cache.find(image)) for image in images] == [False, False, True, True]
    assert cache.find(noise(images[3], 9)) is None


def test_a_further_click_never_undoes_the_rest_of_a_mask(tmp_path, sam):
    model, earlier = Sam(sam), masks.decode(block(10, 10, 40, 30, (64, 48)))
    embedding = model.embed(Image.open(noise(tmp_path / "a.png", 0)))
    prompt = Prompt([(20, 20), (50, 40)], [(12, 12)], mask=earlier)
    assert (follow_click(model, embedding, prompt, adds=True) >= earlier).all()
    assert (follow_click(model, embedding, prompt, adds=False) <= earlier).all()


@pytest.mark.slow
def test_each_click_gets_the_mask_of_its_own_frame(tmp_path, sam):
    more = f"assistance = {{ enabled = true, model = '{sam}' }}"
    with shapes_study(tmp_path / "study", more=more) as study:
        trocar.import_frames(study, noise(tmp_path / "a.png", 0))
        trocar.import_frames(study, noise(tmp_path / "b.png", 1))
        frames, click = list_frames(study), {"inside": [[30, 20]]}
        people = [client_for(study, Role.STUDENT, name) for name in "ab"]

        def mask(turn):
            url, deadline = f"/api/frames/{frames[turn].id}/mask", time.monotonic() + 120
            while (reply := people[turn].post(url, json=click).json())["state"] != "ready":
                assert time.monotonic() < deadline
                time.sleep(0.2)
            return reply["counts"]

        assert people[0].post("/api/frames/1/mask", json=click).json()["state"] == "missing"
        assert people[0].post("/api/frames/1/mask", json={"inside": [[65, 0]]}).status_code == 422
        with assistant.assisting(study):
            in_turn = [mask(turn) for turn in (0, 1, 0, 1)]
    cache = EmbeddingCache(model := Sam(sam), 1)
    alone = (follow_click(model, cache.get(f.image), Prompt([(30, 20)]), adds=True) for f in frames)
    assert in_turn == [masks.encode(bitmap).counts for bitmap in alone] * 2
    assert in_turn[0] != in_turn[1]


@pytest.fixture
def video(tmp_path):
    write_video(path := tmp_path / "case.mp4", [picture(at) for at in range(40)])
    return path


def marked(path, *given):
    """Each is a frame, a category, a box to fill, and any more keys."""
    size = picture(0).shape[1::-1]
    document = {
        "images": [{"id": frame, "frame": frame} for frame in {each[0] for each in given}],
        "categories": [{"id": 1, "name": "grasper"}, {"id": 2, "name": "hook"}],
        "annotations": [
            {
                "image_id": frame,
                "category_id": category,
                "segmentation": masks.as_coco(block(*box, size)),
            }
            | more
            for frame, category, box, more in given
        ],
    }
    path.write_text(json.dumps(document))
    return path


def tracks_in(path):
    coco = json.loads(path.read_text())
    frames, found = {image["id"]: image["frame"] for image in coco["images"]}, {}
    for each in coco["annotations"]:
        found.setdefault(each["track"], {})[frames[each["image_id"]]] = each
    return found


@pytest.fixture
def copying(monkeypatch):
    """In place of the model: each mask stays as it is."""

    def follow(_, first, objects, frames, every):
        return (objects for _ in frames)

    monkeypatch.setattr(propagation.Propagator, "follow", follow)


def test_masks_go_both_ways_and_on_from_a_correction(tmp_path, video, sam, copying):
    first, mended, hook = (10, 10, 30, 30), (15, 10, 35, 30), (60, 10, 80, 30)
    file = marked(
        tmp_path / "in.json", (8, 1, first, {}), (20, 1, mended, {}), (20, 2, hook, {"track": 5})
    )
    done = trocar.propagate_masks(video, file, tmp_path / "out.json", frames=5, model=sam)
    tracks = tracks_in(done.path)
    assert {number: (min(own), max(own), len(own)) for number, own in tracks.items()} == {
        5: (3, 25, 23),
        6: (3, 25, 23),
    }
    assert [tracks[6][at]["bbox"][0] for at in (3, 8, 19, 20, 25)] == [10, 10, 10, 15, 15]
    assert [tracks[6][at]["mask_origin"] for at in (8, 9)] == ["drawn", "unseen"]
    shapes = {"grasper": "mask", "hook": "mask"}
    with shapes_study(tmp_path / "study", shapes) as study:
        assert trocar.import_frames(study, done.path, proposals=True).proposals == 23


def test_it_stops_where_the_object_leaves(tmp_path, video):
    blind = write_sam(tmp_path / "sam", finds_objects=False)
    file = marked(tmp_path / "in.json", (8, 1, (10, 10, 30, 30), {}))
    done = trocar.propagate_masks(video, file, tmp_path / "out.json", model=blind)
    assert (done.masks, [*tracks_in(done.path)[1]]) == (0, [8])


def test_the_models_memory_does_not_grow(sam):
    frames = [Image.fromarray(picture(at)) for at in range(40)]
    bitmap = masks.decode(block(10, 10, 60, 60, frames[0].size))
    memory, held = propagation._Memory(propagation.Propagator(sam), frames[0], {1: bitmap}), []
    for frame in frames[1:]:
        memory.keep(memory.look(frame) or {1: bitmap})
        session = memory._sessions[1]
        held.append(
            len(session.output_dict_per_obj[0]["non_cond_frame_outputs"])
            + len(session.processed_frames)
        )
    assert held[20] == held[-1] <= 17


@pytest.mark.parametrize(
    ("given", "cause"),
    [((40, 1, (1, 1, 5, 5), {}), "from 0 to 39"), ((3, 1, (0, 0, 0, 0), {}), "has no mask")],
)
def test_a_start_that_is_none_is_refused(tmp_path, video, given, cause):
    with pytest.raises(InputError, match=cause):
        trocar.propagate_masks(video, marked(tmp_path / "in.json", given), tmp_path / "out.json")


def test_a_reference_is_followed_half_way_to_the_next(tmp_path, video, sam, copying):
    with shapes_study(tmp_path / "study", more=f"assistance = {{ model = '{sam}' }}") as study:
        trocar.add_videos(study, video)
        source = ProcedureVideo.open(study, *list_sources(study))
        early, late = source.add(5), source.add(25)
        for frame, left in ((early, 10), (late, 20)):
            set_reference(study, frame, (Mark("duct", mask=block(left, 10, 50, 50, frame.size)),))
        counts = [propagate_reference(study, f.id, seconds=1, per_second=5) for f in (early, late)]
        index = {frame.id: frame.source_index for frame in list_frames(study)}
        lefts = {
            index[p.item]: masks.bounds(p.value[0].mask)[0] for p in list_proposals(study, "marks")
        }
        page = client_for(study, Role.EXPERT, "staff").get(f"/expert/followed/{early.id}?seconds=1")
    assert lefts == {0: 10, 10: 10, 15: 10, 20: 20, 30: 20, 35: 20, 39: 20}
    assert counts == [3, 4]
    assert len(re.findall(">suggestion<", page.text)) == 5
