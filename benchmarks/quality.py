"""CIDEr-D of a recipe over three seeds, beside the baselines.

    python benchmarks/quality.py RUNS_FOLDER [RECIPE [DATASET...]]

Data sets are named from TROCAR_DATA. Finished runs in the folder are scored and not trained again.
"""

import os
import statistics
import sys
from pathlib import Path

import trocar
from trocar.formats.run import RunFolder

DATASETS = ("cholect50/captions.json", "cholect50/captions-unseen.json", "ucm/captions.json")


def measure(dataset, run, recipe, seed):
    trocar.train(Path(os.environ["TROCAR_DATA"], dataset), run, recipe=recipe, seed=seed)
    history, test = RunFolder(run).read_history(), trocar.evaluate(run, metrics=["cider"])
    best = {}
    for epoch in history:
        best[f"val, {epoch.stage}"] = max(best.get(f"val, {epoch.stage}", 0), epoch.val_cider_d)
    baselines = {name: scores["cider_d"] for name, scores in test.baselines.items()}
    seconds = sum(epoch.seconds for epoch in history)
    return best | {"test": test.scores["cider_d"], **baselines, "seconds of training": seconds}


if __name__ == "__main__":
    folder, recipe, *datasets = sys.argv[1:] if len(sys.argv) > 2 else [sys.argv[1], "fast"]
    for dataset in datasets or DATASETS:
        name = f"{Path(recipe).stem}-{dataset.removesuffix('.json').replace('/', '-')}"
        runs = [measure(dataset, Path(folder, f"{name}-{seed}"), recipe, seed) for seed in range(3)]
        print(dataset)
        for key in runs[0]:
            values = [run[key] for run in runs]
            print(
                f"  {key}: {statistics.mean(values):.2f} ({min(values):.2f} to {max(values):.2f})"
            )
