"""Routes that anybody may call."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.people import links
from trocar.web.access import TheStudy, give_pass, home_of, pass_of
from trocar.web.pages import render_message

router = APIRouter()


@router.get("/")
def front_page(request: Request) -> Response:
    return render_message(request, "Open the link that you were given to take part.")


@router.get("/join/{token}")
def join(request: Request, study: TheStudy, token: str) -> Response:
    """Turn a link into a cookie. One that is revoked, or not of this study, gets 403."""
    return _go_home(request, *links.follow(study, token, pass_of(request, study, Role.WORKER)))


@router.get("/instruments/{instrument_id}")
def instrument_picture(study: TheStudy, instrument_id: str) -> Response:
    """The catalogue picture, which is part of the protocol and no frame of the study."""
    return FileResponse(study.picture_path(instrument_id), headers={"Cache-Control": "no-cache"})


def let_in(request: Request, study: Study, link_id: int, worker_id: int) -> Response:
    """Send a known worker to their page, with a pass that lasts as long as this open link."""
    return _go_home(request, Role.WORKER, links.pass_for(study, link_id, worker_id))


def _go_home(request: Request, role: Role, signed_pass: str) -> Response:
    response = RedirectResponse(home_of(role), 303)
    give_pass(request, response, role, signed_pass)
    return response
