"""Where a panelist rates, and the panel settles. Anybody without a panelist's pass gets 403."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from trocar.study.panel import judging, rating, settling
from trocar.web.access import Number, PanelistId, TheStudy
from trocar.web.bodies import Answered, to_answer
from trocar.web.files import WhichSide, file_response, part_asked
from trocar.web.pages import render
from trocar.web.staff.menu import After

router = APIRouter()


@router.get("/panel")
def home(request: Request, study: TheStudy, panelist_id: PanelistId) -> Response:
    return render(
        request,
        "panel/home.html",
        judging=judging.standing(study, panelist_id),
        shares=rating.shares(study, panelist_id),
        standings=settling.standings(study, panelist_id),
    )


@router.get("/panel/{task}")
def next_item(study: TheStudy, panelist_id: PanelistId, task: str, after: After = 0) -> Response:
    found = rating.following(study, panelist_id, task, after)
    return RedirectResponse(f"/panel/{task}/{found}" if found else "/panel", 303)


@router.get("/panel/{task}/differences")
def next_difference(
    study: TheStudy, panelist_id: PanelistId, task: str, after: After = 0
) -> Response:
    standing = (settling.standings(study, panelist_id) or {}).get(task)
    later = [at for at in standing.to_settle if at > after] if standing else []
    return RedirectResponse(f"/panel/{task}/differences/{later[0]}" if later else "/panel", 303)


@router.get("/panel/{task}/differences/{item_id}")
def difference_page(
    request: Request, study: TheStudy, panelist_id: PanelistId, task: str, item_id: Number
) -> Response:
    """It is 403 until the panelist has rated every item, and 404 until all have rated this one."""
    difference = settling.open_difference(study, panelist_id, task, item_id)
    url, asked = f"/api/panel/{task}/{item_id}", difference.task.graded_questions
    shown = to_answer(url, difference.view, questions=asked, **difference.proposed)
    return render(
        request,
        "panel/settle.html",
        difference=difference,
        item_id=item_id,
        shown=shown.model_dump(mode="json"),
        panelist_id=panelist_id,
        questions=[each for each in difference.task.questions if each.graded],
        lessons={},
    )


@router.get("/panel/{task}/{item_id}")
def rating_page(
    request: Request, study: TheStudy, panelist_id: PanelistId, task: str, item_id: Number
) -> Response:
    sheet = rating.sheet(study, panelist_id, task, item_id)
    asked = [question.id for question in sheet.share.task.questions]
    shown = to_answer(f"/api/panel/{task}/{item_id}", sheet.view, questions=asked, **sheet.answers)
    return render(
        request,
        "panel/rate.html",
        sheet=sheet,
        item_id=item_id,
        shown=shown.model_dump(mode="json"),
        panelist_id=panelist_id,
        questions=sheet.share.task.questions,
        lessons={},
    )


@router.get("/api/panel/{task}/{item_id}")
@router.get("/api/panel/{task}/{item_id}/clip")
@router.get("/api/panel/{task}/{item_id}/video")
def item_file(
    request: Request,
    study: TheStudy,
    panelist_id: PanelistId,
    task: str,
    item_id: Number,
    side: WhichSide = 0,
) -> Response:
    path = rating.file_at(study, panelist_id, task, item_id, part_asked(request), side)
    return file_response(request, path)


@router.put("/api/panel/{task}/{item_id}", status_code=204)
def save_rating(
    study: TheStudy, panelist_id: PanelistId, task: str, item_id: Number, body: Answered
) -> None:
    rating.save(study, panelist_id, task, item_id, body.answers)


@router.put("/api/panel/{task}/{item_id}/settled", status_code=204)
def settle(
    study: TheStudy, panelist_id: PanelistId, task: str, item_id: Number, body: Answered, seen: str
) -> None:
    settling.settle(study, panelist_id, task, item_id, body.answers, seen)
