"""CholecT50 with each operation held out in turn. The next one validates, and three train.

The sentences come from a template. "instruments" tells the pretrained writer the true ones.
That writer is cut down to one epoch at half its size of image, to take minutes and not hours.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.seeds import FAST, UNSEEN, answers_of, ciders, records_of, trained
from trocar.models.instruct.recipe import load_recipe

PRETRAINED = load_recipe(
    {"base": "pretrained", "features": {"image_px": 256}, "cross_entropy": {"epochs": 1}}
)
RECIPES = {
    "sentences": FAST.changed({"auxiliary": {"weight": 0}}),
    "heads": FAST,
    "pretrained": PRETRAINED,
    "instruments": PRETRAINED.changed({"prompt": {"instruments": True}}),
}


def main():
    records = records_of(UNSEEN, labelled=True)
    operations = sorted({record.procedure for record in records})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=["sentences", "heads"])
    parser.add_argument("--operations", nargs="*", default=operations)
    parser.add_argument("--seeds", type=int, default=3)
    options, rows = parser.parse_args(), []
    for held in options.operations:
        splits = {held: "test", operations[(operations.index(held) + 1) % len(operations)]: "val"}
        divided = [replace(r, split=splits.get(r.procedure, "train")) for r in records]
        for name in options.recipes:
            for seed in range(options.seeds):
                run = trained(f"without-{held}-{name}", divided, RECIPES[name], seed)
                rows.append((held, name, np.mean(ciders(*answers_of(run, "test")))))
                print(*rows[-1], f"seed {seed}", flush=True)
    table = pd.DataFrame(rows, columns=["held out", "recipe", "cider_d"])
    print(table.pivot_table("cider_d", "held out", "recipe", margins=True).round(2))


if __name__ == "__main__":
    main()
