"""Sending a clip, in whatever ranges a browser asks for."""

import os
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import FileResponse
from starlette.datastructures import MutableHeaders

from trocar.errors import NotFoundError


def video_response(request: Request, path: Path) -> Response:
    """The bytes alone. A file's date, tag or name would let a worker recognise a gold clip."""
    if not path.is_file():
        raise NotFoundError("The clip's file is not there.")
    if "if-range" in request.headers:  # No date or tag is sent, so none that comes can match.
        del MutableHeaders(scope=request.scope)["range"]
    headers = {"Cache-Control": "private, max-age=600", "Vary": "Cookie"}
    return _UndatedFile(path, media_type="video/mp4", headers=headers)


class _UndatedFile(FileResponse):
    def set_stat_headers(self, stat_result: os.stat_result) -> None:
        self.headers["content-length"] = str(stat_result.st_size)
