"""The JSON that the pages send and receive. An answer stands under the id of its question."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from trocar.protocol.questions import MEDIA
from trocar.study.enums import Use
from trocar.study.media.views import Side, View

MAX_EXPLANATION = 1000
PROPOSAL = "proposed-answers"
"""No question can have this id."""

RowId = Annotated[int, Field(ge=0, lt=2**31)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Agreed(Body):
    version: str
    payee: str | None = None


class Payee(Body):
    payee: str


class Accepted(Body):
    text: str


class Answered(BaseModel, extra="allow"):
    """Which questions there are is the protocol's to say, so the study checks these."""

    @property
    def answers(self) -> dict[str, object]:
        return self.model_extra or {}


class ReferenceAnswers(Answered):
    """`about` is the explanation that workers read in training."""

    use: Use | None = None
    about: Annotated[str, Field(max_length=MAX_EXPLANATION)] | None = None


class FrameToAnswer(Answered):
    """All that a worker learns of an item. The answers in it are their own, and else null.

    `clip_url` is a frame's context strip. `about` is what a task tells of it, such as its phase.
    A clip also has `media`, with one entry, and a pair has it with two. An item may have answers
    to begin from, under `PROPOSAL`.
    """

    url: str
    width: int
    height: int
    clip_url: str | None = None
    about: str | None = None
    questions: list[str]


def to_answer(url: str, view: View, query: str = "", /, **more: Any) -> FrameToAnswer:
    """The item whose files lie at and under `url`. `query` goes into each of their addresses."""

    def address(path: str, *parts: str) -> str:
        return "?".join(filter(None, (url + path, "&".join(filter(None, (query, *parts))))))

    def medium(at: int, side: Side) -> dict[str, object]:
        picture = {"url": address("", f"side={at}"), "width": side.size[0], "height": side.size[1]}
        if side.duration_s is None:
            return picture
        timing = {"duration_s": side.duration_s, "frame_rate": side.frame_rate}
        return picture | {"video_url": address("/video", f"side={at}"), **timing}

    first, *others = view.sides
    if others or first.duration_s is not None:
        more[MEDIA] = [medium(at, side) for at, side in enumerate(view.sides)]
    strip_url = address("/clip") if view.has_context else None
    width, height = first.size
    return FrameToAnswer(url=address(""), width=width, height=height, clip_url=strip_url, **more)


def proposing(answers: Mapping[str, object] | None) -> dict[str, Any]:
    return {PROPOSAL: answers} if answers else {}


class AssignmentToDo(Body):
    """`pays` is `pays_cents` in words."""

    url: str
    task: str
    pays_cents: int
    pays: str
    frames: list[FrameToAnswer]
