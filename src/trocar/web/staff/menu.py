"""What the staff's pages share: a menu that fits the role, paging, and the URLs of a frame."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from trocar.questions import asks_screened
from trocar.study import jobs
from trocar.study.enums import Clearance, Role
from trocar.study.folder import Study
from trocar.study.media import clearing
from trocar.study.media.frames import Frame
from trocar.study.media.views import Side, View
from trocar.study.review import derived_masks, disputes, drafts, instructions
from trocar.study.work import readiness
from trocar.web.bodies import FrameToAnswer, to_answer
from trocar.web.pages import render

T = TypeVar("T")

ROWS_A_PAGE = 50
PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Search = Annotated[str, Query(max_length=200, pattern=r"^[^\x00]*$")]
After = Annotated[int, Query(ge=0, lt=2**31)]
"""A queue goes on from this id, so that what was skipped does not come straight back."""
Last = Annotated[str, Query(pattern=r"^(/(expert|staff)(/[\w-]+)+)?$")]
"""The address of what was decided just before, so that it can be changed."""
_PARENTS = {"/owner/design": "/owner/protocol"}
"""Pages that the menu lacks, and the entry that stands for each."""


@dataclass(frozen=True)
class Entry:
    """A page in the menu, or a group of `entries`. `waiting` counts what is to be done there."""

    name: str
    url: str = ""
    waiting: int = 0
    entries: Sequence["Entry"] = ()

    @property
    def label(self) -> str:
        return f"{self.name} ({self.waiting:,})" if self.waiting else self.name


def render_staff(request: Request, template: str, **values: object) -> Response:
    role = request.state.holder.role
    menu = _menu(request.app.state.study, role)
    pages = {page.url: page.name for each in menu for page in each.entries or [each]}
    path = _PARENTS.get(request.url.path, request.url.path)
    here = max((url for url in pages if path.startswith(url)), key=len, default=None)
    roles = {"is_owner": role is Role.OWNER, "is_student": role is Role.STUDENT}
    values |= {"as_shown": staff_frame, "page_names": pages}
    closed = readiness.has_closed(request.app.state.study)
    return render(request, template, 200, menu=menu, here=here, closed=closed, **roles, **values)


def paged(rows: Sequence[T], page: int) -> tuple[Sequence[T], dict[str, int]]:
    """That page of the rows, and what a template needs for its pager."""
    pages = math.ceil(len(rows) / ROWS_A_PAGE)
    page = min(page, pages or 1)
    return rows[(page - 1) * ROWS_A_PAGE : page * ROWS_A_PAGE], {
        "page": page,
        "pages": pages,
        "count": len(rows),
    }


def own_address(path: str, **query: object) -> Response:
    """Redirect to the URL of one item in a queue, so that Back and Reload show the same item."""
    given = urlencode({name: value for name, value in query.items() if value})
    return RedirectResponse(f"{path}?{given}" if given else path, 303)


def staff_frame(frame: Frame, questions: Sequence[str] = (), /, **answers: Any) -> FrameToAnswer:
    """Describe a frame for staff. Its URLs have its edition, so no stale cached image is shown."""
    sides = frame.sides or (frame,)
    view = View(tuple(Side(s.size, s.duration_s, s.frame_rate) for s in sides), bool(frame.strip))
    edition = f"edition={sum(side.edition for side in sides)}"
    return to_answer(f"/api/frames/{frame.id}", view, edition, questions=[*questions], **answers)


def _menu(study: Study, role: Role) -> list[Entry]:
    protocol = study.protocol
    uncleared = clearing.counts(study)[Clearance.PENDING] if protocol.clearing.required else 0
    items = " and ".join(f"{each}s" for each in sorted(protocol.item_types, reverse=True))
    media = [
        Entry("Videos", "/staff/videos"),
        Entry("Clearing", "/staff/clearing", uncleared),
        Entry(items.capitalize(), "/staff"),
    ]
    if role is not Role.OWNER:
        return media + ([] if role is Role.STUDENT else [*_review(study)])
    return [
        Entry("Home", "/owner/home"),
        _group(
            "Set up",
            _owners(
                {
                    "Protocol": "protocol",
                    "Add files": "add",
                    "Privacy": "privacy",
                    "Sample": "sample",
                }
            ),
        ),
        *media,
        _group("Review", [*_review(study)]),
        Entry("Progress", "/owner"),
        _group("People", _owners({"Invite": "people", "Workers": "workers", "Pay": "pay"})),
        _group(
            "Results",
            _owners(
                {"Report and data": "results", "Models": "models", "Check and back up": "upkeep"}
            ),
        ),
        Entry("Jobs", "/owner/jobs", jobs.count_jobs(study, unfinished=True)),
    ]


def _review(study: Study) -> Iterator[Entry]:
    protocol = study.protocol
    yield Entry("Drafts", "/expert/drafts", drafts.count(study))
    yield Entry("Second opinion", "/expert/opinions")
    yield Entry("Disputed", "/expert/disputes", disputes.count(study))
    if any(task.gold_per_assignment for task in protocol.crowd_tasks):
        yield Entry("New gold", "/expert/new-gold")
    if derived_masks.has_any(study):
        yield Entry("Masks", "/expert/masks", len(derived_masks.waiting(study)))
    if spoken := len(instructions.waiting(study)):
        yield Entry("Instructions", "/expert/instructions", spoken)
    if asks_screened(protocol):
        yield Entry("Sentences", "/expert/sentences")


def _owners(pages: dict[str, str]) -> list[Entry]:
    return [Entry(name, f"/owner/{page}") for name, page in pages.items()]


def _group(name: str, entries: Sequence[Entry]) -> Entry:
    return Entry(name, waiting=sum(each.waiting for each in entries), entries=entries)
