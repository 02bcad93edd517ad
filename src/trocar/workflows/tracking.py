"""Following instruments through whole videos. This needs the extra `train`."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from PIL import Image

from trocar.dataset import Found, Size
from trocar.errors import InputError
from trocar.formats import tracks
from trocar.formats.outputs import adding
from trocar.formats.run import RunFolder
from trocar.formats.sources import Sources, files_named, refuse_namesakes
from trocar.formats.table import write_table
from trocar.formats.videos import videos_under
from trocar.models.detect.detector import Detector, kept_loaded
from trocar.models.detect.metrics import sure
from trocar.models.devices import thread_a_core
from trocar.motion.tracker import GOES_ON, Frame, Tracker
from trocar.report.player import write_trails
from trocar.video.reader import Video
from trocar.video.recording import Recording, RecordingReader
from trocar.workflows.playable import write_playable
from trocar.workflows.small_frames import LONGEST_PX, small_frames
from trocar.workflows.spreading import Work, readable, reading, spread

EVERY_S = 0.32
AHEAD = 4
"""The model works on the last frames of this many stretches while the tracker catches up."""
_ENDINGS = tracks.ENDING, ".camera.csv", ".tracks.html", ".tracks.mp4"


@dataclass(frozen=True)
class TrackedVideo:
    """`table` has the tracks, and `page` plays them."""

    video: Path
    table: Path
    page: Path
    frames: int
    tracks: int


def track_instruments(
    run: str | Path,
    videos: Sources,
    output: str | Path,
    *,
    every: int | None = None,
    scheduler: str | None = None,
) -> list[TrackedVideo]:
    """For each video, write to the folder `output` its tracks, its camera's motion, and a page.

    The model looks at one frame in `every`, by default three a second, and at more where something
    comes, goes or is lost. A video that is finished is skipped. `scheduler` is the address of a
    Dask cluster that shares these folders.
    """
    if every is not None and every < 1:
        raise InputError(f"The model must see one frame in 1 or more, not in {every}.")
    folder, trained = Path(output).resolve(), RunFolder(Path(run).resolve())
    files = files_named(videos, _videos_but_our_own, "videos")
    refuse_namesakes(files, folder)
    if trained.read_setup().kind != "detect" or not trained.finished:
        Detector.load(Path(run))  # This raises the error that says what is wrong.
    follow = partial(_track, trained.path, trained.identity(), folder, every)
    work = Work(follow, TrackedVideo, folder, (trained.identity(), every), _outputs)
    return readable(spread(work, files, scheduler))


def follow_video(
    detector: Detector, recording: Recording, every: int | None
) -> tuple[Tracker, Size]:
    """Gives the tracker after it has seen the whole video, and the size of the video's picture."""
    every = every or max(1, round(EVERY_S * len(recording) / float(recording.edges_s[-1])))
    frames = small_frames(recording, max(LONGEST_PX, *detector.finding.size))
    size = _size_of(recording)

    def look(frame: Frame) -> list[Found]:
        return sure(detector.look(Image.fromarray(frame.pixels), size), GOES_ON)

    tracker = Tracker(look, size)
    begun: deque[tuple[list[Frame], Future[list[Found]]]] = deque()
    with thread_a_core() as pool:
        for stretch in _stretches(frames, every):
            begun.append((stretch, pool.submit(look, stretch[-1])))
            while len(begun) > AHEAD:
                oldest, found = begun.popleft()
                tracker.add(oldest, found.result())
        for stretch, found in begun:
            tracker.add(stretch, found.result())
    return tracker, size


def _track(run: Path, identity: str, folder: Path, every: int | None, video: Path) -> TrackedVideo:
    detector = kept_loaded(run, identity)
    table, _, page, copy = names = _outputs(video)
    with adding(folder, names, source=identity, inputs=[video]) as draft:
        with reading():
            recording = Recording([Video(video)], detector.setup.privacy)
            tracker, size = follow_video(detector, recording, every)
        rows = tracker.table()
        rows["instrument"] = rows["instrument"].map(detector.finding.names_by_id)
        write_table(draft / table, rows)
        tracks.write_camera(tracks.camera_file(draft / table), tracks.camera_table(tracker.camera))
        write_playable(recording, draft / copy)
        write_trails(
            draft / page,
            copy,
            video.name,
            rows,
            size,
            detector.setup.notice,
            f"{run.name} ({identity})",
        )
    return TrackedVideo(
        video, folder / table, folder / page, len(recording), rows["track"].nunique()
    )


def _outputs(video: Path) -> list[str]:
    return [video.stem + ending for ending in _ENDINGS]


def _videos_but_our_own(folder: Path) -> list[Path]:
    return [
        path
        for path in videos_under(folder)
        if not path.stem.endswith((".tracks", ".instructions"))
    ]


def _size_of(recording: Recording) -> Size:
    first = range(min(len(recording), 100))
    with RecordingReader(recording, first) as reader:
        if picture := next(filter(None, map(reader.picture, first)), None):
            return picture.image.size
    raise InputError(f"{recording.parts[0].path} has no frame that can be decoded.")


def _stretches(frames: Iterable[Frame], every: int) -> Iterator[list[Frame]]:
    waiting, length = iter(frames), 1
    while stretch := list(islice(waiting, length)):
        yield stretch
        length = every
