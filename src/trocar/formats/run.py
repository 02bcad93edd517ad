"""The folder that training writes. It is JSON and safetensors, so loading one runs no code."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, TypeAdapter

from trocar.dataset import Marks, Point, Size
from trocar.errors import Action, InputError, Remedy
from trocar.formats.documents import read_json, write_json
from trocar.formats.evaluation import Evaluation, MeasuredOn, measured_on
from trocar.formats.images import digest_of
from trocar.protocol.instruments import Instrument
from trocar.protocol.sections import Privacy

FORMAT = 1
ModelKind = Literal["instruct", "detect"]
"""The package of `trocar.models` that wrote a run, and can load it."""
STUDY_SPLIT = "study"
"""The name of the split that a study stores."""
PARTS = ("train", "val", "test")
Stage = Literal["cross-entropy", "self-critical", "fine-tuning"]


class Tip(BaseModel, frozen=True):
    """An instrument in view, and where it works, in fractions of the picture's width and height."""

    instrument: str
    at: Point | None = None


class Example(BaseModel, frozen=True):
    """An image with its normalised sentences. `tips` is None where nobody has marked it.

    For a model that finds things it has `marks` instead, in the pixels of its `size`.
    """

    image: Path
    digest: str
    sentences: tuple[str, ...]
    procedure: str | None = None
    passage: str | None = None
    split: str | None = None
    time_s: float | None = None
    phase: str | None = None
    tips: tuple[Tip, ...] | None = None
    marks: Marks | None = None
    size: Size = (0, 0)

    @property
    def fullness(self) -> int:
        """How fully it is labelled: 2 with a sentence, 1 with marks, and 0 with only a phase."""
        return 2 if self.sentences else int(self.tips is not None or self.marks is not None)

    def is_intact(self) -> bool:
        """Whether its file is still there, and still that image."""
        return self.image.is_file() and digest_of(self.image) == self.digest


class Dropped(BaseModel, frozen=True):
    image: Path
    reason: str


class Data(BaseModel, frozen=True):
    examples: list[Example]
    dropped: list[Dropped]

    def split(self, name: str) -> list[Example]:
        return [example for example in self.examples if example.split == name]

    def with_images(self, place: Callable[[Path], str]) -> "Data":
        return Data(
            examples=[e.model_copy(update={"image": Path(place(e.image))}) for e in self.examples],
            dropped=[Dropped(image=Path(place(d.image)), reason=d.reason) for d in self.dropped],
        )

    def moved_to(self, places: Mapping[str, Path]) -> "Data":
        """`places` says where images are now, by their digests."""
        moved = [
            e.model_copy(update={"image": places.get(e.digest, e.image)}) for e in self.examples
        ]
        return Data(examples=moved, dropped=self.dropped)

    def measured_on(self, name: str) -> MeasuredOn:
        """Whether scores on this split are of procedures that training has seen."""
        trained, scored = ([e.procedure for e in self.split(part)] for part in ("train", name))
        return measured_on(trained or [None], scored)

    def fullest(self, name: str) -> list[Example]:
        """The split's examples that have a sentence or, in a data set with none, marks."""
        most = max((example.fullness for example in self.examples), default=0)
        return [example for example in self.split(name) if example.fullness == most]


class Labels(BaseModel, frozen=True):
    """What the heads tell apart. `located` are the instruments whose tips they are shown."""

    phases: list[str]
    instruments: list[str]
    located: list[str]


class Finding(BaseModel, frozen=True):
    """The settings of a detector. It sees every image at `size`.

    Results name its `classes` as the training data did, by `category_ids`, `names` and
    `keypoint_names`. `several` are the classes that a training frame showed more than once.
    `backbone` is the configuration of its network, whose input has this `mean` and `deviation`.
    """

    classes: list[Instrument]
    category_ids: list[int]
    names: list[str]
    keypoint_names: list[list[str]]
    several: list[str]
    has_boxes: bool
    size: Size
    backbone: dict[str, Any]
    mean: list[float]
    deviation: list[float]

    @property
    def names_by_id(self) -> dict[str, str]:
        return {each.id: name for each, name in zip(self.classes, self.names, strict=True)}


class Setup(BaseModel, frozen=True):
    """All that is fixed before the first step. A run with no vocabulary has only heads.

    `privacy` and `notice` are those of the study that it learnt from. A model that is `released`
    has none of its data.
    """

    format: int = FORMAT
    kind: ModelKind = "instruct"
    trocar: str
    recipe: dict[str, Any]
    seed: int
    split: str
    backbone_digest: str
    feature_width: int = 0
    vocabulary: list[str] = []
    finding: Finding | None = None
    labels: Labels | None = None
    privacy: Privacy = Privacy()
    notice: str = ""
    from_study: bool = False
    released: bool = False


class Epoch(BaseModel, frozen=True):
    """`loss` is the cross-entropy of a word or, in the self-critical stage, minus the reward.

    `validation` is CIDEr-D. A run with no sentences has the heads' loss. For such a run and for a
    detector, `validation` is the model's `merit`.
    """

    stage: Stage
    number: int
    loss: float
    validation: float
    seconds: float
    measured_on: MeasuredOn | None = None


class _Header(BaseModel):
    format: int
    kind: str = Setup.model_fields["kind"].default


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        """Where training stands. It is removed when training is done."""
        return self.path / "checkpoint.safetensors"

    @property
    def calibration(self) -> Path:
        """The last file that training writes."""
        return self.path / "calibration.safetensors"

    @property
    def retrieval(self) -> Path:
        return self.path / "retrieval.safetensors"

    @property
    def backbone(self) -> Path:
        """A copy of the backbone's files, if somebody has put one here. It is then used."""
        return self.path / "backbone"

    @property
    def detector(self) -> Path:
        """A copy of the run that finds the instruments for its prompt, if it has one."""
        return self.path / "detector"

    @property
    def begun(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def has_learnt(self) -> bool:
        """Until the end of its first epoch, a run has nothing to lose."""
        return self.checkpoint.exists() or self.weights().exists()

    @property
    def finished(self) -> bool:
        return self.weights().is_file() and self.calibration.is_file()

    def weights(self, stage: Stage | None = None) -> Path:
        """The best weights of all or, in a run of two stages, of the first."""
        return self.path / f"{stage or 'weights'}.safetensors"

    def results(self) -> list[Path]:
        """The files that training and scoring wrote, except reports, in a safe order to delete."""
        patterns = "scores-*.json", "candidates-*.json", "references-*.json", "*.safetensors"
        found = [file for pattern in patterns for file in sorted(self.path.glob(pattern))]
        own = [file for file in found if file not in (self.checkpoint, self.weights())]
        return [*own, *filter(Path.exists, (self.weights(), self.path / "history.json"))]

    def lock(self) -> BaseFileLock:
        """Held by the one process that is writing into the run."""
        return FileLock(self.path / ".lock")

    def identity(self) -> str:
        """What tells a finished run from every other, whatever its folder is called."""
        return digest_of(self.weights())[:12]

    def unfinished(self) -> InputError:
        again = Remedy("Resume it from the same data and settings", Action.TRAIN)
        return InputError(f"{self.path} has not finished.", again)

    def read_setup(self) -> Setup:
        if not self.begun:
            raise InputError(
                f"{self.path} is not a run: it has no run.json.", Remedy("Make one", Action.TRAIN)
            )
        found = read_json(self.path / "run.json", _Header, "a run's setup")
        if found.format > FORMAT or found.kind not in get_args(ModelKind):
            raise InputError(f"{self.path} was written by a newer Trocar. Upgrade Trocar.")
        return read_json(self.path / "run.json", Setup, "a run's setup")

    def read_data(self) -> Data:
        if not (self.path / "data.json").exists() and self.read_setup().released:
            return Data(examples=[], dropped=[])
        data = read_json(self.path / "data.json", Data, "a run's data")
        home = self.path.resolve()
        return data.with_images(lambda image: os.path.normpath(home / image))

    def write_start(self, setup: Setup, data: Data) -> None:
        """The setup is first, since it shows that the folder is a run's."""
        self.write_setup(setup)
        self.write_data(setup, data)

    def write_setup(self, setup: Setup) -> None:
        write_json(self.path / "run.json", setup.model_dump(mode="json"))

    def write_data(self, setup: Setup, data: Data) -> None:
        """A study's frames are named from the run's folder, so that it holds no full path."""
        if setup.from_study:
            data = data.with_images(partial(os.path.relpath, start=self.path.resolve()))
        write_json(self.path / "data.json", data.model_dump(mode="json"))

    def read_history(self) -> list[Epoch]:
        return read_json(self.path / "history.json", list[Epoch], "a run's history")

    def write_history(self, history: list[Epoch]) -> None:
        write_json(self.path / "history.json", TypeAdapter(list[Epoch]).dump_python(history))

    def read_evaluations(self) -> list[Evaluation]:
        """The scores on its own splits, test first, each labelled with what it was measured on."""
        data = self.read_data()
        return [
            found.model_copy(update={"measured_on": data.measured_on(split)})
            for split in ("test", "val")
            if (found := self._read_evaluation(split))
        ]

    def add_evaluation(self, evaluation: Evaluation) -> Evaluation:
        """Merge it with earlier scores of the same images, store the result, and return that."""
        if earlier := self._read_evaluation(evaluation.name):
            evaluation = evaluation.added_to(earlier)
        write_json(self.path / f"scores-{evaluation.name}.json", evaluation.model_dump(mode="json"))
        return evaluation

    def write_sentences(self, evaluation: Evaluation, described: Sequence[Example]) -> list[Path]:
        """The references and the model's sentences by the images' names, as `score` reads them."""
        images = [example.image for example in described]
        home = os.path.commonpath([image.parent for image in images])
        names = [image.relative_to(home).as_posix() for image in images]
        texts: dict[Path, Sequence[object]] = {
            self.path / f"references-{evaluation.name}.json": [e.sentences for e in described],
            self.path / f"candidates-{evaluation.name}.json": evaluation.sentences["model"],
        }
        for path, own in texts.items():
            write_json(path, dict(zip(names, own, strict=True)))
        return [*texts]

    def _read_evaluation(self, name: str) -> Evaluation | None:
        if not (path := self.path / f"scores-{name}.json").exists():
            return None
        try:
            return read_json(path, Evaluation, "a run's scores")
        except InputError as error:
            raise InputError(error.cause, Remedy("Move it away, and score the run again")) from None
