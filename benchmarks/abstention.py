"""Whether a model trained on CholecT50 knows when it is wrong, and when it is out of its depth.

python -m benchmarks.abstention [strangers] [confidence]
"""

import numpy as np
from scipy.stats import binomtest

from benchmarks.seeds import (
    DATA,
    FAST,
    SEEDS,
    UCM,
    answers_of,
    records_of,
    run_parts,
    summary,
    with_heads,
)
from trocar.dataset import Record
from trocar.formats.images import images_under
from trocar.instruct.cleaning import clean
from trocar.instruct.judging import is_right
from trocar.workflows.instructing import write_instructions
from trocar.workflows.sampling import CANDIDATES

BINS = 5


def strangers():
    """The test of novelty reads the frozen backbone's features, so it is the same for any seed."""
    run = with_heads(SEEDS[0])
    eyes = [Record(path, sentences=("eye",)) for path in images_under(DATA / "cataract")]
    sets = {
        "validation operation": run.folder.read_data().split("val"),
        "unseen operations": run.folder.read_data().split("test"),
        "cataract images": clean(eyes, FAST).examples,
        "UCM": clean(records_of(UCM), FAST).examples,
    }
    for name, examples in sets.items():
        run.cache.fill(examples)
        _print_share(name, [not run.calibration.is_familiar(run.cache.mean(e)) for e in examples])
    for video in sorted((DATA / "video").glob("*.mp4")):
        moments = write_instructions(run.folder.path, [video])
        _print_share(video.name, [moment.abstained for moment in moments])


def confidence():
    """On the unseen operations. The calibration error is the mean gap between how sure and how
    often right, in bins of equally many frames."""
    rights, raws, scaleds = [], [], []
    for run in map(with_heads, SEEDS):
        examples, answers = answers_of(run, "test")
        rights.append(list(map(is_right, examples, answers)))
        raws.append([np.exp(answer.log_probability) for answer in answers])
        scaleds.append([run.calibration.confidence(answer.log_probability) for answer in answers])
    print(f"  right, word for word: {summary(rights, '.1%')}")
    for name, table in {"the model's probability": raws, "calibrated": scaleds}.items():
        errors = ", ".join(f"{error:.3f}" for error in map(_calibration_error, table, rights))
        print(f"  {name}: mean {np.mean(table):.1%}, calibration error by seed {errors}")
        print(f"    Brier score {summary(np.square(np.subtract(table, rights)), '.3f')}")
    ordered = np.take_along_axis(np.array(rights), np.argsort(scaleds), axis=1)
    count = ordered.shape[1] // CANDIDATES
    print(f"  right, the least sure 1 in {CANDIDATES}: {summary(ordered[:, :count], '.1%')}")
    print(f"  right, the surest 1 in {CANDIDATES}: {summary(ordered[:, -count:], '.1%')}")


def _calibration_error(confidences, right):
    gaps = np.subtract(confidences, right)[np.argsort(confidences)]
    return sum(abs(part.sum()) for part in np.array_split(gaps, BINS)) / len(gaps)


def _print_share(name, abstained):
    test = binomtest(sum(abstained), len(abstained))
    low, high = test.proportion_ci()
    print(f"  {name}: {test.k} of {test.n}, {test.statistic:.1%} ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    run_parts(strangers, confidence)
