"""Labels that name a video and a frame's number in place of an image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

from trocar.dataset import Record, Size
from trocar.errors import InputError, Remedy
from trocar.formats.image_finder import ImageFinder
from trocar.formats.images import read_image
from trocar.formats.scratch import scratch_folder
from trocar.formats.videos import is_video
from trocar.progress import track
from trocar.protocol.sections import Privacy
from trocar.video.reader import Video
from trocar.video.recording import Recording, RecordingReader


def names_video(name: object) -> bool:
    return isinstance(name, str) and is_video(Path(name))


def find_video(name: str, find: ImageFinder) -> Path:
    """Find a video by its path, or else by its name in the folder of images or in `videos`."""
    own = PurePosixPath(name.replace("\\", "/")).name
    places = [find.place_of(each) for each in (name, own, f"videos/{own}")]
    if found := next((place for place in places if place.is_file()), None):
        return found
    raise InputError(
        f"The labels name the video '{name}', and there is no {places[0]}.",
        Remedy("Name the folder that holds it", argument="images"),
    )


def frame_size(path: Path) -> Size:
    """The size of an image, or of a video's frames."""
    return video_size(path) if names_video(path.name) else read_image(path).size


def video_size(path: Path) -> Size:
    return _video_size(path, path.stat().st_mtime_ns)


@contextmanager
def as_images(records: Sequence[Record], keep_in: Path | None = None) -> Iterator[list[Record]]:
    """Where a record's `image` is a video, frame `index` of it takes its place.

    The images are deleted after the block, unless `keep_in` names a folder for them.
    """
    wanted, found = defaultdict(list), list(records)
    for at, record in enumerate(records):
        if names_video(record.image.name):
            wanted[record.image].append((record.index or 0, at))
    with scratch_folder() as scratch:
        for number, (path, own) in enumerate(wanted.items()):
            recording = Recording([Video(path)], Privacy())
            (folder := (keep_in or scratch) / str(number)).mkdir(0o700, parents=True, exist_ok=True)
            with RecordingReader(recording, [i for i, _ in own if i < len(recording)]) as reader:
                for index, at in track(sorted(own), f"Reading {path.name}"):
                    found[at] = _still(records[at], index, reader, folder)
        yield found


@lru_cache(8)
def _video_size(path: Path, _changed_at: int) -> Size:
    with RecordingReader(Recording([Video(path)], Privacy()), [0]) as reader:
        if (picture := reader.picture(0)) is None:
            raise InputError(f"The first frame of {path} is damaged.")
    return picture.image.size


def _still(record: Record, index: int, reader: RecordingReader, folder: Path) -> Record:
    video, count = record.image, len(reader.recording)
    if index >= count or (picture := reader.picture(index)) is None:
        raise InputError(
            f"The labels name frame {index} of {video}, which can't be read. It has {count:,} "
            "frames, counted from 0."
        )
    picture.image.save(image := folder / f"{video.stem}-{index:06}.png", compress_level=1)
    time_s = round(float(reader.recording.edges_s[index]), 6)
    return replace(record, image=image, procedure=record.procedure or video.stem, time_s=time_s)
