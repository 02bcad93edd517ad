"""Masks that a model made. Anybody without an expert's or owner's pass gets 403."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from trocar.dataset import Mark, Mask
from trocar.errors import InputError
from trocar.protocol.questions import MARKS
from trocar.study import jobs
from trocar.study.enums import MaskState
from trocar.study.media import frames
from trocar.study.review import derived_masks, opinions, proposals
from trocar.web.access import ExpertId, Number, TheStudy
from trocar.web.pages import render
from trocar.web.staff.menu import After, Last, own_address, render_staff, staff_frame
from trocar.workflows.jobs import start_job

router = APIRouter()

Seconds = Annotated[float, Query(gt=0, le=60)]


class _Mended(BaseModel):
    mask: Mask


class Mended(BaseModel):
    """A corrected mask, in the form in which the annotation page sends any marks."""

    marks: Annotated[list[_Mended], Field(min_length=1, max_length=1)]


@router.get("/expert/masks")
def next_mask(
    request: Request, study: TheStudy, _: ExpertId, after: After = 0, last: Last = ""
) -> Response:
    """Redirect to the first doubtful mask whose id comes `after` the given one."""
    waiting = derived_masks.waiting(study)
    if later := [mask_id for mask_id in waiting if mask_id > after]:
        return own_address(f"/expert/masks/{later[0]}", last=last)
    return render_staff(request, "staff/masks_done.html", skipped=len(waiting), last=last)


@router.get("/expert/masks/{mask_id}")
def mask_page(
    request: Request, study: TheStudy, expert_id: ExpertId, mask_id: Number, last: Last = ""
) -> Response:
    """The annotation page, with this one mask to correct."""
    frame, derived = derived_masks.get(study, mask_id)
    opinions.reveal(study, expert_id, frame.id)
    alone = Mark(derived.mark.instrument, mask=derived.mark.mask)
    shown = staff_frame(frame, [MARKS], **{MARKS: [alone]})
    shown.url += f"&mask={mask_id}"  # The browser keeps unsaved work under this.
    return render(
        request,
        "staff/mask.html",
        frame=frame,
        derived=derived,
        shown=shown.model_dump(mode="json"),
        is_decided=derived.state not in (MaskState.DOUBTFUL, MaskState.UNSEEN),
        left=len(derived_masks.waiting(study)),
        staff_id=expert_id,
        last=last,
        lessons={},
        questions=[each for each in study.protocol.all_questions if each.id == MARKS],
    )


@router.put("/api/masks/{mask_id}", status_code=204)
def accept(study: TheStudy, expert_id: ExpertId, mask_id: Number, body: Mended, seen: int) -> None:
    derived_masks.review(study, expert_id, mask_id, body.marks[0].mask, seen)


@router.delete("/api/masks/{mask_id}", status_code=204)
def reject(study: TheStudy, expert_id: ExpertId, mask_id: Number, seen: int) -> None:
    derived_masks.review(study, expert_id, mask_id, None, seen)


@router.post("/api/frames/{frame_id}/follow", status_code=204)
def follow(study: TheStudy, expert_id: ExpertId, frame_id: Number, seconds: Seconds) -> None:
    """Start the job that carries the frame's reference to the frames around it."""
    if not proposals.followable(frames.get_frame(study, frame_id), study.protocol):
        raise InputError("The frame is saved, but has no box or mask to follow. Draw one.")
    start_job(study, "propagate", expert_id, frame_id=frame_id, seconds=seconds)


@router.get("/expert/followed/{frame_id}")
def followed_page(
    request: Request, study: TheStudy, expert_id: ExpertId, frame_id: Number, seconds: Seconds = 2
) -> Response:
    """The frames around this one, with their proposals, and how far the job has got."""
    around = proposals.proposed_around(study, frame_id, seconds + 0.01)
    own = [
        job
        for job in jobs.list_jobs(study)
        if job.workflow == "propagate" and job.arguments["frame_id"] == frame_id
    ]
    return render_staff(
        request,
        "staff/followed.html",
        frame=frames.get_frame(study, frame_id),
        around=around,
        hidden=opinions.hidden_from(study, expert_id, [frame.id for frame, _ in around]),
        job=max(own, key=lambda job: job.id, default=None),
    )
