"""A procedure's timeline page, and its API. Anybody but staff gets 403."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from trocar.errors import Action, InputError, NotAllowedError, NotFoundError, Remedy
from trocar.formats.phases import as_phase_table
from trocar.protocol.tasks import ItemType
from trocar.study import jobs
from trocar.study.enums import Clearance, EntryKind, JobState
from trocar.study.folder import Study
from trocar.study.media import sampled_clips, sources, storing, timeline_edits
from trocar.study.media.previews import Preview
from trocar.study.media.timeline import Entry, read_timelines
from trocar.study.media.videos import ProcedureVideo
from trocar.study.media.visibility import BARRED, cut_of
from trocar.study.review.coverage import coverage
from trocar.study.work import readiness
from trocar.video.clips import Cut
from trocar.video.proxy import THUMBNAILS
from trocar.web.access import Number, StaffId, TheStudy
from trocar.web.bodies import Body, RowId
from trocar.web.pages import CACHED_PRIVATELY
from trocar.web.staff import cutting
from trocar.web.staff.menu import PageNumber, Search, paged, render_staff
from trocar.workflows.jobs import start_job

router = APIRouter()

PHASE_KEYS = "1234567890qwertyuop"


class Edit(Body):
    add: tuple[Entry, ...] = ()
    remove: tuple[Entry, ...] = ()


class Wanted(Body):
    index: int


class WantedClip(Body):
    """The indices of the clip's first and last frame."""

    first: int
    last: int


class ClipShown(Body):
    id: int
    start_s: float
    end_s: float
    state: Literal["ready", "being cut", "not cut"]


class Awaited(Body):
    job: RowId | None = None


class Prepared(Body):
    """Once `share` is 1, frame i shows from `edges_s[i]` up to `edges_s[i + 1]`."""

    share: float
    job: int | None
    edges_s: list[float]
    edition: str


class TimelineShown(Body):
    """`frames_s` are the times of the frames that the study has.

    `edition` identifies the preview video. `missing` is what the study lacks to admit workers.
    """

    entries: Sequence[Entry]
    frames_s: list[float]
    clips: list[ClipShown]
    edition: str
    missing: list[str]


@router.get("/staff/videos")
def list_videos(
    request: Request, study: TheStudy, _: StaffId, page: PageNumber = 1, search: Search = ""
) -> Response:
    found = [
        each for each in read_timelines(study).items() if search.casefold() in each[0][1].casefold()
    ]
    shown, paging = paged(found, page)
    return render_staff(
        request, "staff/videos.html", timelines=dict(shown), search=search, **paging
    )


@router.get("/staff/videos/phases.csv")
def phase_table(study: TheStudy, _: StaffId) -> Response:
    """Every procedure's phases, as a phase file."""
    phases = {name: found.stretches for (_, name), found in read_timelines(study).items()}
    download = {"Content-Disposition": 'attachment; filename="phases.csv"'}
    return Response(as_phase_table(phases), media_type="text/csv", headers=download)


@router.get("/staff/videos/{procedure_id}")
def timeline_page(request: Request, study: TheStudy, _: StaffId, procedure_id: Number) -> Response:
    return render_staff(
        request,
        "staff/timeline.html",
        procedure=sources.sources_of(study, procedure_id)[0].procedure,
        procedure_id=procedure_id,
        keys=PHASE_KEYS,
        thumbnails=THUMBNAILS,
        coverage=coverage(study),
    )


@router.post("/api/procedures/{procedure_id}/preview")
def prepare(
    study: TheStudy, staff_id: StaffId, procedure_id: Number, awaited: Awaited | None = None
) -> Prepared:
    """Start making the preview. The page asks again, naming the reply's job, until it is ready."""
    job = jobs.get_job(study, awaited.job) if awaited and awaited.job else None
    preview = Preview.of(ProcedureVideo.open(study, procedure_id))
    edition = preview.thumbnails.stem
    if preview.ready:
        edges_s = preview.recording.edges_s.round(6).tolist()
        return Prepared(share=1, job=None, edges_s=edges_s, edition=edition)
    if job is None or job.state is JobState.DONE:
        job = start_job(study, "prepare_video", staff_id, procedure_id=procedure_id)
    if job.is_over:
        raise InputError(
            f"The video could not be prepared (job {job.id}: {job.state}). Reload the page to try "
            "again. The owner can read the job's log under Jobs."
        )
    share = job.progress.share if job.progress else None
    return Prepared(share=min(share or 0, 0.99), job=job.id, edges_s=[], edition=edition)


@router.get("/api/procedures/{procedure_id}/video")
def video(study: TheStudy, _: StaffId, procedure_id: Number) -> Response:
    return _file(Preview.of(ProcedureVideo.open(study, procedure_id)).video, "video/mp4")


@router.get("/api/procedures/{procedure_id}/thumbnails")
def thumbnails(study: TheStudy, _: StaffId, procedure_id: Number) -> Response:
    return _file(Preview.of(ProcedureVideo.open(study, procedure_id)).thumbnails, "image/jpeg")


@router.patch("/api/procedures/{procedure_id}/timeline")
def edit(study: TheStudy, staff_id: StaffId, procedure_id: Number, change: Edit) -> TimelineShown:
    """Add and remove entries, and give the resulting timeline."""
    video = ProcedureVideo.open(study, procedure_id)
    preview = Preview.of(video)
    with cutting.cutting_what_comes_back(study, staff_id):
        timeline_edits.edit(study, staff_id, procedure_id, change.add, change.remove)
    if any(entry.kind is EntryKind.EXCLUDED for entry in (*change.add, *change.remove)):
        preview = preview.renewed(video)
        video.cut_what_is_missing()
    own = [f for f in sources.frames_from(study, video.sources) if f.type is ItemType.FRAME]
    return TimelineShown(
        entries=video.timeline().entries,
        frames_s=sorted(frame.time_s or 0 for frame in own if frame.clearance not in BARRED),
        clips=_clips_shown(study, procedure_id),
        edition=preview.video.stem,
        missing=readiness.missing(study),
    )


@router.post("/api/procedures/{procedure_id}/frames")
def add_frame(study: TheStudy, _: StaffId, procedure_id: Number, wanted: Wanted) -> int:
    """Take this frame from the lab's own file, never from the proxy, and give its id."""
    frame = ProcedureVideo.open(study, procedure_id).add(wanted.index)
    if frame.clearance is Clearance.REFUSED:
        raise NotAllowedError(
            "This frame has been refused, so no worker or export gets it.",
            Remedy("Clear it after all, under Refused", Action.CLEAR_FRAMES),
        )
    return frame.id


@router.post("/api/procedures/{procedure_id}/clips")
def add_clip(study: TheStudy, staff_id: StaffId, procedure_id: Number, wanted: WantedClip) -> int:
    """Give the new clip's id at once. A job then cuts the clip from the lab's own file."""
    video = ProcedureVideo.open(study, procedure_id)
    if not 0 <= wanted.first < wanted.last < len(video.recording):
        raise InputError(
            f"A clip must end after it starts, within the video's {len(video.recording):,} frames."
        )
    cut = Cut.of(video.recording, range(wanted.first, wanted.last + 1))
    clip = sampled_clips.mark_clip(video, cut)
    cutting.start_cutting(study, staff_id, cutting.uncut(study) & {clip.id})
    return clip.id


@router.delete("/api/frames/{frame_id}", status_code=204)
def remove_frame(study: TheStudy, _: StaffId, frame_id: Number) -> None:
    """This works only for a frame or a clip that nobody has cleared, refused or answered."""
    storing.remove_sampled(study, frame_id)


def _clips_shown(study: Study, procedure_id: int) -> list[ClipShown]:
    """Jobs are looked at first, so that one which ends meanwhile leaves no clip looking uncut."""
    being_cut, uncut, shown = cutting.being_cut(study), cutting.uncut(study), []
    for clip in sampled_clips.clips_of(study, procedure_id):
        if clip.clearance not in BARRED:
            cut, waits = cut_of(clip), clip.id in uncut
            state = ("being cut" if clip.id in being_cut else "not cut") if waits else "ready"
            end_s = cut.start_s + cut.duration_s
            shown.append(ClipShown(id=clip.id, start_s=cut.start_s, end_s=end_s, state=state))
    return shown


def _file(path: Path, media_type: str) -> Response:
    if not path.exists():
        raise NotFoundError("The video is not prepared yet. Open its timeline page.")
    return FileResponse(path, media_type=media_type, headers=CACHED_PRIVATELY)
