"""Reviewing what is owed, paying it, and settling what is in doubt."""

from fastapi import Request, Response
from fastapi.responses import FileResponse
from pydantic import Field, Json

from trocar.errors import NotFoundError
from trocar.study.folder import PAYOUTS
from trocar.web.access import Number, TheStudy
from trocar.web.bodies import Body
from trocar.web.owner.forms import Next, job, owner_router
from trocar.web.staff.menu import PageNumber, Search, paged, render_staff
from trocar.workflows import paying

router = owner_router()
HERE = Next(url="/owner/pay")


class Confirmed(Body):
    """The totals that the page showed."""

    totals_cents: Json[dict[str, int]]


class Settled(Body):
    paid: bool


class Reconciled(Body):
    paid: list[str] = Field(default_factory=list)
    done: bool = False


@router.get("/owner/pay")
def pay_page(
    request: Request, study: TheStudy, page: PageNumber = 1, search: Search = ""
) -> Response:
    found = [
        each
        for each in reversed(paying.history(study))
        if search.casefold() in f"{each.worker} {each.outcome}"
    ]
    history, paging = paged(found, page)
    sheets = sorted((sheet.name for sheet in (study.folder / PAYOUTS).glob("*.csv")), reverse=True)
    plan = paying.plan_payments(study)
    return render_staff(
        request,
        "owner/pay.html",
        plan=plan,
        history=history,
        sheets=sheets,
        search=search,
        **paging,
    )


@router.post("/api/owner/pay")
def pay(request: Request, confirmed: Confirmed) -> Next:
    return job(request, "pay", totals_cents=confirmed.totals_cents)


@router.post("/api/owner/payments/{number}")
def settle(study: TheStudy, number: Number, settled: Settled) -> Next:
    paying.settle(study, [number], paid=settled.paid)
    return HERE


@router.post("/api/owner/reconcile")
def reconcile(study: TheStudy, said: Reconciled) -> Next:
    paying.reconcile(study, paid=said.paid, done=said.done)
    return HERE


@router.get("/owner/payouts/{name}")
def payout_sheet(study: TheStudy, name: str) -> Response:
    if not (
        sheet := {each.name: each for each in (study.folder / PAYOUTS).glob("*.csv")}.get(name)
    ):
        raise NotFoundError("There is no such payout sheet.")
    return FileResponse(sheet, filename=name)
