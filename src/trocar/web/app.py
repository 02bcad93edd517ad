"""The application: its routes, its guards, and how errors become replies."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from trocar.errors import NotAllowedError, NotFoundError, TrocarError
from trocar.study.folder import Study
from trocar.web import entrance, expert, worker_api, worker_pages
from trocar.web.pages import render

MAX_BODY_BYTES = 16_384
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(study: Study) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.study = study
    for routes in (entrance, worker_pages, worker_api, expert):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for error in (TrocarError, RequestValidationError, HTTPException):
        app.add_exception_handler(error, _refuse)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.middleware("http")(_guard)
    return app


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    """Refuse a change that another site's page asks for, and put the headers on every reply."""
    foreign = request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
    if foreign and request.method not in ("GET", "HEAD"):
        response = _refuse(request, NotAllowedError("Another site may not do that."))
    else:
        response = await proceed(request)
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, reason = error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            status, reason = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
        case NotFoundError():
            status, reason = 404, str(error)
        case NotAllowedError():
            status, reason = 403, str(error)
        case _:
            status, reason = 422, str(error)
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": reason}, status)
    return render(request, "message.html", status, message=reason)
