"""The study that `machine` starts from, and the answers that its workers give.

Its frames show their own index, and each worker's clicks and words are theirs alone.
"""

import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path

import trocar
from tests.support.archives import make_archive, take
from tests.support.protocols import set_settings
from tests.support.studies import clear, client_for
from trocar.dataset import Mark
from trocar.study.enums import Role
from trocar.study.media import frames

NEEDLE = {
    "id": "needle",
    "name": "Needle",
    "description": "A thin needle to advance and hold",
    "keypoints": [{"id": "tip", "tip": True, "description": "Its end"}],
}
SETTINGS = {
    "instruments": [NEEDLE],
    "context.enabled": True,
    "instructions.written_by": "workers",
    "qualification.empty_frames": 0,
    "rules.workers_per_frame": 2,
    "rules.frames_per_assignment": 3,
    "rules.tolerance_px": 100,
    "pay.budget_cents": 900,
    "pay.qualification_cents": 20,
    "pay.fee_percent": 10,
}
ASIDE = {
    2: "training",
    4: "qualification",
    6: "gold",
    8: "gold",
    10: "gold",
    12: "gold",
    14: "gold",
}
WORK = 30, 35, 50, 55, 70, 90
MASK = [0, 0.6, 1, 1]
MOST_WORKERS = 12
TRUTH = (Mark("needle", {"tip": (33.5, 33.5)}),)


def clicks_of(number, right):
    """On a parabola, so that no mean of two workers' clicks is a third's."""
    return (Mark("needle", {"tip": (30 + number + 100 * (not right), 30 + number**2 / 10)}),)


def word_of(number):
    return "zz" + "bcdfghjklmnpqrst"[number] * 3


@cache
def original():
    scratch = tempfile.TemporaryDirectory()
    with make_archive(Path(scratch.name)) as study:
        set_settings(study.folder, SETTINGS)
        trocar.apply_protocol(study.folder)
        expert = client_for(study, Role.EXPERT, "expert")
        ids = take(expert, *ASIDE, *WORK)
        clear(study, frames.list_frames(study))
        for frame_id, use in zip(ids, ASIDE.values(), strict=False):
            answer = {"marks": [asdict(*TRUTH)], "use": use}
            expert.put(f"/api/references/{frame_id}", json=answer).raise_for_status()
    return scratch
