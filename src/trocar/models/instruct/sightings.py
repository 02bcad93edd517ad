"""Telling a prompt which instruments a detector finds."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PIL import Image

from trocar.dataset import procedure_key
from trocar.errors import InputError
from trocar.formats.images import read_image
from trocar.formats.run import Data, Example, RunFolder, Tip
from trocar.progress import track


@dataclass(frozen=True)
class Sight:
    """A detector's run, and the names of what it finds in an image."""

    run: RunFolder
    names_in: Callable[[Image.Image], tuple[str, ...]]

    def marked(self, examples: Sequence[Example]) -> list[Example]:
        """With what it finds in place of any marks."""
        found = (self.names_in(read_image(e.image)) for e in track(examples, "Finding instruments"))
        return [
            example.model_copy(update={"tips": tuple(Tip(instrument=name) for name in names)})
            for example, names in zip(examples, found, strict=True)
        ]

    def require_blind_to(self, data: Data, *, from_study: bool) -> None:
        """A detector that has learnt a held-out operation would flatter the writer's scores.

        Every study has the same pseudonyms, so there only a shared image shows a shared operation.
        """
        taught = self.run.read_data().split("train")
        digests = {example.digest for example in taught}
        names = {procedure_key(e.procedure) for e in taught if e.procedure}
        if from_study or self.run.read_setup().from_study:
            names = set()
        names |= {
            procedure_key(e.procedure) for e in data.examples if e.procedure and e.digest in digests
        }
        names -= {procedure_key(e.procedure) for e in data.split("train") if e.procedure}
        for example in (e for e in data.examples if e.split != "train"):
            if example.digest in digests or procedure_key(example.procedure or "") in names:
                raise InputError(
                    f"The detector in {self.run.path} has trained on {example.image.name} or on "
                    "its operation, which is held out here. Train both on the same split."
                )

    def copy_into(self, run: RunFolder) -> None:
        run.detector.mkdir(exist_ok=True)
        for file in (self.run.path / "run.json", self.run.weights(), self.run.calibration):
            shutil.copyfile(file, run.detector / file.name)
