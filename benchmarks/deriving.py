"""IoU of the masks that `trocar segment` derives from key points, and from boxes.

The key points are derived from true polygons (see derived_keypoints.py), and the workers are
simulated. `--tune` takes the boxes of other frames, on which the method was chosen.
"""

import argparse
import json
import random

import numpy as np
import pandas as pd

from benchmarks.data import DATA
from benchmarks.derived_keypoints import SIZE, fill, read_case
from benchmarks.outlines import PROTOCOL, crowd
from trocar import masks
from trocar.crowd.outline import is_thin, outline
from trocar.dataset import Mark, Mask
from trocar.formats.images import read_image
from trocar.models.segment.deriving import derive
from trocar.models.segment.sam import Prompt, Sam
from trocar.progress import track
from trocar.protocol.sections import SAM

TOOL = 6


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def from_keypoints(sam):
    examples = read_case(DATA / "cataract/frames.coco.json")
    noisy = crowd([example.mark for example in examples], 9, np.random.default_rng(0))
    rows = []
    for example, clicked in track([*zip(examples, noisy, strict=True)], "Key points"):
        image = read_image(DATA / "cataract/frames" / example.file_name)
        embedding, truth = sam.embed(image), fill(example.polygons) > 0
        instrument = PROTOCOL.instrument(example.mark.instrument)
        row = {"thin": is_thin(instrument)}
        for name, mark in (("exact", example.mark), ("9 workers", clicked)):
            found = derive(sam, image, embedding, mark, instrument)
            row[f"{name}: mask"] = iou(masks.decode(found.mask), truth)
            row[f"{name}: outline"] = iou(fill(outline(mark, instrument, SIZE)) > 0, truth)
            row[f"{name}: doubtful"] = found.is_doubtful
        alone = derive(sam, image, embedding, example.mark, None)
        rows.append(row | {"exact: mask, no outline known": iou(masks.decode(alone.mask), truth)})
    table = pd.DataFrame(rows)
    print(table.round(2).to_string())
    scores = table.select_dtypes(float)
    print(pd.DataFrame({"all": scores.median(), "thin": scores[table["thin"]].median()}).round(3))


def from_boxes(sam, tune):
    coco = json.loads((DATA / "endoscapes/instances-train.json").read_text())
    tools = [each for each in coco["annotations"] if each["category_id"] == TOOL]
    images = [image for image in coco["images"] if image["id"] in {t["image_id"] for t in tools}]
    random.Random(0).shuffle(images)
    rows = []
    for entry in track(images[60:100] if tune else images[:60], "Boxes"):
        embedding = sam.embed(image := read_image(DATA / "endoscapes/images" / entry["file_name"]))
        for tool in (each for each in tools if each["image_id"] == entry["id"]):
            truth = Mask(*image.size, tool["segmentation"]["counts"])
            box, pixels = masks.bounds(truth), masks.decode(truth)
            found = derive(sam, image, embedding, Mark("tool", box=box), None)
            [plain] = sam.decode(embedding, Prompt(box=box), several=False)
            ours = iou(masks.decode(found.mask), pixels)
            rows.append((ours, iou(plain.bitmap, pixels), found.is_doubtful))
    table = pd.DataFrame(rows, columns=["Trocar", "plain", "doubtful"])
    print(table[["Trocar", "plain"]].agg(["count", "mean", "median"]).round(3))
    print(table.groupby("doubtful")["Trocar"].agg(["count", "mean", "median"]).round(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true")
    options, sam = parser.parse_args(), Sam(SAM)
    from_keypoints(sam)
    from_boxes(sam, options.tune)


if __name__ == "__main__":
    main()
