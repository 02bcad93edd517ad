"""What the pages share: templates, and frame images."""

import hashlib
import re
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from trocar.crowd.shapes.overlap import extent
from trocar.errors import Remedy
from trocar.masks import svg_path
from trocar.money import format_money
from trocar.protocol.instruments import Instrument
from trocar.questions import kinds_of, text
from trocar.study.enums import Role
from trocar.study.people import links
from trocar.web.access import home_of, pass_of
from trocar.web.bodies import MAX_EXPLANATION
from trocar.web.remedies import in_page_words, link_for

PHOTOS = "/owner/photos?name="
CACHED_PRIVATELY = {"Cache-Control": "private, max-age=600", "Vary": "Cookie"}


def _picture_url(instrument: Instrument) -> str:
    picture = instrument.picture or ""
    return picture if picture.startswith(PHOTOS) else f"/instruments/{instrument.id}"


_TEMPLATES = Environment(
    loader=PackageLoader("trocar.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {}  # Unsorted, so that a form keeps its order.
_TEMPLATES.globals |= {
    "max_characters": text.MAX_CHARACTERS,
    "max_explanation": MAX_EXPLANATION,
    "format_money": format_money,
    "svg_path": svg_path,
    "extent": extent,
    "picture_url": _picture_url,
    "in_page_words": in_page_words,
}


def render(request: Request, template: str, status: int = 200, **values: object) -> Response:
    """Every page gets the protocol in force, and the kind of each of its questions."""
    protocol = request.app.state.study.protocol
    shared = {"title": protocol.title, "protocol": protocol, "kinds": kinds_of(protocol)}
    return _render(request, template, status, **shared | values)


def render_message(
    request: Request,
    message: str,
    status: int = 200,
    remedy: Remedy | None = None,
    forget: str | None = None,
) -> Response:
    """A page with one message. It makes no query, so it also works while the database is down.

    If `forget` is a worker's pseudonym, the browser deletes what it has stored for that worker.
    """
    shown = {"message": message, "remedy": remedy, "forget": forget}
    title, back = request.app.state.study.last_known_title, {} if forget else _ways_back(request)
    return _render(request, "message.html", status, title=title, ways_back=back, **shown)


def role_of(request: Request) -> Role | None:
    """The role of the person who is asking. It is None until the route has checked their pass."""
    holder = getattr(request.state, "holder", None)
    return holder.role if holder else None


def frame_response(path: Path) -> Response:
    """Send an image with no date or ETag, which would let a worker recognise a gold frame."""
    return Response(path.read_bytes(), media_type="image/jpeg", headers=CACHED_PRIVATELY)


def _ways_back(request: Request) -> dict[str, str]:
    """Link texts by URL: the previous page, and the home page of each role that is signed in."""
    study, ways = request.app.state.study, {}
    came_from = urlsplit(request.headers.get("referer", ""))
    if came_from.netloc == request.url.netloc and re.fullmatch(r"(/[\w-]+)+", came_from.path):
        ways[urlunsplit(("", "", came_from.path, came_from.query, ""))] = "Go back"
    for role in (Role.EXPERT, Role.WORKER, Role.PANELIST):
        if links.signed_for(study, pass_of(request, study, role)):
            ways[home_of(role)] = (
                "Go to the staff's pages" if role is Role.EXPERT else "Go to your work"
            )
    if request.url.path in ways:
        ways[request.url.path] = "Try again"
    return ways


def _render(request: Request, template: str, status: int, **values: object) -> Response:
    # Studies served in turn at one address share the browser's storage. This keeps them apart.
    tag = hashlib.sha256(f"storage {request.app.state.study.key}".encode()).hexdigest()[:8]
    link = partial(link_for, role=role_of(request))
    page = _TEMPLATES.get_template(template).render(values, study_tag=tag, link_for=link)
    return HTMLResponse(page, status)
