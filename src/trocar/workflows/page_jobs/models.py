"""Jobs that train and use the study's own models, by their names. These need the extra `train`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trocar.errors import InputError
from trocar.formats.scratch import scratch_folder
from trocar.models.detect.recipe import RECIPES as FINDING
from trocar.report.wording import counted
from trocar.study.folder import RUNS, Study
from trocar.study.media.previews import Preview
from trocar.study.media.videos import ProcedureVideo
from trocar.study.results import downloads
from trocar.workflows import models
from trocar.workflows.instructing import write_instructions
from trocar.workflows.judging import judge_instructions
from trocar.workflows.measuring_motion import measure_motion
from trocar.workflows.model_proposals import propose_marks
from trocar.workflows.releasing_models import release_model
from trocar.workflows.segmenting import segment_marks
from trocar.workflows.tracking import track_instruments
from trocar.workflows.transcribing import transcribe_narration
from trocar.workflows.videos import prepare_video

_ONE_EPOCH = {"epochs": 1, "min_steps": 0, "warmup_steps": 0}

log = logging.getLogger(__name__)


def train(study: Study, run: str, recipe: str, trial: bool) -> None:
    """A `trial` trains for one epoch, to show that everything works."""
    settings: dict[str, Any] = {"base": recipe}
    if trial and recipe in FINDING:
        settings |= {"training": _ONE_EPOCH}
    elif trial:
        settings |= {"cross_entropy": _ONE_EPOCH, "self_critical": {"epochs": 0}}
    models.train(study.folder, study.folder / RUNS / run, recipe=settings)
    log.info("The model '%s' is trained. Its report has its scores on the validation split.", run)


def evaluate(study: Study, run: str) -> None:
    models.evaluate(study.folder / RUNS / run)
    log.info("The report of '%s' now has its scores on the test split.", run)


def release(study: Study, run: str) -> None:
    with scratch_folder() as folder:
        done = release_model(study.folder / RUNS / run, folder, with_backbone=True)
        downloads.offer_archive(study, folder, f"model-{run}")
    log.info("\n".join(["The model is among the downloads, with its card.", *done.notes]))


def propose(study: Study, run: str) -> None:
    done = propose_marks(study.folder / RUNS / run, study)
    log.info("Proposed %s on %s.", counted(done.marks, "mark"), counted(done.frames, "frame"))


def segment(study: Study) -> None:
    done = segment_marks(study)
    log.info(
        "The study has %s, with %d waiting for an expert.",
        counted(done.masks, "derived mask"),
        done.doubtful,
    )


def transcribe(study: Study) -> None:
    drafts = sum(each.drafts for each in transcribe_narration(study))
    log.info("There are %s, for an expert to approve under Instructions.", counted(drafts, "draft"))


def judge(study: Study, runs: Sequence[str]) -> None:
    done = judge_instructions([study.folder / RUNS / run for run in runs], study)
    log.info(
        "The panel has %s to judge. Its verdicts go into the study's report.",
        counted(done.pairs, "pair"),
    )


def instruct(study: Study, run: str, procedure_id: int) -> None:
    with _showing(study, f"instructions-{run}", procedure_id) as (video, folder):
        write_instructions(study.folder / RUNS / run, video, output=folder)


def track(study: Study, run: str, procedure_id: int) -> None:
    with _showing(study, f"tracks-{run}", procedure_id) as (video, folder):
        [tracked] = track_instruments(study.folder / RUNS / run, video, folder)
        if tracked.tracks:
            measure_motion(tracked.table, folder / "motion.csv", study=study)


@contextmanager
def _showing(study: Study, name: str, procedure_id: int) -> Iterator[tuple[Path, Path]]:
    """The procedure's file, and a folder for a model's results, which then join the downloads.

    Their page plays the timeline's copy of the video, which hides all that the study hides now.
    """
    video = ProcedureVideo.open(study, procedure_id)
    if len(video.sources) > 1:
        raise InputError(f"'{video.procedure}' is in several files, and a model reads one video.")
    prepare_video(study, procedure_id)
    with scratch_folder() as folder:
        yield video.sources[0].path, folder
        shown = Preview.of(video).video
        downloads.offer_pages(study, folder, f"{name}-procedure-{procedure_id}", shown)
    log.info("The results for '%s' are on the page Models.", video.procedure)
