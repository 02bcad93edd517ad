"""Small studies, built in code."""

import random
from pathlib import Path

from trocar.dataset import Annotation, Mark, Record


def mark(protocol, instrument, dx=0.0, dy=0.0):
    """The instrument with its key points in a row from (100, 100), moved by (dx, dy)."""
    keypoints = protocol.instrument(instrument).keypoints
    return Mark(
        instrument, {k.id: (100 + 60 * at + dx, 100 + dy) for at, k in enumerate(keypoints)}
    )


def marks(protocol, label, dy=0.0):
    return tuple(mark(protocol, name, dy=dy) for name in label.split("+") if name != "none")


def frame(protocol, name, answers, reference=None, procedure=None):
    """`answers` is like "phaco phaco:4 none": each worker's category, and their offset in y."""
    annotations = []
    for worker, given in enumerate(answers.split()):
        label, _, dy = given.partition(":")
        annotations.append(Annotation(f"worker-{worker}", marks(protocol, label, float(dy or 0))))
    return Record(
        Path(f"{name}.jpg"),
        (640, 480),
        procedure,
        annotations=tuple(annotations),
        reference=reference and marks(protocol, reference),
    )


def noisy_crowd(protocol, frames, workers=9, skill=0.8, procedures=2, referenced=0.5, seed=0):
    """Frames depend on their number alone, so two seeds give two crowds on the same frames."""
    rng = random.Random(seed)
    labels = [*(instrument.id for instrument in protocol.taught), "none", "cystotome+phaco"]
    records = []
    for at in range(frames):
        truth = labels[at % len(labels)]
        answers = " ".join(
            f"{truth if rng.random() < skill else rng.choice(labels)}:{rng.gauss(0, 5)}"
            for _ in range(workers)
        )
        reference = truth if at < referenced * frames else None
        records.append(frame(protocol, at, answers, reference, f"case {at % procedures}"))
    return records


def with_rules(protocol, **sections):
    """The protocol with some settings changed, as in `adaptive={"enabled": True}`."""
    changed = {name: getattr(protocol, name).model_copy(update=s) for name, s in sections.items()}
    return protocol.model_copy(update=changed)
