"""Editing the protocol in a form, with a review and a preview before anything is applied."""

from functools import cache
from typing import Any
from urllib.parse import parse_qs, quote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import ValidationError

from trocar.errors import InputError, NotAllowedError
from trocar.money import format_money
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument
from trocar.protocol.questions import QUESTION_TYPES
from trocar.questions import asks_screened, kinds_of
from trocar.study.folder import Study
from trocar.study.media import frames
from trocar.study.media.views import Side, View
from trocar.study.notes import Note, write_note
from trocar.study.protocol import editing, photos
from trocar.study.protocol.applying import try_protocol
from trocar.web.access import TheStudy
from trocar.web.bodies import Body, to_answer
from trocar.web.owner.forms import Next, owner_router
from trocar.web.pages import PHOTOS, render
from trocar.web.remedies import in_page_words
from trocar.web.staff.menu import render_staff, staff_frame

router = owner_router()


class Edit(Body):
    """Top-level settings, and the version of the file that the page was made from."""

    settings: dict[str, Any]
    seen: str


class Review(Body):
    """Each change is a key, what it was and what it will be."""

    changes: list[tuple[str, Any, Any]]
    notices: list[str]


@router.get("/owner/protocol")
def form(request: Request, study: TheStudy) -> Response:
    editable = editing.read_editable(study)
    photos.clear_unused(study, editable.protocol)
    given = {"settings": editable.protocol.model_dump(mode="json"), "seen": editable.version}
    return render_staff(request, "owner/protocol.html", given=given | _schemas())


@router.post("/api/owner/protocol/review")
def review(study: TheStudy, edit: Edit) -> Review:
    """What the edit would change, and cost. Nothing is stored."""
    applied, before, after = try_protocol(study, protocol := _edited(study, edit))
    notices = [in_page_words(notice.text) for notice in applied.notices]
    if protocol.is_paid or before.least_to_finish_cents:
        was, now = (
            format_money(cost.least_to_finish_cents, own.pay.currency)
            for cost, own in ((before, study.protocol), (after, protocol))
        )
        each = sum(task.cost_cents(100 * task.workers_per_item) for task in protocol.crowd_tasks)
        notices.append(
            f"Finishing the work on offer will cost at least {now}"
            + f", where it was {was}" * (was != now)
            + f". Each 100 items cost {format_money(each, protocol.pay.currency)}, before fees."
        )
    return Review(changes=[(c.key, c.old, c.new) for c in applied.changes], notices=notices)


@router.put("/api/owner/protocol")
def apply(study: TheStudy, edit: Edit) -> Next:
    _edited(study, edit)
    editing.save(study, edit.settings, edit.seen)
    write_note(
        study, Note.PRIVACY_CHECKED if [*edit.settings] == ["privacy"] else Note.PROTOCOL_READ
    )
    return Next(url="/owner/home")


@router.post("/owner/protocol/preview")
async def preview(request: Request, study: TheStudy) -> Response:
    """What a worker would see. A form posts the edit, so that it opens in a tab of its own."""
    try:
        edit = Edit.model_validate_json(parse_qs(await request.body()).get(b"edit", [b""])[0])
    except (ValidationError, UnicodeError):
        raise InputError("Open the preview from the page Protocol.") from None
    return await run_in_threadpool(_preview, request, study, edit)


@router.post("/api/owner/photos")
async def add_photo(request: Request, study: TheStudy) -> str:
    """The body is the picture. Gives its name for the protocol."""
    return await run_in_threadpool(photos.add_photo, study, await request.body())


@router.get("/owner/photos")
def photo(study: TheStudy, name: str) -> Response:
    return FileResponse(photos.photo_path(study, name, editing.read_editable(study).protocol))


def _edited(study: Study, edit: Edit) -> Protocol:
    """The protocol after the edit. A browser may not make a setting name a file of its choice."""
    known = editing.read_editable(study).protocol
    protocol = editing.changed(study, edit.settings, edit.seen)
    if protocol.assistance.model != known.assistance.model:
        raise NotAllowedError("The model for assistance can't be changed on a page.")
    for picture in {each.picture for each in protocol.classes} - {None}:
        photos.photo_path(study, picture or "", known)
    return protocol


def _preview(request: Request, study: Study, edit: Edit) -> Response:
    protocol, screens = _edited(study, edit), []
    shown = {
        key: tuple(map(_with_address, getattr(protocol, key)))
        for key in ("instruments", "structures")
    }
    protocol = protocol.model_copy(update=shown)
    items = frames.find_frames(study, "", "", 0, 200)[0]
    for task in protocol.crowd_tasks or [
        t for t in protocol.all_tasks.values() if t.graded_questions
    ]:
        questions = [question.id for question in task.questions]
        unanswered = dict.fromkeys(questions)
        if item := next((each for each in items if each.type is task.item_type), None):
            screens.append(staff_frame(item, questions, **unanswered))
        else:
            view = View((Side((640, 480), None, None),), has_context=False)
            screens.append(
                to_answer(
                    "/static/owner/no-frame.svg", view, task.id, questions=questions, **unanswered
                )
            )
    return render(
        request,
        "owner/preview.html",
        title=protocol.title,
        protocol=protocol,
        kinds=kinds_of(protocol),
        is_screened=asks_screened(protocol),
        lessons={},
        screens=[screen.model_dump(mode="json") for screen in screens],
    )


def _with_address(instrument: Instrument) -> Instrument:
    """Give the picture as a URL of its own, since the protocol in force may not have it yet."""
    address = instrument.picture and f"{PHOTOS}{quote(instrument.picture)}"
    return instrument.model_copy(update={"picture": address})


@cache
def _schemas() -> dict[str, Any]:
    kinds = {name: kind.model_json_schema() for name, kind in QUESTION_TYPES.items()}
    return {"schema": Protocol.model_json_schema(), "kinds": kinds}
