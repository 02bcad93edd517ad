"""Inviting people by links, and through Prolific or another platform."""

from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import Field

from trocar.errors import InputError, NotAllowedError
from trocar.recruit import prolific
from trocar.study.notes import Note, read_note, write_note
from trocar.study.people import links, prolific_listing
from trocar.study.work import readiness
from trocar.web.access import Number, TheStudy
from trocar.web.bodies import Body
from trocar.web.owner.forms import Next, job, owner_router
from trocar.web.staff.menu import PageNumber, Search, paged, render_staff
from trocar.workflows import recruiting, studies

router = owner_router()
LINKS = Next(url="/owner/people#links")

Count = Annotated[int, Field(ge=1, le=100_000)]
Line = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class Invitation(Body):
    names: list[Line] = Field(max_length=1000)
    role: studies.Roles


class Address(Body):
    address: Line | None


class Token(Body):
    token: Annotated[str, Field(pattern=r"^[!-~]{1,500}$")] | None = None


class ProlificOffer(Body):
    project: Line
    minutes: Count
    places: Count
    test_minutes: Count
    test_places: Count


class Readmission(Body):
    platform_id: Line


class Link(Body):
    link: str


@router.get("/owner/people")
def people_page(
    request: Request, study: TheStudy, page: PageNumber = 1, search: Search = ""
) -> Response:
    every = [
        link
        for link in reversed(studies.list_links(study, **_where(request)))
        if link.person or link.link
    ]
    found = [
        link
        for link in every
        if search.casefold() in f"{link.name or ''} {link.person or 'open'}".casefold()
    ]
    shown, paging = paged(found, page)
    return render_staff(
        request,
        "owner/people.html",
        links=shown,
        has_open_link=any(link.link and not link.person for link in every),
        address=read_note(study, Note.ADDRESS),
        is_local=studies.is_loopback(_where(request)["address"]),
        port=request.scope["server"][1],
        missing=readiness.missing(study),
        has_token=bool(prolific.token_of(study.folder)),
        listing=prolific_listing.load(study),
        search=search,
        **paging,
    )


@router.post("/api/owner/links")
def invite(request: Request, study: TheStudy, asked: Invitation) -> Next:
    if not asked.names:
        raise InputError("Write a name or a code for each person, one to a line.")
    studies.invite(study, asked.names, role=asked.role, **_where(request))
    return LINKS


@router.post("/api/owner/links/open")
def open_link(request: Request, study: TheStudy) -> Next:
    studies.open_link(study, **_where(request))
    return LINKS


@router.post("/api/owner/links/{number}/revoke")
def revoke(request: Request, study: TheStudy, number: Number) -> Next:
    own = f"owner-{request.state.holder.id}"
    if any((link.number, link.person) == (number, own) for link in links.invitations(study)):
        raise NotAllowedError("That is your own link, and revoking it would shut you out.")
    studies.revoke_links(study, number)
    request.app.state.passes.recheck()
    return LINKS


@router.post("/api/owner/address")
def set_address(study: TheStudy, given: Address) -> Next:
    if given.address:
        studies.check_address(given.address, trusted_network=False)
    write_note(study, Note.ADDRESS, given.address or "")
    return LINKS


@router.post("/api/owner/platform/link")
def platform_link(request: Request, study: TheStudy) -> Link:
    return Link(link=recruiting.entry_link(study, **_where(request)))


@router.post("/api/owner/platform/readmit")
def readmit(request: Request, study: TheStudy, asked: Readmission) -> Link:
    return Link(link=recruiting.readmit(study, asked.platform_id, **_where(request)))


@router.post("/api/owner/prolific/token")
def keep_token(study: TheStudy, given: Token) -> Next:
    prolific.keep_token(study.folder, given.token or "")
    return Next(url="/owner/people#prolific")


@router.post("/api/owner/prolific/offer")
def offer(request: Request, asked: ProlificOffer) -> Next:
    if studies.is_loopback((where := _where(request))["address"]):
        raise InputError(
            "Prolific's workers can't reach this computer. First give the study's address, above."
        )
    return job(request, "prolific", **asked.model_dump(), **where)


@router.post("/api/owner/prolific/sync")
def sync(request: Request) -> Next:
    return job(request, "sync")


def _where(request: Request) -> dict[str, Any]:
    """The address for links: the one that the owner has given, or else that of this request."""
    address = (
        read_note(request.app.state.study, Note.ADDRESS)
        or f"{request.url.scheme}://{request.url.netloc}"
    )
    return {"address": address, "trusted_network": True}
