"""How well marks were found: COCO's average precision, masks' overlap, and key points' errors."""

import contextlib
import io
import math
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Any, Literal, cast

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.optimize import linear_sum_assignment

from trocar import masks
from trocar.crowd.shapes.overlap import box_ious
from trocar.crowd.twins import left_first
from trocar.dataset import SURE, Found, Mark, Size
from trocar.formats.run import Example, Finding
from trocar.models.detect.data import box_of
from trocar.models.detect.decoding import without_repeats
from trocar.protocol.instruments import IGNORE, Instrument

WITHIN_PX = 15
MATCHING_IOU = 0.3
Scores = dict[str, float]
Results = Sequence[tuple[Example, Sequence[Found]]]


def score(
    results: Results, finding: Finding, finds_masks: bool
) -> tuple[Scores, dict[str, Scores]]:
    """Over all classes, and for each that these images show. What does not apply is left out."""
    by_class: dict[str, Scores] = {each.id: {} for each in finding.classes}
    if finding.has_boxes:
        _add_precisions(by_class, results, "bbox")
    if finds_masks:
        _add_precisions(by_class, results, "segm")
        for name, own in by_class.items():
            shared, either, there = np.sum([_overlap(*each, name) for each in results], axis=0)
            own |= {"mask_iou": float(shared / either)} if there else {}
    names = dict.fromkeys(name for own in by_class.values() for name in own)
    overall = {name: fmean(own[name] for own in by_class.values() if name in own) for name in names}
    errors = {
        c.id: [e for each in results for e in _point_errors(*each, c)] for c in finding.classes
    }
    for name, own in by_class.items():
        own |= _of_points(errors[name])
    overall |= _of_points([error for own in errors.values() for error in own])
    return overall, {name: own for name, own in by_class.items() if own}


def merit(scores: Scores) -> float:
    """What an epoch is chosen by: mask IoU, or else the mean of box AP and a score for points."""
    if "mask_iou" in scores:
        return scores["mask_iou"]
    parts = [scores["box_ap"]] if "box_ap" in scores else []
    if "keypoints_within_15_px" in scores:
        error_px = scores.get("keypoint_error_px", math.inf)
        parts.append(scores["keypoints_within_15_px"] / (1 + error_px / WITHIN_PX))
    return fmean(parts or [0])


def sure(found: Sequence[Found], least: float = SURE) -> list[Found]:
    """Each object once, under its likeliest class."""
    return without_repeats([each for each in found if each.score >= least], across_classes=True)


def best_threshold(results: Results) -> float:
    """The raw score between 0.1 and 0.6 at which the objects' F1 is highest."""
    trials = np.linspace(0.1, 0.6, 26)
    counts = np.array([np.sum([_hits(e, sure(f, t)) for e, f in results], axis=0) for t in trials])
    f1 = 2 * counts[:, 0] / np.maximum(counts[:, 1], 1)
    return float(np.median(trials[f1 >= f1.max() - 0.005]))


def frame_quality(
    example: Example, found: Sequence[Found], finding: Finding, finds_masks: bool
) -> float:
    """From 0 to 1, to rank frames by: the pooled IoU of its masks, or the F1 of its objects."""
    if finds_masks:
        good, whole, _ = np.sum([_overlap(example, found, c.id) for c in finding.classes], axis=0)
        return float(good / whole) if whole else 1
    _, marks, overlap = _hits(example, sure(found))
    return 2 * overlap / marks if marks else 1


def _hits(example: Example, found: Sequence[Found]) -> tuple[int, int, float]:
    """How many pairs match, how many marks there are on both sides, and the pairs' summed IoU."""
    truth = [m for m in example.marks or () if m.instrument != IGNORE and box_of(m, example.size)]
    ious = [iou for _, _, iou in _pairs(truth, [each.mark for each in found], example.size)]
    return sum(iou >= MATCHING_IOU for iou in ious), len(truth) + len(found), sum(ious)


def _pairs(truth: Sequence[Mark], ours: Sequence[Mark], size: Size) -> list[tuple[int, int, float]]:
    """Within a class, by overlap and, where there is none, by nearness."""
    if not (truth and ours):
        return []
    one, other = ([box_of(mark, size) or (0, 0, 0, 0) for mark in own] for own in (truth, ours))
    ious = box_ious(one, other)
    away = np.abs(np.array(one)[:, None] - other).sum(axis=-1) / (4 * sum(size))
    same = np.equal.outer([m.instrument for m in truth], [m.instrument for m in ours])
    pairs = zip(*linear_sum_assignment(same * (2 + ious - away), maximize=True), strict=True)
    return [(int(a), int(b), float(ious[a, b])) for a, b in pairs if same[a, b]]


def _point_errors(example: Example, found: Sequence[Found], own: Instrument) -> Iterator[float]:
    """For each visible point of the truth. One that was not found is infinitely far off."""
    truth = [m for m in example.marks or () if m.instrument == own.id and any(m.points.values())]
    ours = [each.mark for each in sure(found) if each.mark.instrument == own.id]
    partners = {a: ours[b].points for a, b, _ in _pairs(truth, ours, example.size)}
    for at, mark in enumerate(truth if own.keypoints else ()):
        for name, source in left_first(mark.points, own).items():
            if point := mark.points[source]:
                guess = partners.get(at, {}).get(name)
                yield math.dist(point, guess) if guess else math.inf


def _of_points(errors: Sequence[float]) -> Scores:
    if not errors:
        return {}
    found = [error for error in errors if error < math.inf]
    within = {"keypoints_within_15_px": fmean(error <= WITHIN_PX for error in errors)}
    return {"keypoint_error_px": median(found), **within} if found else within


def _overlap(example: Example, found: Sequence[Found], name: str) -> tuple[int, int, int]:
    """The pixels of a class that both have, that either has, and that the truth has."""
    marks = example.marks or ()
    if not all(mark.mask for mark in marks if mark.instrument == name):
        return 0, 0, 0

    def pixels(among: Sequence[Mark], of: str) -> masks.Bitmap:
        own = [mark.mask for mark in among if mark.mask and mark.instrument == of]
        return masks.decode(masks.union(own)) if own else np.zeros((1, 1), bool)

    counts = ~pixels(marks, IGNORE)
    truth, ours = pixels(marks, name) & counts, pixels([e.mark for e in found], name) & counts
    return int((truth & ours).sum()), int((truth | ours).sum()), int(truth.sum())


def _add_precisions(
    by_class: dict[str, Scores], results: Results, of: Literal["bbox", "segm"]
) -> None:
    """A mark with no box or mask becomes an `iscrowd` region over its frame, which COCO ignores."""
    numbers = {name: number for number, name in enumerate(by_class, start=1)}
    truth = [(at, e.size, m, None) for at, (e, _) in enumerate(results) for m in e.marks or ()]
    ours = [(at, e.size, f.mark, f.score) for at, (e, found) in enumerate(results) for f in found]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(*(_as_coco(own, results, numbers, of) for own in (truth, ours)), of)
        evaluation.evaluate()
        evaluation.accumulate()
    precision = np.asarray(evaluation.eval["precision"])[..., 0, -1]  # (IoUs, recalls, classes)
    key = "box_ap" if of == "bbox" else "mask_ap"
    for own, curves in zip(by_class.values(), precision.transpose(2, 0, 1), strict=True):
        if curves.min() >= 0:
            own |= {key: float(curves.mean()), f"{key}50": float(curves[0].mean())}


def _as_coco(
    marks: Sequence[tuple[int, Size, Mark, float | None]],
    results: Results,
    numbers: dict[str, int],
    of: str,
) -> COCO:
    """Ids start at 1, since pycocotools takes a match with the id 0 for none."""
    annotations: list[dict[str, Any]] = []
    for at, size, mark, found_score in (each for each in marks if each[2].instrument in numbers):
        box = box_of(mark, size) if mark.mask or (of == "bbox" and mark.box) else None
        left, top, right, bottom = box or (0, 0, *size)
        mask = mark.mask or masks.from_runs([0, size[0] * size[1]], size)
        entry: dict[str, Any] = {
            "id": len(annotations) + 1,
            "image_id": at + 1,
            "score": found_score,
        }
        entry |= {"category_id": numbers[mark.instrument], "iscrowd": int(box is None)}
        entry |= {
            "bbox": [left, top, right - left, bottom - top],
            "segmentation": masks.as_coco(mask),
        }
        annotations.append(entry | {"area": (right - left) * (bottom - top)})
    coco: Any = COCO()
    coco.dataset = {
        "images": [
            {"id": at, "width": e.size[0], "height": e.size[1]}
            for at, (e, _) in enumerate(results, start=1)
        ],
        "categories": [{"id": number} for number in numbers.values()],
        "annotations": annotations,
    }
    coco.createIndex()
    return cast("COCO", coco)
