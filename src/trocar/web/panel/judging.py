"""Where a panelist judges instructions blind. Anybody without a panelist's pass gets 403."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import RedirectResponse

from trocar.crowd.judging import Verdict
from trocar.study.panel import judging
from trocar.web.access import PanelistId, TheStudy
from trocar.web.bodies import Body
from trocar.web.pages import frame_response, render

router = APIRouter()

Key = Annotated[str, Path(pattern=r"^[0-9a-f]{1,40}$")]


class Said(Body):
    """The verdicts on sentences A and B, in that order. None is "can't tell" or "neither"."""

    right: tuple[bool | None, bool | None]
    harmful: tuple[bool | None, bool | None]
    better: Literal[0, 1] | None


@router.get("/judge")
def next_matchup(study: TheStudy, judge_id: PanelistId, after: str = "") -> Response:
    key = judging.standing(study, judge_id).following(after)
    return RedirectResponse(f"/judge/{key}" if key else "/panel", 303)


@router.get("/judge/{key}")
def matchup_page(request: Request, study: TheStudy, judge_id: PanelistId, key: Key) -> Response:
    return render(request, "panel/judge.html", key=key, sheet=judging.sheet(study, judge_id, key))


@router.get("/api/judge/{key}")
def image(study: TheStudy, _: PanelistId, key: Key) -> Response:
    return frame_response(judging.image_of(study, key))


@router.put("/api/judge/{key}", status_code=204)
def save(study: TheStudy, judge_id: PanelistId, key: Key, said: Said) -> None:
    judging.save(study, judge_id, key, Verdict(said.right, said.harmful, said.better))
