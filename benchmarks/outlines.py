"""Median IoU of outlines with Cataract-1K's polygons, beside that of the key points' convex hull.

The key points are derived (see derived_keypoints.py), and the workers are simulated. Every second
case is for choosing the preset's widths, which `--fit` does. The other cases are reported.
"""

import argparse
import math
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.data import DATA
from benchmarks.derived_keypoints import SIZE, iou, read_case
from trocar.crowd.marks import merge_marks
from trocar.crowd.outline import outline
from trocar.dataset import Annotation, Mark, Record
from trocar.formats.documents import read_toml
from trocar.presets import preset_folder
from trocar.protocol import Protocol
from trocar.protocol.fields import frame_scale

MEAN_ERRORS_PX = {
    "keratome": [3.21, 10.28, 9.70, 25.75, 25.71],
    "cystotome": [4.35, 115.5, 38.51],
    "utrata": [3.64, 3.47, 22.10, 21.89],
    "ia_cannula": [4.38, 8.73, 9.15, 7.16, 12.3, 13.4],
    "ac_cannula": [5.18, 18.49, 19.0],
    "phaco": [4.86, 7.63, 8.24, 4.96, 10.7, 11.7],
}
"""Kim et al., Table 4, Study 1, at 640x480. We give them to the preset's key points in order."""

PROTOCOL = read_toml(preset_folder("cataract") / "study.toml", Protocol)


def click(mark, rng):
    """`mark` with round Gaussian noise whose mean length is that of Table 4."""
    keypoints = PROTOCOL.instrument(mark.instrument).keypoints
    points = {}
    for keypoint, mean_px in zip(keypoints, MEAN_ERRORS_PX[mark.instrument], strict=True):
        sigma_px = mean_px * frame_scale(SIZE) / math.sqrt(math.pi / 2)
        point = mark.points[keypoint.id]
        points[keypoint.id] = point and tuple(rng.normal(point, sigma_px).clip(0, SIZE))
    return Mark(mark.instrument, points)


def crowd(marks, workers, rng):
    """The consensus of that many noisy copies of each mark."""
    records = [
        Record(
            Path(),
            SIZE,
            annotations=tuple(Annotation(str(n), (click(mark, rng),)) for n in range(workers)),
        )
        for mark in marks
    ]
    labels = [mark.instrument for mark in marks]
    categories = pd.DataFrame({"label": labels, "confidence": 1.0, "tie": False})
    return [record.marks[0] for record in merge_marks(records, categories, PROTOCOL)]


def hull(mark):
    points = np.float32([point for point in mark.points.values() if point])
    return [cv2.convexHull(points)[:, 0]]


def report(examples, seed):
    rng = np.random.default_rng(seed)
    exact = [example.mark for example in examples]
    trials = {
        "no noise": exact,
        "9 workers": crowd(exact, 9, rng),
        "1 worker": crowd(exact, 1, rng),
    }
    scores = {}
    for trial, marks in trials.items():
        shapes = {
            "outline": [
                outline(mark, PROTOCOL.instrument(mark.instrument), SIZE) for mark in marks
            ],
            "hull": [hull(mark) for mark in marks],
        }
        for name, found in shapes.items():
            scores[trial, name] = [iou(e.polygons, f) for e, f in zip(examples, found, strict=True)]
    table = pd.DataFrame(scores, index=[mark.instrument for mark in exact])
    groups = pd.concat([table, table.set_axis(["all"] * len(table))]).groupby(level=0, sort=False)
    medians = groups.median().round(2)
    medians["frames", ""] = groups.size()
    print(medians.to_string())


def fit(instrument, examples):
    """Step one width or handle at a time, for as long as the mean IoU gains 0.001."""

    def score(sections):
        model = instrument.outline.model_copy(update={"sections": sections})
        trial = instrument.model_copy(update={"outline": model})
        return np.mean([iou(e.polygons, outline(e.mark, trial, SIZE)) for e in examples])

    best = list(instrument.outline.sections)
    best_score, improved = score(best), True
    while improved:
        improved = False
        for at in range(len(best)):
            for section in _steps(best[at]):
                trial = [*best[:at], section, *best[at + 1 :]]
                if (trial_score := score(trial)) > best_score + 0.001:
                    best, best_score, improved = trial, trial_score, True
    print(f"{instrument.id}: mean IoU {best_score:.3f}", *best, sep="\n  ")


def _steps(section):
    for sign in (-1, 1):
        if (width_px := section.width_px + 2 * sign) >= 0:
            yield section.model_copy(update={"width_px": width_px})
        if section.handle and 0 < (handle := round(section.handle + 0.1 * sign, 1)) <= 1:
            yield section.model_copy(update={"handle": handle})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="search for better widths")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = sorted(DATA.glob("cataract/polygons/*.json"))
    half = cases[0::2] if options.fit else cases[1::2]
    examples = [example for case in half for example in read_case(case)]
    if options.fit:
        for instrument in PROTOCOL.taught:
            fit(instrument, [e for e in examples if e.mark.instrument == instrument.id])
    else:
        report(examples, options.seed)


if __name__ == "__main__":
    main()
