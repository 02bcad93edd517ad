"""The report, the ethics sheet, exports and releases; and checking and backing up."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from fastapi import Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import Field

from trocar.errors import InputError, NotFoundError
from trocar.formats.layouts import LAYOUTS
from trocar.formats.output_listing import files_under
from trocar.protocol import Protocol
from trocar.study import jobs
from trocar.study.folder import DOWNLOADS, REPORT
from trocar.study.results.releases import earlier_releases
from trocar.web.access import TheStudy
from trocar.web.bodies import Body
from trocar.web.owner.forms import Next, job, owner_router
from trocar.web.staff.menu import render_staff
from trocar.workflows.export_layout import choose_layout

router = owner_router()

OWN_POLICY = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; media-src 'self'; style-src "
    "'unsafe-inline'; script-src 'unsafe-inline'; form-action 'none'; frame-ancestors 'none'"
}
"""For a self-contained HTML file, such as the report. Its own head has a stricter policy."""
_NAMES = {
    "coco": "COCO",
    "yolo": "YOLO",
    "voc": "Pascal VOC",
    "png": "PNG",
    "cvat": "CVAT",
    "deeplabcut": "DeepLabCut",
    "csv": "A table",
    "captions": "Captions",
    "chat": "Conversations",
}


class Export(Body):
    layout: str
    labels: Literal["best", "consensus", "references"] = "best"
    include: list[Literal["gold", "unfinished", "outlines"]] = Field(default_factory=list)
    real_names: bool = False


class Check(Body):
    repair: bool = False


class Backup(Body):
    with_uploads: bool = False


@router.get("/owner/results")
def results_page(request: Request, study: TheStudy) -> Response:
    report, archives = (
        study.folder / REPORT / "index.html",
        (study.folder / DOWNLOADS).glob("*.zip"),
    )
    return render_staff(
        request,
        "owner/results.html",
        reported_at=_written_at(report) if report.is_file() else None,
        layouts=_layouts(study.protocol),
        downloads=sorted(
            ((_written_at(f), f.name, f.stat().st_size) for f in archives), reverse=True
        ),
        releases=earlier_releases(study),
    )


@router.post("/api/owner/report")
def write_report(request: Request) -> Next:
    return job(request, "report")


@router.get("/owner/report")
def report(study: TheStudy) -> Response:
    return own_page(study.folder / REPORT / "index.html")


@router.get("/owner/ethics")
def ethics(study: TheStudy) -> Response:
    from trocar.report.ethics import ethics_sheet  # Importing this takes a second.
    from trocar.report.page import as_html

    return HTMLResponse(as_html(ethics_sheet(study.protocol), {}), headers=OWN_POLICY)


@router.post("/api/owner/export")
def export(request: Request, study: TheStudy, asked: Export) -> Next:
    if asked.layout not in _layouts(study.protocol):
        raise InputError("This study can't be exported in that format.")
    return job(request, "export", **asked.model_dump())


@router.post("/api/owner/release")
def release(request: Request) -> Next:
    return job(request, "release")


@router.get("/owner/downloads/{name:path}")
def download(study: TheStudy, name: str) -> Response:
    if name not in files_under(folder := study.folder / DOWNLOADS):
        raise NotFoundError("That file is not there any more. Make it again.")
    if name.endswith(".html"):
        return own_page(folder / name)
    return FileResponse(folder / name, filename=None if name.endswith(".mp4") else Path(name).name)


@router.get("/owner/upkeep")
def upkeep_page(request: Request, study: TheStudy) -> Response:
    latest = {each.workflow: each for each in reversed(jobs.list_jobs(study, 500))}
    return render_staff(request, "owner/upkeep.html", latest=latest, folder=study.folder)


@router.post("/api/owner/check")
def check(request: Request, asked: Check) -> Next:
    return job(request, "check", repair=asked.repair)


@router.post("/api/owner/backup")
def backup(request: Request, asked: Backup) -> Next:
    return job(request, "backup", with_uploads=asked.with_uploads)


def own_page(file: Path) -> Response:
    if not file.is_file():
        raise NotFoundError(
            "That page is not there. It is deleted whenever something in it is withdrawn or "
            "hidden, so make it again."
        )
    return FileResponse(file, headers=OWN_POLICY)


def _layouts(protocol: Protocol) -> dict[str, str]:
    """The export layouts that suit this study, each with its label. The first is the default."""
    found = {}
    for layout in LAYOUTS:
        with suppress(InputError):
            choose_layout(protocol, layout.format, layout.variant, "best", "stored")
            found[f"{layout.format}-{layout.variant}"] = (
                f"{_NAMES[layout.format]}: {layout.variant}"
            )
    if protocol.classes:
        return found
    return dict(sorted(found.items(), key=lambda layout: layout[0] != "csv-labels"))


def _written_at(file: Path) -> datetime:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC)
