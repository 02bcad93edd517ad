"""What the staff's pages share: a menu that fits the role, and the addresses of a frame."""

from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from trocar.questions import asks_screened
from trocar.study.enums import Clearance, Role
from trocar.study.folder import Study
from trocar.study.media import clearing
from trocar.study.media.frames import Frame
from trocar.study.media.views import Side, View
from trocar.study.review import derived_masks, disputes, drafts, instructions
from trocar.study.work import readiness
from trocar.web.bodies import FrameToAnswer, to_answer
from trocar.web.pages import render

PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Search = Annotated[str, Query(max_length=200, pattern=r"^[^\x00]*$")]
After = Annotated[int, Query(ge=0, lt=2**31)]
"""A queue goes on from this id, so that what was skipped does not come straight back."""
Last = Annotated[str, Query(pattern=r"^(/(expert|staff)(/[\w-]+)+)?$")]
"""The address of what was decided just before, so that it can be changed."""


def render_staff(request: Request, template: str, **values: object) -> Response:
    role = request.state.holder.role
    menu = _menu(request.app.state.study, role)
    here = max((url for url in menu if request.url.path.startswith(url)), key=len, default=None)
    roles = {"is_owner": role is Role.OWNER, "is_student": role is Role.STUDENT}
    values |= {"as_shown": staff_frame}
    closed = readiness.has_closed(request.app.state.study)
    return render(request, template, 200, menu=menu, here=here, closed=closed, **roles, **values)


def own_address(path: str, **query: object) -> Response:
    """Each thing in a queue has its own address, so that Back and Reload show that very thing."""
    given = urlencode({name: value for name, value in query.items() if value})
    return RedirectResponse(f"{path}?{given}" if given else path, 303)


def staff_frame(frame: Frame, questions: Sequence[str] = (), /, **answers: Any) -> FrameToAnswer:
    """The edition in its addresses keeps a browser from showing an older one that it has cached."""
    sides = frame.sides or (frame,)
    view = View(tuple(Side(s.size, s.duration_s, s.frame_rate) for s in sides), bool(frame.strip))
    edition = f"edition={sum(side.edition for side in sides)}"
    return to_answer(f"/api/frames/{frame.id}", view, edition, questions=[*questions], **answers)


def _menu(study: Study, role: Role) -> dict[str, str]:
    protocol = study.protocol
    uncleared = clearing.counts(study)[Clearance.PENDING] if protocol.clearing.required else 0
    items = " and ".join(f"{each}s" for each in sorted(protocol.item_types, reverse=True))
    menu = {
        "/staff/videos": "Videos",
        "/staff/clearing": _counted("Clearing", uncleared),
        "/staff": items.capitalize(),
    }
    if role is not Role.STUDENT:
        menu["/expert/drafts"] = _counted("Drafts", drafts.count(study))
        menu["/expert/opinions"] = "Second opinion"
        menu["/expert/disputes"] = _counted("Disputed", disputes.count(study))
        if any(task.gold_per_assignment for task in protocol.crowd_tasks):
            menu["/expert/new-gold"] = "New gold"
        if derived_masks.has_any(study):
            menu["/expert/masks"] = _counted("Masks", len(derived_masks.waiting(study)))
        if spoken := len(instructions.waiting(study)):
            menu["/expert/instructions"] = _counted("Instructions", spoken)
        if asks_screened(protocol):
            menu["/expert/sentences"] = "Sentences"
    if role is Role.OWNER:
        menu |= {"/owner": "Progress", "/owner/workers": "Workers", "/owner/jobs": "Jobs"}
    return menu


def _counted(label: str, waiting: int) -> str:
    return f"{label} ({waiting:,})" if waiting else label
