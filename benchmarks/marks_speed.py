"""Seconds to merge a simulated study's marks and to make its error table, with no references."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from trocar.crowd.marks import merge_marks
from trocar.crowd.pixel_error import error_table
from trocar.dataset import Annotation, Mark, Record, category
from trocar.formats.documents import read_toml
from trocar.presets import preset_folder
from trocar.protocol import Protocol

PROTOCOL = read_toml(preset_folder("cataract") / "study.toml", Protocol)


def simulate_frame(rng, workers=9):
    """A record and its true category. One frame in three has two instruments."""

    def anything():
        instrument = PROTOCOL.taught[rng.integers(len(PROTOCOL.taught))]
        return Mark(
            instrument.id, {k.id: tuple(rng.uniform(0, 480, 2)) for k in instrument.keypoints}
        )

    def answer(mark):
        if rng.random() < 0.1:
            return anything()
        clicks = rng.normal(list(mark.points.values()), 5).tolist()
        return Mark(mark.instrument, dict(zip(mark.points, map(tuple, clicks), strict=True)))

    truth = [anything() for _ in range(rng.choice([1, 1, 2]))]
    chosen = rng.choice(100, workers, replace=False)
    annotations = tuple(Annotation(f"w{n}", tuple(map(answer, truth))) for n in chosen)
    return Record(Path(), (640, 480), annotations=annotations), category(truth)


def main(seed=0):
    rng = np.random.default_rng(seed)
    for frames in (1_000, 10_000):
        records, labels = zip(*(simulate_frame(rng) for _ in range(frames)), strict=True)
        categories = pd.DataFrame({"label": labels, "confidence": 1.0, "tie": False})
        start = time.process_time()
        merge_marks(records, categories, PROTOCOL)
        merged = time.process_time()
        rows = len(error_table(records, PROTOCOL))
        print(
            f"{frames} frames: merge_marks {merged - start:.1f} s, "
            f"error_table {time.process_time() - merged:.1f} s of processor time ({rows} rows)"
        )


if __name__ == "__main__":
    main()
