"""Whether import, consensus and export of masks grow no faster than the frames.

Three simulated workers draw one ellipse on each rendered frame of 160x120.
"""

import random
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.large_study import ROOT, cost
from trocar import masks

SIZE, WORKERS = (160, 120), 3
PROTOCOL = """
format = 1
title = "Rendered ellipses"
consent.text = "None is needed."
clearing.required = false
rules.workers_per_frame = 3
structures = [{ id = "organ", name = "Organ" }]
"""


def write_table(folder, frames):
    rng, rows = random.Random(0), []
    for number in range(frames):
        picture = np.zeros((*SIZE[::-1], 3), np.uint8)
        cv2.putText(picture, str(number), (5, 60), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255))
        Image.fromarray(picture).save(folder / f"{number}.png", compress_level=1)
        shape = rng.randrange(50, 110), rng.randrange(40, 80), 30, 20
        for worker in rng.sample(range(50), WORKERS):
            x, y, *axes = (each + rng.randint(-2, 2) for each in shape)
            drawn = cv2.ellipse(np.zeros(SIZE[::-1], np.uint8), (x, y), axes, 0, 0, 360, 1, -1)
            mask = masks.encode(drawn.astype(bool))
            rows.append((f"{number}.png", number // 200, f"w{worker}", "organ", *SIZE, mask.counts))
    columns = ["item", "procedure", "worker", "instrument", "mask_width", "mask_height", "rle"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "masks.csv", index=False)


def measure(frames):
    with tempfile.TemporaryDirectory() as scratch:
        (images := Path(scratch, "images")).mkdir()
        (study := Path(scratch, "study")).mkdir()
        (study / "study.toml").write_text(PROTOCOL)
        write_table(images, frames)
        return {
            "import": cost(ROOT, "import", study, images / "masks.csv"),
            "consensus, as a table": cost(
                ROOT, "export", study, "--format", "csv", "-o", f"{study}-csv"
            ),
            "consensus and COCO export": cost(ROOT, "export", study, "-o", f"{study}-coco"),
        }


if __name__ == "__main__":
    small, large = measure(2_000), measure(20_000)
    for work in small:
        (few_s, few_mb), (many_s, many_mb) = small[work], large[work]
        print(
            f"{work}: {few_s:.1f} s and {few_mb:.0f} MB, then {many_s:.1f} s and {many_mb:.0f} MB "
            f"({many_s / few_s:.1f}x, {many_mb / few_mb:.1f}x)"
        )
