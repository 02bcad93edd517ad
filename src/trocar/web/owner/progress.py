"""The owner's pages on progress and workers. Anybody without an owner's pass gets 403."""

import math
from dataclasses import asdict
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from trocar.report.status import status_tables
from trocar.study.enums import Standing
from trocar.study.folder import Study
from trocar.study.monitoring.status import read_status
from trocar.study.monitoring.summary import summarise_workers
from trocar.study.people import erasure, roster
from trocar.study.review import gold
from trocar.web.access import Number, OwnerId, TheStudy
from trocar.web.staff.menu import ROWS_A_PAGE, PageNumber, Search, own_address, render_staff

router = APIRouter(prefix="/owner")


@router.get("")
def progress(request: Request, study: TheStudy, _: OwnerId) -> Response:
    status = read_status(study)
    return render_staff(request, "owner/progress.html", state=status, tables=status_tables(status))


@router.get("/workers")
def list_workers(
    request: Request,
    study: TheStudy,
    _: OwnerId,
    page: PageNumber = 1,
    search: Search = "",
    standing: Standing | Literal[""] = "",
) -> Response:
    skip = (page - 1) * ROWS_A_PAGE
    people, count = roster.find_workers(study, search, standing or None, skip, ROWS_A_PAGE)
    records = summarise_workers(study, [person.id for person in people])
    return render_staff(
        request,
        "owner/workers.html",
        rows=[*zip(people, records, strict=True)],
        count=count,
        page=page,
        pages=math.ceil(count / ROWS_A_PAGE),
        filters={"search": search, "standing": str(standing)},
        standings=[*Standing],
        revocable=roster.REVOCABLE,
        failed=gold.failed_frames(study),
    )


@router.post("/workers/{worker_id}/revoke")
def revoke(study: TheStudy, _: OwnerId, worker_id: Number) -> Response:
    roster.revoke(study, worker_id)
    return _back_to(study, worker_id)


@router.post("/workers/{worker_id}/reinstate")
def reinstate(study: TheStudy, _: OwnerId, worker_id: Number) -> Response:
    roster.reinstate(study, worker_id)
    return _back_to(study, worker_id)


@router.get("/workers/{worker_id}/withdraw")
def confirm_withdrawal(
    request: Request, study: TheStudy, _: OwnerId, worker_id: Number
) -> Response:
    worker = roster.get_worker(study, worker_id)
    owed_cents = roster.owed_cents(study, worker_id)
    return render_staff(
        request,
        "owner/erase.html",
        worker=worker,
        owed_cents=owed_cents,
        back=_row_of(study, worker_id),
    )


@router.post("/workers/{worker_id}/withdraw")
def withdraw(request: Request, study: TheStudy, _: OwnerId, worker_id: Number) -> Response:
    erasure.withdraw(study, worker_id)
    request.app.state.passes.recheck()
    return _back_to(study, worker_id)


@router.post("/gold/{frame_id}/regrade")
def regrade(study: TheStudy, _: OwnerId, frame_id: Number) -> Response:
    done = gold.regrade(study, frame_id)
    return own_address(f"/expert/gold/{frame_id}", regraded=1, **asdict(done))


def _row_of(study: Study, worker_id: int) -> str:
    page = roster.place_of(study, worker_id) // ROWS_A_PAGE + 1
    return f"/owner/workers{f'?page={page}' * (page > 1)}#worker-{worker_id}"


def _back_to(study: Study, worker_id: int) -> Response:
    return RedirectResponse(_row_of(study, worker_id), 303)
