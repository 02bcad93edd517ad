"""The expert's pages and their API. Anybody without an expert's or owner's pass gets 403."""

import math
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from trocar.errors import NotFoundError
from trocar.study import catalogue, readiness, references, status
from trocar.web.access import ExpertId, Number, TheStudy
from trocar.web.bodies import FrameToAnswer, ReferenceAnswer
from trocar.web.pages import catalogue_figures, frame_response, render
from trocar.web.staff import render_staff

router = APIRouter()

FRAMES_PER_PAGE = 120


@router.get("/expert")
def overview(
    request: Request, study: TheStudy, _: ExpertId, page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> Response:
    """What the study still lacks, and its frames."""
    return render_staff(
        request,
        "overview.html",
        missing=readiness.missing(study),
        frames=catalogue.list_frames(study, (page - 1) * FRAMES_PER_PAGE, FRAMES_PER_PAGE),
        warnings=list(status.gold_alerts(study)),
        page=page,
        pages=math.ceil(catalogue.count_frames(study) / FRAMES_PER_PAGE),
    )


@router.get("/expert/frames/{frame_id}")
def reference_page(
    request: Request,
    study: TheStudy,
    expert_id: ExpertId,
    frame_id: Number,
    came_from: Annotated[Literal["disputes", "gold"] | None, Query(alias="from")] = None,
) -> Response:
    """The worker's page, holding the reference in force and this expert's own instruction."""
    frame = catalogue.get_frame(study, frame_id)
    own = (answer.instruction for answer in frame.references if answer.expert_id == expert_id)
    shown = FrameToAnswer(
        url=f"/api/frames/{frame.id}",
        width=frame.width,
        height=frame.height,
        clip_url=f"/api/frames/{frame.id}/clip" if frame.has_clip else None,
        marks=frame.reference,
        instruction=next(own, None),
    )
    ways_back = {
        "disputes": f"/expert/disputes?after={frame_id}",
        "gold": f"/expert/gold/{frame_id}",
    }
    return render(
        request,
        "reference.html",
        came_from=came_from and ways_back[came_from],
        frame=frame,
        shown=shown.model_dump(mode="json"),
        neighbours=catalogue.neighbours(study, frame_id),
        missing=readiness.missing(study),
        guides=catalogue_figures(study.protocol),
    )


@router.get("/api/frames/{frame_id}")
def frame_image(study: TheStudy, _: ExpertId, frame_id: Number) -> Response:
    return frame_response(study.image_path(catalogue.get_frame(study, frame_id)))


@router.get("/api/frames/{frame_id}/clip")
def frame_clip(study: TheStudy, _: ExpertId, frame_id: Number) -> Response:
    if not (frame := catalogue.get_frame(study, frame_id)).has_clip:
        raise NotFoundError("That frame has no context clip.")
    return frame_response(study.clip_path(frame))


@router.put("/api/frames/{frame_id}", status_code=204)
def save_reference(
    study: TheStudy, expert_id: ExpertId, frame_id: Number, answer: ReferenceAnswer
) -> None:
    references.save_reference(
        study, expert_id, frame_id, answer.marks, answer.instruction, answer.use
    )
