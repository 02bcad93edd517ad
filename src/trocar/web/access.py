"""Signing in, and checking roles.

Following a link gives the browser a pass, which is a signed cookie that names one person. A route
says which role it needs by the type of an argument, such as `WorkerId`.
"""

import math
import time
from typing import Annotated

from fastapi import Depends, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from trocar.errors import NotAllowedError
from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.people import links
from trocar.study.people.links import Holder

Number = Annotated[int, Path(ge=0, lt=2**31)]

PASS_LIFE_S = 180 * 24 * 3600
RECHECK_S = 1.0
MOST_REMEMBERED = 10_000


class WithdrawnError(NotAllowedError):
    """The reply to any request of a worker who has withdrawn. The page then deletes its drafts."""

    def __init__(self, pseudonym: str) -> None:
        super().__init__(
            f"You have withdrawn, and your answers are erased. Your code was {pseudonym}."
        )
        self.pseudonym = pseudonym


class PassCache:
    """Remembers who holds each pass, so that saving an answer needs no query to find out.

    Every RECHECK_S it asks whether any pass has been revoked, and if so it empties itself.
    """

    def __init__(self) -> None:
        self._holders: dict[str, Holder | None] = {}
        self._endings = 0
        self._checked_at = -math.inf

    async def holder(self, study: Study, signed_pass: str) -> Holder | None:
        if links.signed_for(study, signed_pass) is None:
            return None
        if (asked_at := time.monotonic()) - self._checked_at >= RECHECK_S:
            endings = await run_in_threadpool(links.ended_passes, study)
            if endings != self._endings or len(self._holders) > MOST_REMEMBERED:
                self._holders = {}
            self._endings, self._checked_at = endings, asked_at
        # If the cache is emptied during the query, the result goes into the discarded dictionary.
        holders = self._holders
        if signed_pass not in holders:
            holders[signed_pass] = await run_in_threadpool(links.holder, study, signed_pass)
        return holders[signed_pass]

    def recheck(self) -> None:
        """Call this after revoking a pass, so that the very next request is refused."""
        self._checked_at = -math.inf


def home_of(role: Role) -> str:
    homes = {Role.WORKER: "/work", Role.PANELIST: "/panel", Role.OWNER: "/owner/home"}
    return homes.get(role, "/staff")


def pass_of(request: Request, study: Study, role: Role) -> str:
    return request.cookies.get(_cookie_name(request, study, role), "")


def give_pass(request: Request, response: Response, role: Role, signed_pass: str) -> None:
    name = _cookie_name(request, request.app.state.study, role)
    response.set_cookie(name, signed_pass, PASS_LIFE_S, secure=_secure(request), httponly=True)


def _cookie_name(request: Request, study: Study, role: Role) -> str:
    """A browser can be in several studies at once, and in each as staff, worker and panelist.

    The prefix stops any other host, such as one in the same university, from setting this cookie.
    """
    prefix = "__Host-" if _secure(request) else ""
    side = role if role in (Role.WORKER, Role.PANELIST) else "staff"
    return f"{prefix}trocar_{side}_{study.tag}"


def _secure(request: Request) -> bool:
    return bool(request.scope["scheme"] == "https")


async def _admit(request: Request, *roles: Role) -> Holder:
    study, passes = request.app.state.study, request.app.state.passes
    signed_pass = pass_of(request, study, roles[0])
    holder: Holder | None = await passes.holder(study, signed_pass)
    if holder is None and links.signed_for(study, signed_pass):
        if pseudonym := await run_in_threadpool(links.withdrawn_holder, study, signed_pass):
            raise WithdrawnError(pseudonym)
        raise NotAllowedError("Your link no longer works. Ask the study's owner for a new one.")
    if holder is None or holder.role not in roles:
        whom = "staff" if Role.STUDENT in roles else f"{roles[0]}s"
        raise NotAllowedError(f"This page is for {whom}. Open the link that you were given.")
    request.state.holder = holder
    return holder


async def _study(request: Request) -> Study:
    study: Study = request.app.state.study
    return study


async def _worker(request: Request) -> int:
    return (await _admit(request, Role.WORKER)).id


async def _panelist(request: Request) -> int:
    return (await _admit(request, Role.PANELIST)).id


async def _staff(request: Request) -> int:
    return (await _admit(request, Role.STUDENT, Role.EXPERT, Role.OWNER)).id


async def _expert(request: Request) -> int:
    return (await _admit(request, Role.EXPERT, Role.OWNER)).id


async def _owner(request: Request) -> int:
    return (await _admit(request, Role.OWNER)).id


TheStudy = Annotated[Study, Depends(_study)]
WorkerId = Annotated[int, Depends(_worker)]
PanelistId = Annotated[int, Depends(_panelist)]
StaffId = Annotated[int, Depends(_staff)]
ExpertId = Annotated[int, Depends(_expert)]
OWNER_ONLY = Depends(_owner)
OwnerId = Annotated[int, OWNER_ONLY]
