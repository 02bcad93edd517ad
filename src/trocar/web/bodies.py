"""The JSON that the pages send and receive. The key of an answer is the id of its question."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from trocar.protocol.questions import MEDIA
from trocar.study.enums import Use
from trocar.study.media.views import Side, View

MAX_EXPLANATION = 1000
PROPOSAL = "proposed-answers"
"""The key of the suggested answers. No question can have it as its id."""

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
    """Answers by question id. The questions depend on the protocol, so `study` validates them."""

    @property
    def answers(self) -> dict[str, object]:
        return self.model_extra or {}


class ReferenceAnswers(Answered):
    """`about` is the explanation that workers read in training."""

    use: Use | None = None
    about: Annotated[str, Field(max_length=MAX_EXPLANATION)] | None = None


class FrameToAnswer(Answered):
    """All that a worker is told about an item, with their own answers so far, or null.

    `clip_url` is a frame's context strip. `about` is background, such as the item's phase.
    A clip also has `media`, with one entry, and a pair has it with two. Any suggested answers are
    under `PROPOSAL`.
    """

    url: str
    width: int
    height: int
    clip_url: str | None = None
    about: str | None = None
    questions: list[str]


def to_answer(url: str, view: View, query: str = "", /, **more: Any) -> FrameToAnswer:
    """Describe an item for the page. Its files' URLs begin with `url`, and each gets `query`."""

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
    """`pays` is `pays_cents` as it is shown, with its currency."""

    url: str
    task: str
    pays_cents: int
    pays: str
    frames: list[FrameToAnswer]
