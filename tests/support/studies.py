"""Small studies made of plain coloured frames, and people who use them over HTTP."""

import math
import os
import re
import shutil
import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path

from fastapi.testclient import TestClient
from PIL import Image

from trocar.dataset import Mark, Record
from trocar.study.db.storage import URL_VARIABLE
from trocar.study.enums import Role, Use
from trocar.study.media.frames import count_frames, list_frames
from trocar.study.media.storing import add_imported
from trocar.study.opening import create_study, open_study
from trocar.study.people import links, roster
from trocar.study.review.references import save_reference
from trocar.study.work.gold_pool import MOST_TO_OPEN
from trocar.web.app import create_app
from trocar.web.staff.clearing import SCREENFUL


def edit_protocol(folder, **settings):
    """Set keys of study.toml, each to a TOML literal."""
    path = folder / "study.toml"
    text = path.read_text()
    for key, value in settings.items():
        text, found = re.subn(rf"(?m)^{key} = .*$", f"{key} = {value}", text, count=1)
        assert found, key
    path.write_text(text)


def mark_of(protocol, instrument, dx=0):
    """A mark whose coordinates end in .37, which is easy to look for in a reply."""
    keypoints = protocol.instrument(instrument).keypoints
    return Mark(instrument, {k.id: (100.37 + dx + 50 * n, 200.37) for n, k in enumerate(keypoints)})


def marks_of(frame):
    """Its reference."""
    return frame.in_force.get("marks")


def add_frame(study, marks=None, use=None):
    number = count_frames(study)
    path = study.folder.parent / f"patient-name-{number}.jpg"
    Image.new("RGB", (640, 480), (number % 16 * 16, number // 16 * 16, 90)).save(path)
    frame = add_imported(study, Record(path, procedure=f"operation-{number % 3}"))
    if marks is not None:
        save_reference(study, links.expert_called(study, "staff"), frame.id, {"marks": marks}, use)
    return frame


def make_study(folder, frames=6, gold=None, **settings):
    """An open study: three workers a frame, four frames an assignment, no clearing, unless set."""
    usual = {"workers_per_frame": 3, "frames_per_assignment": 4, "required": "false"}
    if gold is None:
        gold = min(max(2, math.ceil(frames / 3)), MOST_TO_OPEN)
    if os.environ.get(URL_VARIABLE):
        return _build(folder, frames, gold, usual | settings)
    shutil.copytree(_original(frames, gold, *(usual | settings).items()).name + "/study", folder)
    return open_study(folder)


@cache
def _original(frames, gold, *settings):
    """Copying is far quicker than building. The folder goes when the tests end."""
    scratch = tempfile.TemporaryDirectory()
    with _build(Path(scratch.name, "study"), frames, gold, dict(settings)):
        return scratch


def _build(folder, frames, gold, settings):
    with create_study(folder, "cataract", seed=1):
        edit_protocol(folder, **settings)
    study = open_study(folder)
    for instrument in study.protocol.taught:
        add_frame(study, (mark_of(study.protocol, instrument.id, dx=0.1),), Use.TRAINING)
        add_frame(study, (mark_of(study.protocol, instrument.id),), Use.QUALIFICATION)
    add_frame(study, (), Use.QUALIFICATION)
    for _ in range(gold):
        add_frame(study, (mark_of(study.protocol, "phaco"),), Use.GOLD)
    for _ in range(frames):
        add_frame(study)
    return study


def client_for(study, role=None, name=None):
    client = TestClient(create_app(study, limits=None))
    if role:
        client.get(f"/join/{links.personal_token(study, role, name)}")
    return client


class Worker:
    """Knows every reference, and recognises a frame by its bytes."""

    def __init__(self, study, qualified=True, name=None):
        name = name or f"simulated {roster.find_workers(study, '', None, 0, 0)[1] + 1}"
        self.study, self.client = study, client_for(study, Role.WORKER, name)
        self._frames = {f.image.read_bytes(): f for f in list_frames(study)}
        self.client.post("/api/consent", json={"version": study.protocol.consent.version})
        self.client.post("/api/training")
        if qualified:
            assert self.sit()["passed"]

    @property
    def id(self):
        return links.signed_for(self.study, *self.client.cookies.values())

    def reconnect(self, study):
        """Go on with a server that has been started again."""
        cookies, self.client = self.client.cookies, client_for(study)
        self.client.cookies = cookies

    def progress(self):
        return self.client.get("/api/progress").json()

    def claim(self):
        return self.client.post("/api/assignments").raise_for_status().json()

    def frame(self, shown):
        return self._frames[self.client.get(shown["url"]).content]

    def answer(self, shown, marks):
        return self.client.put(shown["url"], json={"marks": [asdict(mark) for mark in marks]})

    def fill(self, frames, answer=lambda frame: marks_of(frame) or ()):
        for shown in frames:
            self.answer(shown, answer(self.frame(shown))).raise_for_status()

    def answer_all(self, answers):
        """Do a whole assignment with `answers(frame)`, by question. None if there is no work."""
        if (assignment := self.claim()) is None:
            return None
        for shown in assignment["frames"]:
            given = answers(self.frame(shown))
            body = {question: given[question] for question in shown["questions"]}
            self.client.put(shown["url"], json=body).raise_for_status()
        return assignment | self.finish(assignment).raise_for_status().json()

    def finish(self, assignment):
        return self.client.post(f"{assignment['url']}/finish")

    def sit(self, answer=lambda frame: marks_of(frame) or ()):
        """Do a whole assignment, and give its outcome. None if there is no work."""
        if (assignment := self.claim()) is None:
            return None
        self.fill(assignment["frames"], answer)
        return self.finish(assignment).raise_for_status().json()


def clear(study, frames, cleared=True):
    """As a student who has seen these frames as they were when they were read."""
    rulings = [{"frame": f.id, "edition": f.edition, "cleared": cleared} for f in frames]
    student = client_for(study, Role.STUDENT, "student")
    for screenful in range(0, len(rulings), SCREENFUL):
        body = {"rulings": rulings[screenful : screenful + SCREENFUL]}
        student.post("/api/clearing", json=body).raise_for_status()
