"""The recipes `detect` and `segment` on three real data sets, scored on their test splits.

The runs are kept in `--runs`, so that it resumes, and so that `tracking` can use one.
"""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd

import trocar
from benchmarks.data import DATA
from trocar.formats.run import RunFolder

RUNS = Path(tempfile.gettempdir(), "trocar-detecting")
VIDEO = DATA / "video/laparoscopy.mp4"
FIRST_TEST_FRAME = 400


def hinges():
    return pd.read_csv(DATA / "video/laparoscopy-points.csv")


def hinges_as_coco(path):
    """With the published split."""
    points, ids = hinges(), {"left": 1, "right": 2}
    images = [
        {
            "id": at,
            "video": str(VIDEO),
            "frame": at,
            "split": "train" if at < FIRST_TEST_FRAME else "test",
        }
        for at in points["frame"].unique().tolist()
    ]
    annotations = [
        {"image_id": row.frame, "category_id": ids[row.instrument], "keypoints": [row.x, row.y, 2]}
        for row in points.itertuples()
    ]
    categories = [{"id": at, "name": name, "keypoints": ["hinge"]} for name, at in ids.items()]
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path


def trained(name, runs):
    runs.mkdir(exist_ok=True)
    file = (
        hinges_as_coco(runs / "hinges.json") if name == "laparoscopy" else DATA / name / "coco.json"
    )
    if not RunFolder(runs / name).finished:
        trocar.train(file, runs / name, recipe="segment" if name == "endoscapes" else "detect")
    return runs / name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["m2cai16", "endoscapes", "laparoscopy"])
    parser.add_argument("--runs", type=Path, default=RUNS)
    options = parser.parse_args()
    for name in options.sets:
        scores = trocar.evaluate(run := trained(name, options.runs)).scores
        history = RunFolder(run).read_history()
        minutes = sum(epoch.seconds for epoch in history) / 60
        print(
            f"{name}: {minutes:.0f} minutes, validation {[round(e.validation, 3) for e in history]}"
        )
        by_class = scores.pop("classes")
        print(pd.DataFrame({"all": scores, **by_class}).T.round(3).to_string())


if __name__ == "__main__":
    main()
