"""Putting the web application together from its routes, its static files and the guard."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from trocar.errors import TrocarError
from trocar.study.folder import Study
from trocar.study.media.uploads import Files
from trocar.study.work.saving import Saver
from trocar.web import assistance, entrance
from trocar.web.access import PassCache
from trocar.web.arrivals import ArrivalQueue
from trocar.web.guard import Guard, refuse
from trocar.web.owner import (
    adding,
    home,
    jobs,
    models,
    pay,
    people,
    privacy,
    progress,
    protocol,
    results,
    uploading,
)
from trocar.web.panel import judging
from trocar.web.panel import pages as panel_pages
from trocar.web.rate_limits import Limits
from trocar.web.staff import (
    approval,
    clearing,
    disputes,
    frames,
    gold,
    instructions,
    masks,
    sentences,
    timeline,
)
from trocar.web.worker import api, pages, platforms, withdrawal

# Routes are tried in this order, so the busiest come first.
_ROUTES = (
    *(api, assistance, pages, withdrawal, entrance, platforms),
    *(timeline, clearing, frames, approval, disputes, gold, sentences, instructions, masks),
    *(panel_pages, judging),
    *(home, protocol, privacy, adding, people, progress, pay, results, models, jobs),
)
_USUAL_LIMITS = Limits()

# Windows takes these from its registry, where they can be wrong, and browsers then refuse the file.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    study: Study,
    limits: Limits | None = _USUAL_LIMITS,
    folders: Sequence[Path] = (),
    first_links: Sequence[str] = (),
) -> FastAPI:
    """Make the application. `limits=None` turns rate limits off, which simulated workers need.

    The owner may add files from `folders`. Each of the `first_links` signs the owner in once.
    """
    for suffix, media_type in _TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = FastAPI(openapi_url=None)
    app.state.study, app.state.saver = study, Saver(study)
    app.state.passes, app.state.arrivals = PassCache(), ArrivalQueue()
    app.state.files, app.state.first_links = Files(study, folders), entrance.FirstLinks(first_links)
    for routes in _ROUTES:
        app.include_router(routes.router)
    app.include_router(uploading.tus_router(study))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for error in (TrocarError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(error, refuse)
    app.add_middleware(Guard, limits=limits)
    return app
