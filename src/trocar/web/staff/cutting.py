"""Clips are cut by a job, since a long one takes minutes."""

from collections.abc import Iterator
from contextlib import contextmanager

from trocar.study import jobs
from trocar.study.folder import Study
from trocar.study.media.sampled_clips import uncut_clips
from trocar.workflows.jobs import start_job

_WORKFLOW = "cut_clips"


def uncut(study: Study) -> set[int]:
    return {clip.id for clips in uncut_clips(study).values() for clip in clips}


def start_cutting(study: Study, staff_id: int, clip_ids: set[int]) -> None:
    if clip_ids:
        start_job(study, _WORKFLOW, staff_id, clips=sorted(clip_ids))


def being_cut(study: Study) -> set[int]:
    under_way = (j for j in jobs.list_jobs(study) if j.workflow == _WORKFLOW and not j.is_over)
    return {clip_id for job in under_way for clip_id in job.arguments["clips"]}


@contextmanager
def cutting_what_comes_back(study: Study, staff_id: int) -> Iterator[None]:
    """Wrap a change that may lift an exclusion or a refusal. Its deleted clips are cut again."""
    before = uncut(study)
    yield
    start_cutting(study, staff_id, uncut(study) - before)
