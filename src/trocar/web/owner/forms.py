"""What the owner's forms share. Each sends JSON, and is told which page comes next."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request

from trocar.study.media.uploads import Files
from trocar.web.access import OWNER_ONLY
from trocar.web.bodies import Body
from trocar.workflows.jobs import start_job


class Next(Body):
    url: str


def owner_router() -> APIRouter:
    """Anybody without an owner's pass gets 403 from all its routes."""
    return APIRouter(dependencies=[OWNER_ONLY])


def job(request: Request, workflow: str, **arguments: Any) -> Next:
    started = start_job(request.app.state.study, workflow, request.state.holder.id, **arguments)
    return Next(url=f"/owner/jobs/{started.id}")


async def _files(request: Request) -> Files:
    files: Files = request.app.state.files
    return files


TheFiles = Annotated[Files, Depends(_files)]
