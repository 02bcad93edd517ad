"""Whether a detector's uncertain frames train a better one than as many random frames.

A small model learns 100 random frames of m2cai16, and then 100 more of a pool of 500. Every model
takes the same number of steps, and is scored on the test operations.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import pandas as pd

import trocar
from benchmarks.data import DATA
from trocar.formats.images import read_image
from trocar.models.detect.detector import Detector

COUNT, POOL, VALIDATION = 100, 500, 30
IMAGES = DATA / "m2cai16/images"
RECIPE = """
base = "detect"
model.width = 32
training = { epochs = 1, min_steps = 400 }

[features]
backbone = "microsoft/resnet-18"
image_px = 190
trained_share = 0.5
rate_share = 0.2
"""


def train(folder, coco, images):
    held = [image for image in coco["images"] if image["split"] == "val"]
    images = [
        *images,
        *held[:: len(held) // VALIDATION],
        *(i for i in coco["images"] if i["split"] == "test"),
    ]
    ids = {image["id"] for image in images}
    own = {
        "images": images,
        "annotations": [a for a in coco["annotations"] if a["image_id"] in ids],
    }
    (file := folder.with_suffix(".json")).write_text(json.dumps(coco | own))
    (recipe := folder.with_suffix(".toml")).write_text(RECIPE)
    trocar.train(file, folder, recipe=recipe, images=IMAGES)
    return folder


def trial(folder, coco, seed):
    train_images = [image for image in coco["images"] if image["split"] == "train"]
    drawn = random.Random(seed).sample(train_images, COUNT + POOL)
    first, pool = drawn[:COUNT], drawn[COUNT:]
    detector = Detector.load(train(folder / "first", coco, first))
    by_doubt = sorted(
        pool, key=lambda image: -detector.doubt(read_image(IMAGES / image["file_name"]))
    )
    more = {"random": pool[:COUNT], "uncertain": by_doubt[:COUNT]}
    runs = {name: train(folder / name, coco, first + own) for name, own in more.items()}
    return {name: trocar.evaluate(run).scores["box_ap50"] for name, run in runs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    coco, rows = json.loads((DATA / "m2cai16/coco.json").read_text()), []
    for seed in range(parser.parse_args().seeds):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(trial(Path(folder), coco, seed))
        print(f"Box AP50, by seed:\n{pd.DataFrame(rows).round(3)}")


if __name__ == "__main__":
    main()
