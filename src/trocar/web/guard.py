"""The checks that every request passes first, and how an error becomes a reply."""

import logging
import math
import random
import re
import time
from contextlib import AsyncExitStack

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trocar.errors import (
    Action,
    DamagedError,
    MovedError,
    NotAllowedError,
    NotFoundError,
    Remedy,
    StaleError,
    TrocarError,
    UnavailableError,
    explain_os_error,
)
from trocar.study.enums import Role
from trocar.study.media import uploads
from trocar.study.people import links
from trocar.web.access import WithdrawnError, pass_of
from trocar.web.arrivals import RETRY_S, CrowdedError
from trocar.web.pages import render_message, role_of
from trocar.web.rate_limits import Limits, Meter, network_of
from trocar.web.remedies import in_page_words, link_for

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 16_384
MAX_DRAWING_BYTES = 4 * 2**20
DRAWINGS = re.compile(
    r"/api/(assignments/\d+/frames|practice|panel/\w+|references|drafts|opinions|disputes|new-gold"
    r"|masks|frames)/\d+(/mask|/settled)?"
)
"""The routes that take masks."""
UPLOADING = "/api/owner/uploads/"
"""Uploads have a separate rate limit, so that a long one does not block the owner's pages."""
RETRY_UNAVAILABLE_S = 5
ARRIVING = re.compile(r"/(work|training|practice|api/(consent|training|practice|assignments))")
"""A new worker's most expensive routes. These and the WAYS_IN go through the arrival queue."""
WAYS_IN = ("/join/", "/enter/", "/prolific/", "/start/")
"""These give out passes. They are limited by IP address, or each new pass would lift the limit."""
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REPAIR = Remedy("Make it again", Action.REPAIR_STUDY)


class Guard:
    """Refuse requests that are too frequent, too large or cross-site. Add HEADERS to replies."""

    def __init__(self, app: ASGIApp, limits: Limits | None) -> None:
        self._app, self._limits, self._meter = app, limits, Meter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, app = Request(scope), self._app
        if _from_another_site(request):
            app = refuse(request, NotAllowedError("Another site may not do that."))
        elif not scope["path"].startswith("/static/") and request.app.state.study.has_moved:
            app = refuse(request, MovedError())
        elif self._limits and (wait_s := self._wait_s(request, self._limits)):
            retry = {"Retry-After": str(math.ceil(wait_s))}
            app = refuse(request, HTTPException(429, "Too many requests. Wait a moment.", retry))
        async with AsyncExitStack() as turn:
            if app is self._app and self._limits and _is_arriving(request):
                coming_in = scope["path"].startswith(WAYS_IN)
                try:
                    await turn.enter_async_context(
                        request.app.state.arrivals.turn(coming_in=coming_in)
                    )
                except CrowdedError as error:
                    app = refuse(request, error)
            return await app(scope, _within_size(receive, request), _with_headers(send))

    def _wait_s(self, request: Request, limits: Limits) -> float:
        study = request.app.state.study
        coming_in = request.scope["path"].startswith(WAYS_IN)
        for role in () if coming_in else (Role.WORKER, Role.EXPERT, Role.PANELIST):
            if person_id := links.signed_for(study, pass_of(request, study, role)):
                caller = person_id, request.scope["path"].startswith(UPLOADING)
                return self._meter.wait_s(caller, limits.person, time.monotonic())
        network = network_of(request.client.host if request.client else "")
        return self._meter.wait_s(network, limits.address, time.monotonic())


def refuse(request: Request, error: Exception) -> Response:
    """Give an error's reason and remedy: as JSON (`detail`, `url`) for the API, else as a page."""
    headers, remedy = {}, getattr(error, "remedy", None)
    gone = error.pseudonym if isinstance(error, WithdrawnError) else None
    match error:
        case HTTPException():
            status, reason, headers = error.status_code, error.detail, dict(error.headers or {})
        case RequestValidationError():
            first = error.errors()[0]
            status, reason = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
        case NotFoundError():
            status, reason = 404, error.cause
        case NotAllowedError():
            status, reason = 403, error.cause
        case StaleError():
            status, reason = 409, error.cause
        case CrowdedError():
            wait = str(random.randint(RETRY_S, 2 * RETRY_S))  # So that not all come back at once.
            status, reason, headers = 503, error.cause, {"Retry-After": wait, "Refresh": wait}
        case FileNotFoundError():
            log.error(TrocarError(explain_os_error(error), _REPAIR))
            status, reason = 404, "A file of the study is missing. Its owner can repair the study."
        case UnavailableError() | DamagedError() | OSError():
            status, reason = 503, _outage(error)
            headers = {"Retry-After": str(RETRY_UNAVAILABLE_S)}
        case _:
            status, reason = 422, getattr(error, "cause", str(error))
    reason = in_page_words(reason) if role_of(request) is Role.OWNER else reason
    if request.scope["path"].startswith("/api/"):
        if remedy is None:
            return JSONResponse(
                {"detail": reason} | ({"forget": True} if gone else {}), status, headers
            )
        link = link_for(remedy, role_of(request))
        return JSONResponse({"detail": f"{reason} {link.advice}", "url": link.url}, status, headers)
    page = render_message(request, reason, status, remedy, forget=gone)
    page.headers.update(headers)
    return page


def _outage(error: Exception) -> str:
    """Log the full cause, which may name a path or a host, and give one that anyone may see."""
    log.error("%s", explain_os_error(error) if isinstance(error, OSError) else error)
    if isinstance(error, MovedError):
        return error.cause
    if isinstance(error, OSError):
        return f"The study can't use its disk: {error.strerror}. Try again in a moment."
    return "The study can't reach its database. Try again in a moment."


def _is_arriving(request: Request) -> bool:
    path, state = request.scope["path"], request.app.state
    if not ARRIVING.fullmatch(path):
        return bool(path.startswith(WAYS_IN))
    worker_id = links.signed_for(state.study, pass_of(request, state.study, Role.WORKER))
    return bool(worker_id) and not state.arrivals.is_at_work(worker_id)


def _from_another_site(request: Request) -> bool:
    """Whether another site's page asks for a change.

    Browsers send Sec-Fetch-Site over HTTPS and to loopback, and Origin everywhere. A request
    with neither is not from a browser, so no other site can have added a person's cookie to it.
    """
    if request.method in ("GET", "HEAD"):
        return False
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _within_size(receive: Receive, request: Request) -> Receive:
    size, most = 0, MAX_BODY_BYTES

    async def counting() -> Message:
        nonlocal size, most
        message = await receive()
        size += len(message.get("body", b""))
        if size > most == MAX_BODY_BYTES:
            most = await run_in_threadpool(_most_bytes, request)
        if size > most:
            raise HTTPException(413, f"The request is larger than {most:,} bytes.")
        return message

    return counting


def _most_bytes(request: Request) -> int:
    path, study = request.scope["path"], request.app.state.study
    if not path.startswith(("/api/owner/", "/owner/")):
        return MAX_DRAWING_BYTES if _may_hold_masks(request) else MAX_BODY_BYTES
    holder = links.holder(study, pass_of(request, study, Role.OWNER))
    if not (holder and holder.role is Role.OWNER):
        return MAX_BODY_BYTES
    return uploads.MOST_BYTES if path.startswith(UPLOADING) else MAX_DRAWING_BYTES


def _may_hold_masks(request: Request) -> bool:
    """Staff may send masks in any study, and workers and panelists in one that asks for shapes."""
    study = request.app.state.study
    roles = (Role.EXPERT, *((Role.WORKER, Role.PANELIST) if study.protocol.has_shapes else ()))
    has_pass = any(links.signed_for(study, pass_of(request, study, role)) for role in roles)
    return has_pass and bool(DRAWINGS.fullmatch(request.scope["path"]))


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return sending
