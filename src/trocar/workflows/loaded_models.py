"""A model to keep in memory, as in a notebook. This needs the extra `train`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from trocar.arguments import as_list
from trocar.dataset import Found
from trocar.errors import InputError
from trocar.formats.images import ImageLike, as_image
from trocar.formats.instructions import Instruction
from trocar.formats.run import RunFolder
from trocar.models.detect.detector import Detector
from trocar.models.detect.metrics import sure
from trocar.models.instruct.batch import Known
from trocar.video.picture import masked
from trocar.workflows.instructing import as_instruction
from trocar.workflows.predicting import MIN_SCORE
from trocar.workflows.trained_runs import open_run

IN_MEMORY = Path("in memory")
"""The `source` of an instruction for a picture that is no file."""


def load_model(run: str | Path) -> "Model":
    """Load a finished run once, to ask it about one image after another."""
    return Model(Path(run))


class Model:
    """An image is a path, a PIL image, or an array of (height, width, 3) in RGB.

    The answers are those of `write_instructions` and `predict_marks`.
    """

    def __init__(self, run: Path) -> None:
        self._run, self._setup = run, RunFolder(run).read_setup()
        self._model = Detector.load(run) if self._setup.kind == "detect" else open_run(run)

    def __repr__(self) -> str:
        return f"Model({str(self._run)!r}, recipe={self._setup.recipe['name']!r})"

    def instruct(
        self,
        image: ImageLike,
        *,
        abstain: bool = True,
        phase: str | None = None,
        instruments: str | Sequence[str] | None = None,
    ) -> Instruction:
        """`phase` and `instruments` are for a pretrained writer whose prompt takes them."""
        if isinstance(model := self._model, Detector):
            raise InputError(f"{self._run} finds things. Use its method predict.")
        prompt = model.predictor.recipe.prompt
        if phase is not None and not prompt.phase:
            raise InputError(f"{self._run} was not trained to be told the phase.")
        if instruments is not None and not (prompt.instruments or prompt.detector):
            raise InputError(f"{self._run} was not trained to be told the instruments.")
        known = Known(phase, None if instruments is None else tuple(as_list(instruments)))
        picture = self._picture(image)
        source = Path(image) if isinstance(image, str | Path) else IN_MEMORY
        return as_instruction(source, model.look(picture, known), picture.size, abstain)

    def predict(self, image: ImageLike, *, min_score: float = MIN_SCORE) -> list[Found]:
        """Each has a `score`, and a `mark` with its `instrument`, `box`, `points` and `mask`."""
        if not isinstance(model := self._model, Detector):
            raise InputError(f"{self._run} writes instructions. Use its method instruct.")
        names = model.finding.names_by_id
        return [
            replace(each, mark=replace(each.mark, instrument=names[each.mark.instrument]))
            for each in sure(model.look(self._picture(image)), min_score)
        ]

    def _picture(self, image: ImageLike) -> Image.Image:
        return masked(as_image(image), self._setup.privacy)
