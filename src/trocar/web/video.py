"""Sending a clip, in whatever ranges a browser asks for."""

import os
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import FileResponse
from starlette.datastructures import MutableHeaders

from trocar.errors import NotFoundError
from trocar.web.pages import CACHED_PRIVATELY


def video_response(request: Request, path: Path) -> Response:
    """Send a clip with no date, ETag or name, which would let a worker recognise a gold clip."""
    if not path.is_file():
        raise NotFoundError("The clip's file is not there.")
    if "if-range" in request.headers:  # We send no date or ETag, so the condition can't hold.
        del MutableHeaders(scope=request.scope)["range"]
    return _UndatedFile(path, media_type="video/mp4", headers=CACHED_PRIVATELY)


class _UndatedFile(FileResponse):
    def set_stat_headers(self, stat_result: os.stat_result) -> None:
        self.headers["content-length"] = str(stat_result.st_size)
