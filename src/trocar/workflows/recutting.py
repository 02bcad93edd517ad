"""Cutting frames and clips again, when their files are lost or the privacy masks change."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from trocar.errors import NotFoundError
from trocar.progress import track
from trocar.study.folder import Study
from trocar.study.media import clearing
from trocar.study.media.frames import Frame
from trocar.study.media.pictures import release_painted, withheld_frames
from trocar.study.media.restoring import lost_frames, lost_strips
from trocar.study.media.sampled_clips import cut_missing, lost_clips, uncut_clips
from trocar.study.media.sources import list_sources
from trocar.study.media.videos import ProcedureVideo, Writes
from trocar.study.opening import StudyLike, use_study
from trocar.video.parallel import run_ahead
from trocar.workflows.videos import usual_jobs


def recut_frames(study: StudyLike) -> None:
    """Cut every withheld or lost frame, context strip and clip again, and draw no new one.

    If a video has moved, its frames are used with the new privacy masks painted over them. The
    error about that video is raised once the others are done.
    """
    with use_study(study) as opened:
        withheld, lost = withheld_frames(opened), lost_frames(opened)
        videos, moved = _open_for(opened, _to_cut(opened))
        painted = [frame.id for frame in withheld if frame.source_id in moved]
        opened.db.write_each(painted, partial(release_painted, opened))
        recut(opened, videos, usual_jobs(), lost)
        cut_strips(videos, usual_jobs())
        for video in videos:
            cut_missing(video)
        clearing.rank(opened)
        if moved:
            raise next(iter(moved.values()))


def has_items_to_cut(study: Study) -> bool:
    return any(item.source_id for item in _to_cut(study))


def restore_frames(study: Study) -> list[NotFoundError]:
    """Make the missing and damaged frames, context strips and clips again, from their videos.

    Gives an error for each procedure whose video is needed and can't be found. Only importing it
    again brings an imported image back.
    """
    lost = lost_frames(study)
    videos, moved = _open_for(study, [*lost, *lost_strips(study), *lost_clips(study)])
    recut(study, videos, usual_jobs(), lost)
    cut_strips(videos, usual_jobs())
    for video in videos:
        cut_missing(video)
    return list(dict.fromkeys(moved.values()))


def recut(study: Study, videos: Sequence[ProcedureVideo], jobs: int, lost: Sequence[Frame]) -> int:
    """Cut these videos' `lost` and withheld frames again, and count those that stay withheld."""
    if lost:
        cuts = [partial(video.restore, lost) for video in videos]
        run_passes("Making lost frames again", cuts, jobs, len(lost))
    if not (frames := withheld_frames(study)):
        return 0
    cuts = [partial(video.cut_again, frames) for video in videos]
    run_passes("Applying the new crop and privacy masks", cuts, jobs, len(frames))
    return len(withheld_frames(study))


def cut_strips(videos: Sequence[ProcedureVideo], jobs: int) -> None:
    run_passes("Cutting context strips", [video.cut_context_strips for video in videos], jobs)


def run_passes(
    description: str, passes: Sequence[Callable[[], Writes]], jobs: int, total: int | None = None
) -> None:
    """Decode `jobs` videos at once, and make their writes in order."""
    with run_ahead(passes, jobs) as writes:
        for write in track(chain.from_iterable(writes), description, total):
            write()


def _to_cut(study: Study) -> list[Frame]:
    clips = [*chain(*uncut_clips(study).values()), *lost_clips(study)]
    return [*withheld_frames(study), *lost_frames(study), *lost_strips(study), *clips]


def _open_for(
    study: Study, frames: Sequence[Frame]
) -> tuple[list[ProcedureVideo], dict[int, NotFoundError]]:
    """The videos that these frames are from, and by source the errors of those that have moved."""
    needed = {frame.source_id for frame in frames}
    videos = []
    moved: dict[int, NotFoundError] = {}
    for procedure_id, files in list_sources(study).items():
        if any(file.id in needed for file in files):
            try:
                videos.append(ProcedureVideo.open(study, procedure_id))
            except NotFoundError as error:
                moved |= {file.id: error for file in files}
    return videos, moved
