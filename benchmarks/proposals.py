"""The clicks and drags that a simulated worker needs for a frame, with a proposal and without.

The worker is faultless, and stops at what would pass. The frames are m2cai16's test operations.
"""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.detecting import RUNS, trained
from trocar.crowd.grading import Mistake
from trocar.crowd.shapes.grading import grade
from trocar.formats.run import RunFolder
from trocar.models.detect.detector import Detector
from trocar.models.detect.metrics import sure
from trocar.protocol import Protocol

DRAW, REMOVE, SAVE = 2, 1, 1
"""Drawing a box is choosing its class, and a drag."""
ACTIONS = {
    Mistake.MISSED_INSTRUMENT: DRAW,
    Mistake.EXTRA_INSTRUMENT: REMOVE,
    Mistake.WRONG_INSTRUMENT: REMOVE + DRAW,
    Mistake.SHAPE_OFF: REMOVE + DRAW,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=RUNS)
    detector = Detector.load(run := trained("m2cai16", parser.parse_args().runs))
    protocol = Protocol(
        format=1, title="Boxes", consent={"text": "Simulated"}, instruments=detector.finding.classes
    )
    rows = []
    for example, found in detector.results(RunFolder(run).read_data().split("test")):
        grades = grade(
            tuple(each.mark for each in sure(found)), example.marks, protocol, example.size
        )
        corrections = sum(ACTIONS[mistake] for each in grades for mistake in each.mistakes)
        rows.append((SAVE + DRAW * len(example.marks), SAVE + corrections, not corrections))
    print(pd.DataFrame(rows, columns=["without", "with", "right as proposed"]).mean().round(2))


if __name__ == "__main__":
    main()
