"""Adding videos, labels and transcripts, and sampling."""

from typing import Annotated, Literal

from fastapi import Request, Response
from pydantic import Field

from trocar.errors import InputError
from trocar.study.media import uploads
from trocar.study.media.frames import count_frames
from trocar.study.media.sources import list_sources
from trocar.video.sampling import PER_PHASE
from trocar.web.access import TheStudy
from trocar.web.bodies import Body
from trocar.web.owner.forms import Next, TheFiles, job, owner_router
from trocar.web.owner.uploading import keep_finished
from trocar.web.staff.menu import PageNumber, Search, paged, render_staff

router = owner_router()
HERE = Next(url="/owner/add")

Number = Annotated[int, Field(ge=1, le=10_000)]


class Upload(Body):
    upload: str


class File(Body):
    file: str


class Videos(Body):
    files: list[str] = Field(max_length=1000)
    meaning: Literal["operations", "separate", "parts", "clips"] = "operations"


class Labels(File):
    images: str | None = None
    unannotated: Literal["empty", "unlabelled"] | None = None
    approved: bool = False
    proposals: bool = False
    subfolders: bool = False


class Transcript(File):
    procedure: str | None = None


class Sampling(Body):
    per_phase: Number | None = None
    clips_per_phase: Number | None = None
    clip_seconds: float | None = None
    phases: str | None = None


@router.get("/owner/add")
def add_page(
    request: Request, study: TheStudy, files: TheFiles, page: PageNumber = 1, search: Search = ""
) -> Response:
    uploads.clear_abandoned(study)
    listed, sources = files.listed(), list_sources(study).values()
    known = {source.path for own in sources for source in own}
    new = [
        f
        for f in listed
        if f.kind == "video"
        and f.path.resolve() not in known
        and search.casefold() in f.name.casefold()
    ]
    videos, paging = paged(new, page)
    return render_staff(
        request,
        "owner/add.html",
        files=listed,
        videos=videos,
        uploaded=[each for each in listed if each.path.parent == files.roots[0]],
        known=known,
        procedures=[own[0].procedure for own in sources],
        has_folders=bool(files.given),
        most_gb=uploads.MOST_BYTES // 10**9,
        search=search,
        **paging,
    )


@router.post("/api/owner/files")
def keep_upload(request: Request, study: TheStudy, finished: Upload) -> Next | None:
    """An archive is unpacked by a job."""
    kept = keep_finished(study, finished.upload)
    return job(request, "unpack", archive=str(kept)) if kept.suffix.lower() == ".zip" else None


@router.post("/api/owner/files/delete")
def delete_upload(files: TheFiles, chosen: File) -> Next:
    files.delete(chosen.file)
    return HERE


@router.post("/api/owner/videos")
def add_videos(request: Request, files: TheFiles, chosen: Videos) -> Next:
    if not (paths := [str(files.path_of(key)) for key in chosen.files]):
        raise InputError("Tick the videos to add.")
    return job(request, "add_videos", files=paths, meaning=chosen.meaning)


@router.post("/api/owner/labels")
def add_labels(request: Request, files: TheFiles, chosen: Labels) -> Next:
    paths = {
        "file": str(files.path_of(chosen.file)),
        "images": chosen.images and str(files.path_of(chosen.images)),
    }
    return job(request, "import", **chosen.model_dump() | paths, allowed=[*map(str, files.given)])


@router.post("/api/owner/transcripts")
def add_transcript(request: Request, files: TheFiles, chosen: Transcript) -> Next:
    return job(
        request, "transcript", file=str(files.path_of(chosen.file)), procedure=chosen.procedure
    )


@router.get("/owner/sample")
def sample_page(request: Request, study: TheStudy, files: TheFiles) -> Response:
    counts = {"videos": len(list_sources(study)), "items": count_frames(study)}
    return render_staff(
        request, "owner/sample.html", files=files.listed(), per_phase=PER_PHASE, **counts
    )


@router.post("/api/owner/sample")
def sample(request: Request, files: TheFiles, asked: Sampling) -> Next:
    phases = asked.phases and str(files.path_of(asked.phases))
    return job(request, "sample", **asked.model_dump() | {"phases": phases})
