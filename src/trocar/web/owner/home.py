"""The page that leads the owner through a study, and the choice that it starts with."""

from pathlib import Path
from typing import Literal

from fastapi import Request, Response

from trocar.presets import PRESETS, preset_files
from trocar.study import jobs
from trocar.study.folder import PROTOCOL_FILE
from trocar.study.monitoring import alerts
from trocar.study.notes import Note, read_note, write_note
from trocar.study.protocol import editing
from trocar.web.access import TheStudy
from trocar.web.bodies import Body
from trocar.web.owner.forms import Next, TheFiles, job, owner_router
from trocar.web.owner.steps import steps_of
from trocar.web.staff.menu import render_staff
from trocar.workflows.jobs import WORKFLOWS

router = owner_router()
HOME = Next(url="/owner/home")


class Noted(Body):
    note: Literal[Note.PAUSED, Note.PROTOCOL_READ, Note.PRIVACY_CHECKED, Note.PHASES_SKIPPED]
    value: bool = True


class Preset(Body):
    preset: str


class Labels(Body):
    file: str


@router.get("/owner/home")
def home(request: Request, study: TheStudy) -> Response:
    steps = steps_of(study)
    return render_staff(
        request,
        "owner/home.html",
        steps=steps,
        next_step=next(step for step in steps if not step.is_done),
        is_paused=read_note(study, Note.PAUSED),
        running=[each for each in jobs.list_jobs(study) if not each.is_over],
        workflows=WORKFLOWS,
        warnings=[*filter(None, [alerts.privacy_alert(study)]), *alerts.gold_alerts(study)],
    )


@router.post("/api/owner/notes")
def note(study: TheStudy, noted: Noted) -> Next:
    write_note(study, noted.note, noted.value)
    return HOME


@router.get("/owner/design")
def design(request: Request, study: TheStudy, files: TheFiles) -> Response:
    return render_staff(
        request,
        "owner/design.html",
        presets=PRESETS,
        files=files.listed(),
        is_chosen=steps_of(study)[0].is_done,
    )


@router.post("/api/owner/design/preset")
def choose_preset(study: TheStudy, chosen: Preset) -> Next:
    pictures = preset_files(chosen.preset)
    editing.replace(study, pictures.pop(Path(PROTOCOL_FILE)).decode(), pictures)
    write_note(study, Note.DESIGN_CHOSEN)
    write_note(study, Note.PROTOCOL_READ, False)
    return HOME


@router.post("/api/owner/design/labels")
def choose_labels(request: Request, files: TheFiles, chosen: Labels) -> Next:
    return job(
        request, "classes", file=str(files.path_of(chosen.file)), allowed=[*map(str, files.given)]
    )
