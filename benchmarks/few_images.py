"""The recipes `fast` and `pretrained` on 200 seeded training images of UCM-Captions.

Half of the validation images choose the epoch. `--split val` leaves the test images unseen.
"""

import argparse
import random
import time

import numpy as np

from benchmarks.seeds import FAST, UCM, ciders, records_of, trained
from trocar.models.instruct.recipe import load_recipe

COUNT = 200
PRETRAINED = load_recipe("pretrained")
RECIPES = {
    "fast": FAST,
    "pretrained": PRETRAINED,
    "no-retrieval": PRETRAINED.changed({"retrieval": False, "prompt": {"nearest": 0}}),
    "no-connector": PRETRAINED.changed({"adapter": {"connector": False}}),
}


def few_records():
    train, val, test = (
        [r for r in records_of(UCM) if r.split == s] for s in ("train", "val", "test")
    )
    return [*random.Random(0).sample(train, COUNT), *val[::2], *test]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=["fast", "pretrained"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    for name in options.recipes:
        for seed in range(options.seeds):
            began_s = time.process_time()
            run = trained(f"few-{name}", few_records(), RECIPES[name], seed)
            took_s, data = time.process_time() - began_s, run.folder.read_data()
            curve = [round(epoch.validation, 2) for epoch in run.folder.read_history()]
            print(f"{name}, seed {seed}: {took_s:.0f} CPU s, validation {curve[-8:]}")
            examples = data.split(options.split)
            for system, answers in run.predict(data, examples).items():
                print(f"  {options.split}, {system}: {np.mean(ciders(examples, answers)):.2f}")


if __name__ == "__main__":
    main()
