"""Having a model mark new images. This needs the extra `train`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from trocar.errors import InputError
from trocar.formats.coco_predictions import Looked, write_predictions
from trocar.formats.image_finder import absolute
from trocar.formats.images import images_under, read_image
from trocar.formats.outputs import Output
from trocar.formats.run import RunFolder
from trocar.formats.sources import Sources, files_named
from trocar.models.detect.detector import Detector, kept_loaded
from trocar.models.detect.metrics import sure
from trocar.models.devices import one_thread, thread_a_core
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.progress import track
from trocar.video.picture import masked
from trocar.workflows.spreading import UnreadableError, Work, readable, reading, spread

MIN_SCORE = 0.3


@dataclass(frozen=True)
class Predicted:
    path: Path
    images: int
    marks: int


def predict_marks(
    run: str | Path,
    images: Sources,
    output: str | Path,
    *,
    min_score: float = MIN_SCORE,
    scheduler: str | None = None,
) -> Predicted:
    """Write COCO with a score on each mark, for images or folders of them.

    Scores are scaled so that 0.5 is the threshold that did best on the run's validation images.
    With `min_score=0`, an object may appear under several classes, as `evaluate` scores it.
    `scheduler` is the address of a Dask cluster that shares these folders.
    """
    if not 0 <= min_score <= 1:
        raise InputError(f"The least score must be from 0 to 1, not {min_score}.")
    files = [absolute(file) for file in files_named(images, images_under, "images")]
    detector, folder = Detector.load(Path(run)), RunFolder(Path(run).resolve())
    (target := Output(Path(output).resolve(), named=True, inputs=files)).check()
    if scheduler:
        look = partial(_on_a_worker, folder.path, folder.identity(), min_score)
        work = Work(look, Looked, target.path.parent, (folder.identity(), min_score), _no_outputs)
        results = readable(spread(work, files, scheduler))
    else:
        with thread_a_core() as pool:
            looked = pool.map(partial(_or_its_error, detector, min_score), files)
            results = readable([*track(looked, "Finding", len(files))])
    about = f"Marks by the run {folder.path.name} ({folder.identity()}). {NOT_A_MEDICAL_DEVICE}"
    with target.replacing() as draft:
        write_predictions(draft, results, detector.finding, target.path.parent, about)
    return Predicted(target.path, len(results), sum(len(each.found) for each in results))


def _look(detector: Detector, min_score: float, path: Path) -> Looked:
    with reading():
        image = masked(read_image(path), detector.setup.privacy)
    found = detector.look(image)
    return Looked(path, image.size, sure(found, min_score) if min_score else found)


def _or_its_error(detector: Detector, min_score: float, path: Path) -> Looked | InputError:
    try:
        return _look(detector, min_score, path)
    except UnreadableError as error:
        return error


def _on_a_worker(run: Path, identity: str, min_score: float, path: Path) -> Looked:
    one_thread()
    return _look(kept_loaded(run, identity), min_score, path)


def _no_outputs(_: Path) -> list[str]:
    return []
