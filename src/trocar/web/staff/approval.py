"""Where an expert judges other staff's references: a student's drafts, and second opinions.

Anybody without an expert's or owner's pass gets 403.
"""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field, NaiveDatetime

from trocar.study.review import drafts, opinions
from trocar.web.access import ExpertId, Number, TheStudy
from trocar.web.bodies import Body, ReferenceAnswers, RowId
from trocar.web.pages import render
from trocar.web.staff.menu import After, own_address, render_staff, staff_frame

router = APIRouter()

SCREENFUL = 6
"""Each draft is then 450 px wide on a laptop, enough to see a point that is out of tolerance."""


class Seen(Body):
    frame: RowId
    saved_at: NaiveDatetime


class Approval(Body):
    drafts: Annotated[list[Seen], Field(max_length=SCREENFUL)]


@router.get("/expert/drafts")
def drafts_page(request: Request, study: TheStudy, _: ExpertId, rejected: After = 0) -> Response:
    """`rejected` is the frame whose draft was rejected just now."""
    frames = drafts.screenful(study, SCREENFUL)
    return render_staff(request, "staff/drafts.html", frames=frames, rejected=rejected)


@router.post("/api/approvals", status_code=204)
def approve(study: TheStudy, expert_id: ExpertId, approval: Approval) -> None:
    drafts.approve(study, expert_id, [drafts.SeenDraft(**dict(each)) for each in approval.drafts])


@router.delete("/api/approvals/{frame_id}", status_code=204)
def reject(study: TheStudy, _: ExpertId, frame_id: Number, seen: str | None = None) -> None:
    drafts.reject(study, frame_id, seen)


@router.post("/expert/drafts/{frame_id}/restore")
def restore(study: TheStudy, _: ExpertId, frame_id: Number) -> Response:
    drafts.reject(study, frame_id, rejected=False)
    return RedirectResponse(f"/staff/frames/{frame_id}?from=drafts", 303)


@router.get("/expert/opinions")
def next_opinion(
    request: Request,
    study: TheStudy,
    expert_id: ExpertId,
    after: Annotated[str, Query(pattern="^[0-9a-f]{0,64}$")] = "",
) -> Response:
    if found := opinions.following(study, expert_id, after):
        return own_address(f"/expert/opinions/{found}")
    skipped = opinions.count(study, expert_id)
    return render_staff(request, "staff/opinions_done.html", skipped=skipped, last="")


@router.get("/expert/opinions/{frame_id}")
def opinion_page(
    request: Request, study: TheStudy, expert_id: ExpertId, frame_id: Number
) -> Response:
    """A frame that another expert has marked, without their marks."""
    frame, asked = opinions.blind(study, expert_id, frame_id)
    return render(
        request,
        "staff/opinion.html",
        frame=frame,
        shown=staff_frame(frame, list(asked), **asked).model_dump(mode="json"),
        staff_id=expert_id,
        left=opinions.count(study, expert_id),
        lessons={},
        questions=[each for each in study.protocol.all_questions if each.id in asked],
    )


@router.put("/api/opinions/{frame_id}", status_code=204)
def save_opinion(
    study: TheStudy, expert_id: ExpertId, frame_id: Number, body: ReferenceAnswers
) -> None:
    opinions.save(study, expert_id, frame_id, body.answers)
