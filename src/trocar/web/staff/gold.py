"""Where an expert looks after gold: the clicks that failed a frame, and frames that could be gold.

Anybody without an expert's or owner's pass gets 403.
"""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from trocar.study.review import disputes, gold, new_gold, opinions
from trocar.study.review.gold import Regraded
from trocar.web.access import ExpertId, Number, TheStudy
from trocar.web.bodies import Answered
from trocar.web.staff.disputes import render_camps
from trocar.web.staff.menu import After, Last, own_address, render_staff

router = APIRouter()

Count = Annotated[int, Query(ge=0, lt=2**31)]


@router.get("/expert/gold/{frame_id}")
def failures_page(
    request: Request,
    study: TheStudy,
    expert_id: ExpertId,
    frame_id: Number,
    regraded: bool = False,
    assignments: Count = 0,
    workers: Count = 0,
    cents: Count = 0,
) -> Response:
    """The answers that failed a gold or qualification frame. The query has a regrade's result."""
    failures = gold.failures(study, frame_id)
    opinions.reveal(study, expert_id, frame_id)
    done = Regraded(assignments, workers, cents) if regraded else None
    return render_staff(request, "staff/gold.html", failures=failures, regraded=done)


@router.post("/expert/gold/{frame_id}/vouch")
def vouch(study: TheStudy, _: ExpertId, frame_id: Number, seen: str) -> Response:
    gold.vouch(study, frame_id, seen)
    return RedirectResponse(f"/expert/gold/{frame_id}", 303)


@router.get("/expert/new-gold")
def next_candidate(
    request: Request, study: TheStudy, _: ExpertId, after: After = 0, last: Last = ""
) -> Response:
    if found := new_gold.following(study, after):
        return own_address(f"/expert/new-gold/{found[0]}/{found[1]}", last=last)
    return render_staff(request, "staff/new_gold_done.html", skipped=0, last=last)


@router.get("/expert/new-gold/{frame_id}/{question}")
def candidate_page(
    request: Request, expert_id: ExpertId, frame_id: Number, question: str, last: Last = ""
) -> Response:
    study = request.app.state.study
    dispute = disputes.get_dispute(study, frame_id, question)
    agreed = new_gold.agreed_answers(study, frame_id, question)
    return render_camps(request, "staff/new_gold.html", expert_id, dispute, [agreed], last)


@router.put("/api/new-gold/{frame_id}", status_code=204)
def make_gold(
    study: TheStudy, expert_id: ExpertId, frame_id: Number, body: Answered, seen: str = ""
) -> None:
    new_gold.make_gold(study, expert_id, frame_id, body.answers, seen)
