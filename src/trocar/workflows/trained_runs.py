"""Opening a run that writes instructions, together with any detector that its prompt needs."""

from pathlib import Path

from PIL import Image

from trocar.formats.run import RunFolder
from trocar.models.detect.detector import Detector
from trocar.models.detect.metrics import sure
from trocar.models.instruct.sightings import Sight
from trocar.models.instruct.trained_run import TrainedRun


def open_run(folder: Path) -> TrainedRun:
    own = RunFolder(folder).detector
    names_one = RunFolder(folder).read_setup().recipe.get("prompt", {}).get("detector")
    return TrainedRun(folder, sight=sight_of(own) if names_one else None)


def sight_of(folder: Path) -> Sight:
    detector = Detector.load(folder)

    def names_in(image: Image.Image) -> tuple[str, ...]:
        return tuple(sorted({each.mark.instrument for each in sure(detector.look(image))}))

    return Sight(RunFolder(folder), names_in)
