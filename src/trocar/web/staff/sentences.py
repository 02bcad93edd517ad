"""Where an expert reads the workers' sentences. Anybody but an expert or an owner gets 403."""

from fastapi import APIRouter, Request, Response

from trocar.study.media import frames
from trocar.study.review import screening
from trocar.web.access import ExpertId, Number, TheStudy
from trocar.web.bodies import Accepted
from trocar.web.staff.menu import After, Last, own_address, render_staff, staff_frame

router = APIRouter()


@router.get("/expert/sentences")
def next_sentence(
    request: Request,
    study: TheStudy,
    _: ExpertId,
    after: After = 0,
    question: str = "",
    every: bool = False,
    last: Last = "",
) -> Response:
    """Redirect to the next sentence in doubt or, with `every`, to the next of all sentences."""
    written = screening.list_screened(study)
    doubted = [each for each in written if each.doubt]
    queue = written if every else doubted
    sentence = next((s for s in queue if (s.annotation, s.question) > (after, question)), None)
    if sentence:
        path = f"/expert/sentences/{sentence.annotation}/{sentence.question}"
        return own_address(path, every=int(every), last=last)
    counts = {"skipped": len(doubted), "all": len(written)}
    return render_staff(request, "staff/sentences_done.html", last=last, **counts)


@router.get("/expert/sentences/{annotation_id}/{question}")
def sentence_page(
    request: Request,
    study: TheStudy,
    _: ExpertId,
    annotation_id: Number,
    question: str,
    every: bool = False,
    last: Last = "",
) -> Response:
    """It also opens for a sentence that was accepted or rejected, so the verdict can be changed."""
    sentence = screening.get_reviewed(study, annotation_id, question)
    written, frame = screening.list_screened(study), frames.get_frame(study, sentence.item)
    of_frame = [s for s in written if (s.item, s.question) == (sentence.item, question)]
    return render_staff(
        request,
        "staff/sentence.html",
        sentence=sentence,
        annotation=annotation_id,
        question=question,
        doubt=next((s.doubt for s in of_frame if s.annotation == annotation_id), None),
        frame=frame,
        shown=staff_frame(frame),
        others=[s for s in of_frame if s.annotation != annotation_id],
        waiting=sum(bool(each.doubt) for each in written),
        every=every,
        last=last,
    )


@router.put("/api/sentences/{annotation_id}/{question}", status_code=204)
def accept(
    study: TheStudy,
    expert_id: ExpertId,
    annotation_id: Number,
    question: str,
    body: Accepted,
    seen: str = "",
) -> None:
    screening.accept(study, expert_id, annotation_id, question, body.text, seen)


@router.delete("/api/sentences/{annotation_id}/{question}", status_code=204)
def reject(
    study: TheStudy, expert_id: ExpertId, annotation_id: Number, question: str, seen: str = ""
) -> None:
    screening.reject(study, expert_id, annotation_id, question, seen)
