"""A large study in the first release's format, which that release and this one can both open.

Its frames are rendered, and its workers are simulated.
"""

import hashlib
import io
import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pandas as pd
from PIL import Image

from tests.support.studies import edit_protocol, mark_of
from trocar.formats.documents import read_toml
from trocar.protocol import Protocol

RELEASE = "b7206df"
ANSWERS, PER_ASSIGNMENT, FRAMES_A_WORKER, FRAMES_A_PROCEDURE = 9, 29, 8, 200

AS_A_CROWD = f"""
CREATE TEMP TABLE placed AS SELECT id, frame_id, worker_id, n % {PER_ASSIGNMENT} AS position,
    worker_id * 100 + n / {PER_ASSIGNMENT} AS assignment
    FROM (SELECT *, row_number() OVER (PARTITION BY worker_id) - 1 AS n FROM annotations);
INSERT INTO assignments SELECT DISTINCT assignment, worker_id, 'marks', 100, 'passed',
    '2026-01-01 10:00:00.000000', '2026-01-01 11:00:00.000000', '2026-01-01 10:06:00.000000'
    FROM placed;
INSERT INTO slots SELECT id, assignment, position, frame_id, 0, 1, NULL FROM placed;
INSERT INTO ledger SELECT id, worker_id, id, 'assignment', 100, 'USD', finished_at FROM assignments;
UPDATE annotations SET slot_id = id, saved_at = strftime('%Y-%m-%d %H:%M:%f000', '2026-01-01 10:00',
    (SELECT 11 * position + 5 + id % 7 FROM slots WHERE id = annotations.id) || ' seconds');
UPDATE people SET platform = NULL, standing = 'qualified' WHERE role = 'worker';
"""


def jpeg_of(number):
    """One picture, made another file by what follows its end."""
    return _PICTURE + str(number).encode()


def _picture():
    Image.radial_gradient("L").resize((640, 480)).convert("RGB").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


_PICTURE = _picture()


def add_frames(folder, count):
    """To a study that the release has just made. Gives the names of their files."""
    edit_protocol(folder, required="false")
    (folder / "frames").mkdir(exist_ok=True)
    digests = [hashlib.sha256(jpeg_of(at)).hexdigest()[:24] for at in range(count)]
    with closing(sqlite3.connect(folder / "study.db")) as database, database:
        for at, digest in enumerate(digests, start=1):
            (folder / "frames" / f"{digest}.jpg").write_bytes(jpeg_of(at - 1))
            procedure = 1 + at // FRAMES_A_PROCEDURE
            database.execute(
                "INSERT OR IGNORE INTO procedures VALUES (?, ?, NULL)",
                (procedure, f"op{procedure}"),
            )
            database.execute(
                "INSERT INTO frames (id, digest, width, height, procedure_id, has_clip, "
                "clip_before_s, clip_after_s, edition, clearance, reference_shown) "
                "VALUES (?, ?, 640, 480, ?, 0, 0, 0, 0, 'cleared', 0)",
                (at, digest, procedure),
            )
            for task, wanted in (("marks", ANSWERS), ("instructions", 0)):
                turn = int(digest[:7], 16)
                database.execute(
                    "INSERT INTO quotas VALUES (?, ?, ?, 0, 0, ?)", (at, task, wanted, turn)
                )
    return [f"{digest}.jpg" for digest in digests]


def write_answers(path, folder, names):
    """A frame shows one instrument or none. One answer in ten names another."""
    protocol, rng, rows = read_toml(folder / "study.toml", Protocol), random.Random(0), []
    marks = [None, *(mark_of(protocol, each.id) for each in protocol.taught)]
    marks = [m and replace(m, points=_fanned(m.points)) for m in marks]
    for name in names:
        shown = rng.choice(marks)
        for worker in rng.sample(range(max(len(names) // FRAMES_A_WORKER, ANSWERS)), ANSWERS):
            if (mark := shown if rng.random() < 0.9 else rng.choice(marks)) is None:
                rows.append((name, f"w{worker}", "none", "", "", ""))
                continue
            for keypoint, place in mark.points.items():
                x, y = (round(at + rng.gauss(0, 3), 2) for at in place)
                rows.append((name, f"w{worker}", mark.instrument, keypoint, x, y))
    columns = ["item", "worker", "instrument", "keypoint", "x", "y"]
    pd.DataFrame(rows, columns=columns).to_csv(path, index=False)


def as_a_crowd(folder):
    """Imported answers become those of workers who did assignments, and earned their pay."""
    with closing(sqlite3.connect(folder / "study.db")) as database, database:
        database.executescript(AS_A_CROWD)


def _fanned(points):
    return {name: (x, y + 20 * (at % 2)) for at, (name, (x, y)) in enumerate(points.items())}
