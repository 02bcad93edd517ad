"""Resumable uploads, by the tus protocol. Anybody without an owner's pass gets 403."""

import json
import os
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request
from filelock import FileLock, Timeout
from tuspyserver import create_tus_router

from trocar.errors import InputError, NotFoundError
from trocar.study.folder import Study
from trocar.study.media import uploads
from trocar.web.access import OWNER_ONLY

_ID = re.compile("[0-9a-f]{32}")


def tus_router(study: Study) -> APIRouter:
    """The library stores a piece before it asks who sent it, so an outer router checks first."""

    def check(metadata: dict[str, str], upload: dict[str, Any]) -> None:
        uploads.clear_abandoned(study)
        uploads.check_upload(study, metadata.get("filename", ""), upload["size"])

    tus = create_tus_router(
        prefix="api/owner/uploads",
        files_dir=str(uploads.unfinished_folder(study)),
        max_size=uploads.MOST_BYTES,
        days_to_keep=30,
        pre_create_hook=check,
    )
    router = APIRouter(dependencies=[OWNER_ONLY, Depends(_alone)])
    router.include_router(tus)
    return router


def keep_finished(study: Study, upload_id: str) -> Path:
    """Give a whole upload its name, among the study's uploads."""
    file = _file_of(study, upload_id)
    state = _state_of(file)
    if not state["offset"] == state["size"] == file.stat().st_size:
        raise InputError("That upload is not finished. Choose the file again.")
    kept = uploads.keep(study, file, state["metadata"]["filename"])
    for suffix in (".info", ".lock"):
        file.with_suffix(suffix).unlink(missing_ok=True)
    return kept


async def _alone(request: Request) -> AsyncIterator[None]:
    """Let one request at a time add to an upload, after cutting the file to its recorded length.

    The library appends, so what a killed server wrote beyond that would be in the file twice.
    """
    if "upload-concat" in request.headers or (
        request.method == "POST" and int(request.headers.get("content-length", 0))
    ):
        raise InputError("Create an upload with no content, and then send its pieces in order.")
    if not (upload_id := request.path_params.get("uuid")):
        yield
        return
    file = _file_of(request.app.state.study, upload_id)
    try:
        held = FileLock(file.with_suffix(".lock"), thread_local=False).acquire(blocking=False)
    except Timeout:
        raise HTTPException(423, "This file is being uploaded in another tab.") from None
    with held:
        if (offset := _state_of(file)["offset"]) > file.stat().st_size:
            raise NotFoundError("Some of that upload is lost, so it starts again.")
        os.truncate(file, offset)
        yield
    if not file.exists():
        file.with_suffix(".lock").unlink(missing_ok=True)


def _file_of(study: Study, upload_id: str) -> Path:
    file = uploads.unfinished_folder(study) / upload_id
    if not (_ID.fullmatch(upload_id) and file.is_file() and file.with_suffix(".info").is_file()):
        raise NotFoundError("There is no such upload.")
    return file


def _state_of(file: Path) -> Any:
    return json.loads(file.with_suffix(".info").read_text())
