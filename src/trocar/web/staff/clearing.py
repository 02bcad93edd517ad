"""Clearing frames and clips, a screenful at a time. Anybody but staff gets 403."""

import math
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from trocar.protocol.tasks import ItemType
from trocar.study.enums import Clearance
from trocar.study.media import clearing
from trocar.web.access import StaffId, TheStudy
from trocar.web.bodies import Body, RowId
from trocar.web.staff.cutting import cutting_what_comes_back
from trocar.web.staff.menu import PageNumber, render_staff, staff_frame

router = APIRouter()

SCREENFUL = 20
CLIPS_AT_ONCE = 4
"""A browser opens six connections to a server, and each clip holds one."""


class Decision(Body):
    frame: RowId
    edition: int
    cleared: bool


class Rulings(Body):
    rulings: Annotated[list[Decision], Field(max_length=SCREENFUL)]


@router.get("/staff/clearing")
def clearing_page(
    request: Request,
    study: TheStudy,
    staff_id: StaffId,
    show: Literal["pending", "cleared", "refused"] = "pending",
    of: Literal["frame", "clip"] | None = None,
    page: PageNumber = 1,
) -> Response:
    """The items that wait, or those already cleared or refused. Frames come before clips."""
    clearing.rank(study)
    clearance, types = Clearance(show), (ItemType.FRAME, ItemType.CLIP)
    by_type = {each: clearing.counts(study, each)[clearance] for each in types}
    shown = (
        ItemType(of) if of and by_type[ItemType(of)] else max(types, key=lambda t: by_type[t] > 0)
    )
    most = CLIPS_AT_ONCE if shown is ItemType.CLIP else SCREENFUL
    frames = clearing.screenful(study, clearance, (page - 1) * most, most, shown)
    return render_staff(
        request,
        "staff/clearing.html",
        show=show,
        staff_id=staff_id,
        counts=clearing.counts(study),
        of=shown,
        by_type=by_type,
        frames=[(frame, staff_frame(frame)) for frame in frames],
        page=page,
        pages=math.ceil(by_type[shown] / most),
    )


@router.post("/api/clearing", status_code=204)
def rule(study: TheStudy, staff_id: StaffId, body: Rulings) -> None:
    with cutting_what_comes_back(study, staff_id):
        clearing.rule(study, staff_id, [clearing.Decision(**dict(each)) for each in body.rulings])
