"""Where an expert approves instructions from a transcript or a student, one key each.

Anybody without an expert's or owner's pass gets 403.
"""

from fastapi import APIRouter, Request, Response

from trocar.errors import InputError
from trocar.study.folder import Study
from trocar.study.media.previews import Preview
from trocar.study.media.videos import ProcedureVideo
from trocar.study.review import instructions
from trocar.video.sound import has_sound
from trocar.web.access import ExpertId, Number, TheStudy
from trocar.web.bodies import Accepted
from trocar.web.staff.menu import After, Last, own_address, render_staff

router = APIRouter()


@router.get("/expert/instructions")
def next_instruction(
    request: Request, study: TheStudy, _: ExpertId, after: After = 0, last: Last = ""
) -> Response:
    waiting = instructions.waiting(study)
    if found := next((at for at in waiting if at > after), None):
        return own_address(f"/expert/instructions/{found}", last=last)
    return render_staff(request, "staff/instructions_done.html", skipped=len(waiting), last=last)


@router.get("/expert/instructions/{entry_id}")
def instruction_page(
    request: Request, study: TheStudy, _: ExpertId, entry_id: Number, last: Last = ""
) -> Response:
    spoken = instructions.get_instruction(study, entry_id)
    video, sound = _can_play(study, spoken)
    page = "staff/instruction.html"
    return render_staff(request, page, spoken=spoken, video=video, sound=sound, last=last)


@router.get("/api/instructions/{entry_id}/sound")
def sound(study: TheStudy, _: ExpertId, entry_id: Number) -> Response:
    wav = instructions.sound_of(study, entry_id)
    return Response(wav, media_type="audio/wav", headers={"Cache-Control": "no-store"})


@router.put("/api/instructions/{entry_id}", status_code=204)
def approve(
    study: TheStudy, expert_id: ExpertId, entry_id: Number, body: Accepted, seen: str
) -> None:
    instructions.decide(study, expert_id, entry_id, body.text, seen)


@router.delete("/api/instructions/{entry_id}", status_code=204)
def reject(study: TheStudy, expert_id: ExpertId, entry_id: Number, seen: str) -> None:
    instructions.decide(study, expert_id, entry_id, None, seen)


def _can_play(study: Study, spoken: instructions.Spoken) -> tuple[str | None, bool]:
    """The edition of the procedure's proxy if there is one, and whether it has sound."""
    try:
        video = ProcedureVideo.open(study, spoken.procedure_id)
    except InputError:  # The video file has moved. The text can be judged without it.
        return None, False
    preview = Preview.of(video)
    return preview.video.stem if preview.ready else None, has_sound(video.recording)
