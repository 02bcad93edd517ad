"""Drawing the privacy masks and the crop on a real frame. They are saved as the protocol is."""

from typing import Annotated

from fastapi import Query, Request, Response

from trocar.formats.images import encode_jpeg
from trocar.study.media.sources import list_sources
from trocar.study.media.videos import ProcedureVideo
from trocar.study.protocol import editing
from trocar.web.access import Number, TheStudy
from trocar.web.owner.forms import owner_router
from trocar.web.staff.menu import render_staff

router = owner_router()


@router.get("/owner/privacy")
def page(request: Request, study: TheStudy) -> Response:
    """A video's `own` is the index of its entry in `privacy.procedures`, if it has one."""
    editable = editing.read_editable(study)
    privacy = editable.protocol.privacy
    videos = [
        {
            "id": at,
            "name": source.procedure,
            "own": next(
                (n for n, own in enumerate(privacy.procedures) if own.is_for(source.procedure)),
                None,
            ),
        }
        for at, (source, *_) in list_sources(study).items()
    ]
    given = {"privacy": privacy.model_dump(mode="json"), "seen": editable.version, "videos": videos}
    return render_staff(request, "owner/privacy.html", given=given)


@router.get("/api/owner/videos/{procedure_id}/picture")
def picture(
    study: TheStudy, procedure_id: Number, at: Annotated[float, Query(ge=0, le=1)] = 0.5
) -> Response:
    image = ProcedureVideo.open(study, procedure_id).uncropped(at)
    return Response(encode_jpeg(image, quality=85), media_type="image/jpeg")
