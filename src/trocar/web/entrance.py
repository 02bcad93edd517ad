"""Routes that anybody may call."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from trocar.study import links
from trocar.study.schema.people import Role
from trocar.web.access import TheStudy, cookie_name, pass_of
from trocar.web.pages import render

router = APIRouter()

HOME = {Role.WORKER: "/work", Role.EXPERT: "/expert"}
PASS_LIFE_S = 180 * 24 * 3600


@router.get("/")
def front_page(request: Request) -> Response:
    return render(
        request, "message.html", message="Open the link that you were given to take part."
    )


@router.get("/join/{token}")
def join(request: Request, study: TheStudy, token: str) -> Response:
    """Turn a link into a cookie. A token that this study did not sign gets 403."""
    role, signed_pass = links.follow(study, token, pass_of(request, study, Role.WORKER))
    response = RedirectResponse(HOME[role], 303)
    secure = request.url.scheme == "https"
    response.set_cookie(
        cookie_name(study, role), signed_pass, PASS_LIFE_S, secure=secure, httponly=True
    )
    return response


@router.get("/instruments/{instrument_id}")
def instrument_picture(study: TheStudy, instrument_id: str) -> Response:
    """The catalogue picture, which is part of the protocol and no frame of the study."""
    return FileResponse(study.picture_path(instrument_id), headers={"Cache-Control": "no-cache"})
