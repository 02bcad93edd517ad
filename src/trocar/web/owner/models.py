"""Training the study's models, and putting them to work."""

from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count
from typing import Literal

from fastapi import Request, Response

from trocar.errors import InputError, NotAllowedError, NotFoundError
from trocar.formats.output_listing import files_under
from trocar.formats.run import RunFolder, Setup
from trocar.study import jobs
from trocar.study.folder import DOWNLOADS, RUNS, Study
from trocar.study.media.sources import list_sources
from trocar.study.results.downloads import delete_run
from trocar.web.access import TheStudy
from trocar.web.bodies import Body, RowId
from trocar.web.owner.forms import Next, job, owner_router
from trocar.web.owner.results import own_page
from trocar.web.staff.menu import render_staff

router = owner_router()


class Training(Body):
    recipe: Literal["fast", "retrieval", "pretrained", "detect", "segment"]
    trial: bool = False


class Use(Body):
    run: str
    workflow: Literal["evaluate", "release_model", "propose", "instruct", "track"]
    procedure_id: RowId | None = None


class Judging(Body):
    runs: list[str]


class Named(Body):
    run: str


@dataclass(frozen=True)
class Run:
    setup: Setup
    is_finished: bool
    has_report: bool


@router.get("/owner/models")
def models_page(request: Request, study: TheStudy) -> Response:
    results: dict[str, list[str]] = {}
    for folder, _, name in (file.partition("/") for file in files_under(study.folder / DOWNLOADS)):
        if name.endswith((".html", ".csv", ".vtt")):
            results.setdefault(folder, []).append(name)
    return render_staff(
        request,
        "owner/models.html",
        can_train=find_spec("torch") is not None,
        runs=_runs(study),
        videos={at: own[0].procedure for at, own in list_sources(study).items() if len(own) == 1},
        results=results,
    )


@router.post("/api/owner/train")
def train(request: Request, study: TheStudy, asked: Training) -> Next:
    """If the same recipe is being trained already, this leads to that job and starts no other."""
    under_way = [
        each for each in jobs.list_jobs(study) if each.workflow == "train" and not each.is_over
    ]
    stem = asked.recipe + "-trial" * asked.trial
    same = (j.arguments["run"] for j in under_way if j.arguments["run"].rpartition("-")[0] == stem)
    new = (name for n in count(1) if not (study.folder / RUNS / (name := f"{stem}-{n}")).exists())
    return job(request, "train", run=next(same, None) or next(new), **asked.model_dump())


@router.post("/api/owner/runs/use")
def use(request: Request, study: TheStudy, asked: Use) -> Next:
    _require(study, asked.run)
    if asked.workflow not in ("instruct", "track"):
        return job(request, asked.workflow, run=asked.run)
    if asked.procedure_id is None:
        raise InputError("Choose a video.")
    return job(request, asked.workflow, run=asked.run, procedure_id=asked.procedure_id)


@router.post("/api/owner/runs/delete")
def delete(study: TheStudy, asked: Named) -> Next:
    _require(study, asked.run)
    in_use = (each.arguments for each in jobs.list_jobs(study) if not each.is_over)
    if any(asked.run in (each.get("run"), *each.get("runs", ())) for each in in_use):
        raise NotAllowedError("A job is using that model. Cancel it first.")
    delete_run(study, asked.run)
    return Next(url="/owner/models")


@router.get("/owner/runs/{run}")
def run_report(study: TheStudy, run: str) -> Response:
    _require(study, run)
    return own_page(study.folder / RUNS / run / "report.html")


@router.post("/api/owner/judge")
def judge(request: Request, study: TheStudy, asked: Judging) -> Next:
    if not asked.runs:
        raise InputError("Tick the models whose instructions are to be judged.")
    _require(study, *asked.runs)
    return job(request, "judge", runs=asked.runs)


@router.post("/api/owner/segment")
def segment(request: Request) -> Next:
    return job(request, "segment")


@router.post("/api/owner/transcribe")
def transcribe(request: Request) -> Next:
    return job(request, "transcribe")


def _runs(study: Study) -> dict[str, Run]:
    folders = (RunFolder(file.parent) for file in sorted((study.folder / RUNS).glob("*/run.json")))
    return {
        run.path.name: Run(run.read_setup(), run.finished, (run.path / "report.html").is_file())
        for run in folders
    }


def _require(study: Study, *names: str) -> None:
    if not _runs(study).keys() >= {*names}:
        raise NotFoundError("There is no such model. Reload the page.")
