"""The study's frames, and marking one. Anybody but staff gets 403, and a student may only draft."""

import math
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from trocar.protocol.questions import Question
from trocar.study.enums import Clearance, Role
from trocar.study.media import clearing, frames, views
from trocar.study.media.frames import Frame
from trocar.study.monitoring import alerts
from trocar.study.review import drafts, instructions, opinions, references
from trocar.study.review.coverage import coverage
from trocar.study.work import pairs, readiness, starting_points
from trocar.web.access import ExpertId, Number, StaffId, TheStudy
from trocar.web.bodies import Body, ReferenceAnswers, RowId, proposing
from trocar.web.files import WhichSide, file_response, part_asked
from trocar.web.pages import render
from trocar.web.staff.menu import PageNumber, Search, render_staff, staff_frame

router = APIRouter()

FRAMES_PER_PAGE = 120
PAIRS_LISTED = 24
Queue = Literal["disputes", "gold", "new-gold", "drafts"]


class Pairing(Body):
    task: str
    left: RowId
    right: RowId


@router.get("/staff")
def overview(
    request: Request,
    study: TheStudy,
    staff_id: StaffId,
    page: PageNumber = 1,
    search: Search = "",
    which: frames.Which = "",
) -> Response:
    """What the study still lacks, and its frames."""
    is_student = request.state.holder.role is Role.STUDENT
    pairs.top_up(study)
    listed, count = frames.find_frames(
        study, search, which, (page - 1) * FRAMES_PER_PAGE, FRAMES_PER_PAGE
    )
    paired = frames.list_pairs(study, PAIRS_LISTED) if page == 1 else []
    shown = [each.id for each in (*listed, *paired)]
    return render_staff(
        request,
        "staff/overview.html",
        missing=readiness.missing(study),
        coverage=coverage(study),
        uncleared=study.protocol.clearing.required and clearing.counts(study)[Clearance.PENDING],
        frames=listed,
        pairs=paired,
        hidden=() if is_student else opinions.hidden_from(study, staff_id, shown),
        rejected_drafts=drafts.rejected_of(study, staff_id),
        rejected_instructions=instructions.rejected_of(study, staff_id),
        warnings=[
            *filter(None, [alerts.privacy_alert(study)]),
            *([] if is_student else alerts.gold_alerts(study)),
        ],
        page=page,
        pages=math.ceil(count / FRAMES_PER_PAGE),
        count=count,
        filters={"search": search, "which": which},
        kinds_of_frame=get_args(frames.Which)[1:],
    )


@router.get("/staff/frames/{frame_id}")
def marking_page(
    request: Request,
    study: TheStudy,
    staff_id: StaffId,
    frame_id: Number,
    came_from: Annotated[Queue | None, Query(alias="from")] = None,
) -> Response:
    """The annotation page, filled in with the frame's draft or else with its references."""
    frame = frames.get_frame(study, frame_id)
    protocol, is_student = study.protocol, request.state.holder.role is Role.STUDENT
    if not is_student and opinions.hidden_from(study, staff_id, [frame_id]):
        following = frames.neighbours(study, frame_id)[1]
        return render_staff(request, "staff/unseen.html", frame=frame, following=following)
    questions = [each for each in protocol.staff_questions if each.task_id in frame.tasks]
    answers = _answers_to_edit(frame, questions, staff_id, is_student)
    shown = staff_frame(
        frame, list(answers), **answers, **proposing(starting_points.for_staff(study, frame_id))
    )
    ways_back = {
        "disputes": f"/expert/disputes?after={frame_id}&last=/staff/frames/{frame_id}",
        "new-gold": f"/expert/new-gold?after={frame_id}&last=/staff/frames/{frame_id}",
        "gold": f"/expert/gold/{frame_id}",
        "drafts": "/expert/drafts",
    }
    return render(
        request,
        "staff/reference.html",
        came_from=came_from and ways_back[came_from],
        frame=frame,
        shown=shown.model_dump(mode="json"),
        staff_id=staff_id,
        is_student=is_student,
        closed=readiness.has_closed(study),
        would_be_dropped=not is_student and references.would_be_dropped(study, frame_id),
        neighbours=frames.neighbours(study, frame_id),
        coverage=coverage(study),
        lessons={},
        questions=questions,
    )


@router.post("/staff/frames/{frame_id}/reveal")
def reveal(study: TheStudy, expert_id: ExpertId, frame_id: Number, every: bool = False) -> Response:
    """The expert gives up their second opinion on this frame, or on `every` one marked so far."""
    opinions.reveal(study, expert_id, None if every else frame_id)
    return RedirectResponse(f"/staff/frames/{frame_id}", 303)


@router.post("/api/pairs")
def pair_up(study: TheStudy, _: StaffId, wanted: Pairing) -> int:
    """The id of the pair of these two items, which is made if there is none."""
    return pairs.pair_up(study, wanted.task, wanted.left, wanted.right)


@router.get("/api/frames/{frame_id}")
@router.get("/api/frames/{frame_id}/clip")
@router.get("/api/frames/{frame_id}/video")
def item_file(
    request: Request, study: TheStudy, _: StaffId, frame_id: Number, side: WhichSide = 0
) -> Response:
    return file_response(request, views.staff_file(study, frame_id, part_asked(request), side))


@router.put("/api/drafts/{frame_id}", status_code=204)
def save_draft(
    study: TheStudy,
    staff_id: StaffId,
    frame_id: Number,
    body: ReferenceAnswers,
    seen: str | None = None,
) -> None:
    drafts.save(study, staff_id, frame_id, body.answers, body.use, seen)


@router.put("/api/references/{frame_id}", status_code=204)
def save_reference(
    study: TheStudy,
    expert_id: ExpertId,
    frame_id: Number,
    body: ReferenceAnswers,
    seen: str | None = None,
    keep: bool = False,
) -> None:
    """`seen` is the frame's version when its page was opened."""
    references.save_reference(
        study,
        expert_id,
        frame_id,
        body.answers,
        body.use,
        seen=seen,
        keep=keep,
        explanation=body.about,
    )


def _answers_to_edit(
    frame: Frame, questions: list[Question], staff_id: int, is_student: bool
) -> dict[str, Any]:
    """A graded question has one reference in force. For any other, each expert has their own."""
    own = {each.question: each.value for each in frame.references if each.expert_id == staff_id}
    drafted = (
        frame.draft.answers if frame.draft and (is_student or not frame.draft.rejected) else {}
    )
    return {
        q.id: drafted.get(q.id, (frame.in_force if q.graded else own).get(q.id)) for q in questions
    }
