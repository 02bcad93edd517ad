"""Sending an item's image, context strip or video. One route function serves all three."""

from pathlib import Path
from typing import Annotated

from fastapi import Query, Request, Response

from trocar.study.media.views import Part
from trocar.web.pages import frame_response
from trocar.web.video import video_response

WhichSide = Annotated[int, Query(ge=0, le=1)]
"""Which side of a pair: 0 is the left, and 1 the right."""

_PARTS = {"clip": Part.STRIP, "video": Part.VIDEO}


def part_asked(request: Request) -> Part:
    """An item's address gives its image, with /clip its context strip, and with /video a clip."""
    return _PARTS.get(request.url.path.rpartition("/")[2], Part.IMAGE)


def file_response(request: Request, path: Path) -> Response:
    is_video = part_asked(request) is Part.VIDEO
    return video_response(request, path) if is_video else frame_response(path)
