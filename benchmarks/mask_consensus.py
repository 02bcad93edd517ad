"""The consensus of masks, beside a majority of pixels and SimpleITK's STAPLE.

The workers are simulated, and distort Endoscapes' true masks. `--tune` uses its training split, on
which the method was chosen, and the figures are of its test split.
"""

import argparse
import json

import numpy as np
import pandas as pd
import SimpleITK

from benchmarks.data import DATA
from tests.support.simulated_masks import Drawer
from trocar import masks
from trocar.crowd.shapes import staple
from trocar.dataset import Mask

OBJECTS = 120


def true_masks(split, rng, count=OBJECTS, data=DATA):
    coco = json.loads((data / "endoscapes/coco.json").read_text())
    images = {image["id"] for image in coco["images"] if image["split"] == split}
    found = [a["segmentation"] for a in coco["annotations"] if a["image_id"] in images]
    return [Mask(*each["size"][::-1], each["counts"]) for each in rng.choice(found, count, False)]


def majority(drawn):
    return masks.encode(np.mean([masks.decode(mask) for mask in drawn.values()], axis=0) > 0.5)


def simpleitk(drawn):
    """On the box around the masks, where it does better than on the whole frame."""
    bitmaps, window = masks.crop([*drawn.values()], margin_px=5)
    merged = SimpleITK.STAPLE([SimpleITK.GetImageFromArray(np.uint8(b)) for b in bitmaps], 1)
    return masks.paste(
        SimpleITK.GetArrayFromImage(merged) > 0.5, window, next(iter(drawn.values())).size
    )


def simulate(truths, crowd, each, rng):
    objects = []
    for truth in truths:
        drawn = {str(at): crowd[at].draw(truth, rng) for at in rng.choice(len(crowd), each, False)}
        objects.append({worker: mask for worker, mask in drawn.items() if mask})
    return objects


def mean_ious(truths, objects):
    reliability = staple.fit(objects)
    methods = {
        "Trocar": lambda drawn: staple.fuse(drawn, reliability),
        "majority": majority,
        "SimpleITK": simpleitk,
    }
    return {
        name: np.mean(
            [masks.ious([merge(d)], [t])[0, 0] for t, d in zip(truths, objects, strict=True) if d]
        )
        for name, merge in methods.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true")
    rng = np.random.default_rng(0)
    truths = true_masks("train" if parser.parse_args().tune else "test", rng)
    crowds = {"mixed": [Drawer.random(rng) for _ in range(20)], "all alike": [Drawer(4)] * 20}
    rows = {
        (name, each): mean_ious(truths, simulate(truths, crowd, each, rng))
        for name, crowd in crowds.items()
        for each in (3, 5, 9)
    }
    print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    main()
