"""Where an expert decides disputed frames. Anybody without an expert's or owner's pass gets 403."""

from collections.abc import Mapping, Sequence

from fastapi import APIRouter, Request, Response

from trocar.questions import kinds_of
from trocar.questions.graded import GradedKind
from trocar.study.review import disputes, opinions
from trocar.study.review.disputes import Dispute
from trocar.web.access import ExpertId, Number, TheStudy
from trocar.web.bodies import Answered
from trocar.web.staff.menu import After, Last, own_address, render_staff

router = APIRouter()


@router.get("/expert/disputes")
def next_dispute(
    request: Request,
    study: TheStudy,
    _: ExpertId,
    after: After = 0,
    question: str = "",
    last: Last = "",
) -> Response:
    """Redirect to the first undecided frame whose id comes `after` the given one."""
    if found := disputes.following(study, after, question):
        return own_address(f"/expert/disputes/{found[0]}/{found[1]}", last=last)
    return render_staff(
        request, "staff/disputes_done.html", skipped=disputes.count(study), last=last
    )


@router.get("/expert/disputes/{frame_id}/{question}")
def dispute_page(
    request: Request, expert_id: ExpertId, frame_id: Number, question: str, last: Last = ""
) -> Response:
    """Offer a key for each camp, or group of workers who agree. A decision can be changed."""
    dispute = disputes.get_dispute(request.app.state.study, frame_id, question)
    choices = [{question: camp.answer} for camp in dispute.camps]
    return render_camps(request, "staff/dispute.html", expert_id, dispute, choices, last)


@router.put("/api/disputes/{frame_id}", status_code=204)
def decide(
    study: TheStudy, expert_id: ExpertId, frame_id: Number, body: Answered, seen: str | None = None
) -> None:
    """The page sends the answer that it showed, so that exactly this becomes the reference."""
    disputes.decide(study, expert_id, frame_id, body.answers, seen)


def render_camps(
    request: Request,
    template: str,
    expert_id: int,
    dispute: Dispute,
    choices: Sequence[Mapping[str, object]],
    last: str,
) -> Response:
    """Render a page on which the expert picks one of these answers. It shows any reference too."""
    study = request.app.state.study
    opinions.reveal(study, expert_id, dispute.frame.id)
    kinds = kinds_of(study.protocol)
    to_send = [{name: kinds[name].dump(own[name]) for name in own} for own in choices]
    kind = kinds[dispute.question]
    assert isinstance(kind, GradedKind)
    settled, camps = kind.contrast(dispute.camps, dispute.frame.size)
    offered = {"dispute": dispute, "choices": choices, "to_send": to_send}
    return render_staff(request, template, last=last, settled=settled, camps=camps, **offered)
