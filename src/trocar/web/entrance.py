"""Routes that anybody may call."""

import time
from collections.abc import Sequence

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from trocar.errors import NotAllowedError
from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.people import links
from trocar.web.access import TheStudy, give_pass, home_of, pass_of
from trocar.web.pages import render_message

router = APIRouter()

FIRST_OWNER = "staff"
FIRST_LINK_LIFE_S = 15 * 60


class FirstLinks:
    """The owner's sign-in links that `trocar start` opens and prints.

    Other users may see one in the list of processes or in a log, so it works once and expires soon.
    """

    def __init__(self, secrets: Sequence[str]) -> None:
        self._unused, self._until_s = set(secrets), time.monotonic() + FIRST_LINK_LIFE_S

    def use(self, secret: str) -> bool:
        try:
            self._unused.remove(secret)
        except KeyError:
            return False
        return time.monotonic() < self._until_s


@router.get("/")
def front_page(request: Request) -> Response:
    if _is_owner(request):
        return RedirectResponse(home_of(Role.OWNER), 303)
    return render_message(request, "Open the link that you were given to take part.")


@router.get("/start/{secret}")
def start(request: Request, study: TheStudy, secret: str) -> Response:
    """Let the owner in. Anybody else gets 403."""
    if request.app.state.first_links.use(secret):
        token = links.personal_token(study, Role.OWNER, FIRST_OWNER)
        return _go_home(request, *links.follow(study, token, ""))
    if _is_owner(request):
        return RedirectResponse(home_of(Role.OWNER), 303)
    raise NotAllowedError(
        "This link has been used, or is too old. Start Trocar again for a new one."
    )


@router.get("/join/{token}")
def join(request: Request, study: TheStudy, token: str) -> Response:
    """Turn a link into a cookie. One that is revoked, or not of this study, gets 403."""
    return _go_home(request, *links.follow(study, token, pass_of(request, study, Role.WORKER)))


@router.get("/instruments/{instrument_id}")
def instrument_picture(study: TheStudy, instrument_id: str) -> Response:
    """An instrument's picture. It is part of the protocol and not a frame, so it is public."""
    return FileResponse(study.picture_path(instrument_id), headers={"Cache-Control": "no-cache"})


def let_in(request: Request, study: Study, link_id: int, worker_id: int) -> Response:
    """Send a known worker to their page, with a pass that works until this link is revoked."""
    return _go_home(request, Role.WORKER, links.pass_for(study, link_id, worker_id))


def _is_owner(request: Request) -> bool:
    study = request.app.state.study
    signed_pass = pass_of(request, study, Role.OWNER)
    holder = links.holder(study, signed_pass) if signed_pass else None
    return holder is not None and holder.role is Role.OWNER


def _go_home(request: Request, role: Role, signed_pass: str) -> Response:
    response = RedirectResponse(home_of(role), 303)
    give_pass(request, response, role, signed_pass)
    return response
