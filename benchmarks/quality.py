"""CIDEr-D of the fast recipe on sentences alone, over three seeds and beside the baselines.

python -m benchmarks.quality [seen] [unseen] [ucm] [fp32] [cold]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.seeds import (
    DATA,
    FAST,
    SEEDS,
    SEEN,
    UCM,
    UNSEEN,
    ciders,
    records_of,
    run_parts,
    summary,
    trained,
)


def measure(name, dataset, recipe=FAST):
    tests, bests, seconds = {}, {}, []
    for seed in SEEDS:
        run = trained(name, records_of(dataset), recipe, seed)
        data, history = run.folder.read_data(), run.folder.read_history()
        for system, answers in run.predict(data, data.split("test")).items():
            tests.setdefault(system, []).append(ciders(data.split("test"), answers))
        for stage in dict.fromkeys(epoch.stage for epoch in history):
            best = max(epoch.validation for epoch in history if epoch.stage == stage)
            bests.setdefault(stage, []).append(best)
        seconds.append(sum(epoch.seconds for epoch in history))
    for system, table in tests.items():
        print(f"  test, {system}: {summary(table)}")
    for stage, values in bests.items():
        print(f"  validation, best {stage} epoch: {np.mean(values):.2f}")
    print(f"  training: {np.mean(seconds):.0f} s")


def seen():
    measure("seen", SEEN)


def unseen():
    measure("unseen", UNSEEN)


def ucm():
    measure("ucm", UCM)


def fp32():
    """What bf16 costs, on a processor that has it: compare with `seen`."""
    measure("seen-fp32", SEEN, FAST.changed({"precision": "fp32"}))


def cold():
    """The whole command, from an empty cache of features. The backbone is downloaded already."""
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("trocar"), "train", DATA / SEEN]
        began, environment = time.perf_counter(), os.environ | {"TROCAR_CACHE": folder}
        subprocess.run([*command, "-o", Path(folder, "run")], env=environment, check=True)
        print(f"  trocar train: {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    run_parts(seen, unseen, ucm, fp32, cold)
