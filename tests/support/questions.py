"""Small studies that ask choices, scales and comparisons, and have no instrument."""

from PIL import Image

from tests.support.protocols import set_settings
from tests.support.studies import Worker, client_for
from trocar.dataset import Record
from trocar.study.enums import Role, Use
from trocar.study.media.frames import count_frames
from trocar.study.media.storing import add_imported
from trocar.study.opening import create_study, open_study

YES_NO = {"kind": "choice", "options": ["yes", "no"], "task": "view"}
SMOKE = YES_NO | {"id": "smoke", "prompt": "Is there smoke?"}
BLUR = {
    "id": "blur",
    "kind": "scale",
    "task": "view",
    "prompt": "How blurred is it?",
    "steps": ["Sharp", "Soft", "Hazy", "Foggy", "Blank"],
}
BRIGHTER = {"id": "brighter", "kind": "compare", "task": "view", "prompt": "Which is brighter?"}
THICK = YES_NO | {"id": "thick", "prompt": "Is it thick?", "asked_if": {"smoke": "yes"}}
BLINDING = YES_NO | {"id": "blinding", "prompt": "Is all hidden?", "asked_if": {"thick": "yes"}}
CHAIN = [
    {"smoke": "no"},
    {"smoke": "yes", "thick": "no"},
    {"smoke": "yes", "thick": "yes", "blinding": "no"},
    {"smoke": "yes", "thick": "yes", "blinding": "yes"},
]


def asking(folder, questions, frames=0, task=None, **settings):
    """An open study with no clearing, whose questions are in the task "view"."""
    with create_study(folder, "blank", seed=1):
        usual = {"id": "view", "workers_per_item": 3, "items_per_assignment": 10}
        own = {"questions": questions, "tasks": [usual | (task or {})], "clearing.required": False}
        set_settings(folder, own | settings)
    study = open_study(folder)
    for _ in range(frames):
        add_grey(study)
    return study


def add_grey(study):
    """Each frame is brighter than the one before, and is of one of five operations."""
    number = count_frames(study)
    path = study.folder.parent / f"patient-name-{number}.jpg"
    Image.new("RGB", (160, 120), (20 + 4 * number,) * 3).save(path)
    return add_imported(study, Record(path, procedure=f"operation-{number % 5}"))


def set_aside(study, *references, uses=(Use.TRAINING, Use.QUALIFICATION, Use.GOLD), add=add_grey):
    """A new item for each reference and each use."""
    expert = client_for(study, Role.EXPERT, "expert")
    for use in uses:
        for answers in references:
            url = f"/api/references/{add(study).id}"
            expert.put(url, json=answers | {"use": use}).raise_for_status()


def knowing(on_work):
    """Answers as the references have them, and else by `on_work(frame)`."""
    return lambda frame: (
        dict.fromkeys(on_work(frame)) | frame.in_force if frame.use else on_work(frame)
    )


def qualified(study, answers):
    worker = Worker(study, qualified=False)
    assert worker.answer_all(answers)["passed"]
    return worker


class Panelist:
    def __init__(self, study, name, task="view"):
        self.client, self.task = client_for(study, Role.PANELIST, name), task

    def rate_all(self, answers):
        """With `answers(item_id)`. Gives the ids, in the order that they came."""
        rated = []
        while (page := self.client.get(f"/panel/{self.task}").url.path) != "/panel":
            rated.append(int(page.rpartition("/")[2]))
            self.client.put(f"/api{page}", json=answers(rated[-1])).raise_for_status()
        return rated
