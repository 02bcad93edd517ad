"""Who is asking. A route names the role that it needs by the type of an argument."""

import hashlib
from typing import Annotated

from fastapi import Depends, Path, Request

from trocar.study import links
from trocar.study.folder import Study
from trocar.study.schema.people import Role

Number = Annotated[int, Path(ge=0, lt=2**31)]


async def _study(request: Request) -> Study:
    study: Study = request.app.state.study
    return study


TheStudy = Annotated[Study, Depends(_study)]


def cookie_name(study: Study, role: Role) -> str:
    """One cookie for each study and role, so that a browser can be in several at once."""
    return f"trocar_{role}_{hashlib.sha256(study.key.encode()).hexdigest()[:8]}"


def pass_of(request: Request, study: Study, role: Role) -> str:
    return request.cookies.get(cookie_name(study, role), "")


def _worker(request: Request, study: TheStudy) -> int:
    return links.holder(study, pass_of(request, study, Role.WORKER), Role.WORKER)


def _expert(request: Request, study: TheStudy) -> int:
    return links.holder(study, pass_of(request, study, Role.EXPERT), Role.EXPERT)


WorkerId = Annotated[int, Depends(_worker)]
ExpertId = Annotated[int, Depends(_expert)]
