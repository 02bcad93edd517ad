"""Turning clicks into a mask. Whoever may see a frame can post them to its URL + `/mask`."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from trocar.dataset import Box, Mask, Point
from trocar.errors import InputError
from trocar.formats.images import stored_size
from trocar.questions.marks.checks import check_mask
from trocar.study.media import views
from trocar.study.media.views import Part
from trocar.study.panel import rating
from trocar.study.work import assignments, practice
from trocar.web.access import Number, PanelistId, StaffId, TheStudy, WorkerId
from trocar.web.bodies import Body
from trocar.workflows.assistant import Reply, ask

router = APIRouter(prefix="/api")

MOST_CLICKS = 64
Clicks = Annotated[list[Point], Field(max_length=MOST_CLICKS)]


class Prompt(Body):
    """`mask` is the object so far. `adds` says whether the last click adds to it or removes.

    With no click and no box, the model only prepares the frame, so that the first click is fast.
    """

    inside: Clicks = Field(default_factory=list)
    outside: Clicks = Field(default_factory=list)
    box: Box | None = None
    mask: Mask | None = None
    adds: bool = True


@router.post("/assignments/{assignment_id}/frames/{position}/mask")
def in_assignment(
    study: TheStudy, worker_id: WorkerId, assignment_id: Number, position: Number, prompt: Prompt
) -> Reply:
    image = assignments.file_at(study, worker_id, assignment_id, position, Part.IMAGE, 0)
    return _mask(image, prompt)


@router.post("/practice/{frame_id}/mask")
def in_practice(study: TheStudy, worker_id: WorkerId, frame_id: Number, prompt: Prompt) -> Reply:
    return _mask(practice.practice_file(study, worker_id, frame_id, Part.IMAGE, 0), prompt)


@router.post("/frames/{frame_id}/mask")
def for_staff(study: TheStudy, _: StaffId, frame_id: Number, prompt: Prompt) -> Reply:
    return _mask(views.staff_file(study, frame_id, Part.IMAGE, 0), prompt)


@router.post("/panel/{task}/{item_id}/mask")
def for_panelist(
    study: TheStudy, panelist_id: PanelistId, task: str, item_id: Number, prompt: Prompt
) -> Reply:
    return _mask(rating.file_at(study, panelist_id, task, item_id, Part.IMAGE, 0), prompt)


def _mask(image: Path, prompt: Prompt) -> Reply:
    corners = [prompt.box[:2], prompt.box[2:]] if prompt.box else []
    if not (points := [*prompt.inside, *prompt.outside, *corners]):
        return ask(image, None)
    width, height = size = stored_size(image)
    if not all(0 <= x <= width and 0 <= y <= height for x, y in points):
        raise InputError(f"A click lies outside the {width}x{height} frame.")
    prompt.mask = prompt.mask and check_mask(prompt.mask, "the object", size)
    return ask(image, prompt.model_dump())
