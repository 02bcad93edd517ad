"""How many workers a frame needs: the same heads, trained on the labels of smaller crowds."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from trocar.dataset import Record, category
from trocar.errors import InputError, Remedy
from trocar.formats.evaluation import MeasuredOn, measured_on
from trocar.formats.outputs import Output
from trocar.models.instruct.metrics import score_labels
from trocar.models.instruct.preprocessing import prepare
from trocar.models.instruct.recipe import Recipe, load_recipe
from trocar.models.instruct.runs import train_run
from trocar.models.instruct.trained_run import TrainedRun
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.report.page import check_page
from trocar.report.sensitivity import Level, enough_workers, write_sensitivity_report
from trocar.study.opening import StudyLike, use_study
from trocar.study.pay import ledger
from trocar.study.results import splits
from trocar.workflows.datasets import Dataset, best_tips, records_to_learn

CROWDS = (1, 3, 5, 9)
SEEDS = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sensitivity:
    """`enough_workers` is the smallest crowd whose heads do about as well as any crowd's."""

    report: Path
    levels: list[Level]
    enough_workers: int
    measured_on: MeasuredOn


def measure_sensitivity(
    study: StudyLike,
    folder: str | Path,
    *,
    recipe: str | Path = "fast",
    split: str | None = None,
    drop_copies: bool = False,
    seed: int = 0,
) -> Sensitivity:
    """Train the heads on the consensus of 1, 3, 5 and 9 workers and on the references, or resume.

    Each is trained with three seeds, which also draw the workers. All are tested on the same
    frames, against the reference where there is one, else the consensus of all workers.
    """
    settings = load_recipe(recipe)
    with use_study(study) as opened:
        protocol, records = opened.protocol, records_to_learn(opened)
        records = splits.in_parts(opened, [record for record in records if record.annotations])
    split = Dataset(records, protocol).split_for(split)
    return compare_crowds(
        records, protocol, Path(folder), settings, split, seed, drop_copies=drop_copies
    )


def compare_crowds(
    records: Sequence[Record],
    protocol: Protocol,
    folder: Path,
    recipe: Recipe,
    split: str | None,
    seed: int,
    *,
    drop_copies: bool = False,
) -> Sensitivity:
    annotated = [replace(record, sentences=()) for record in records if record.annotations]
    if not annotated:
        raise InputError("No frame has all its annotations yet, so there is no crowd to compare.")
    check_page(page := Output(folder / "index.html"))
    trial = _Trial.of(annotated, protocol, recipe, split, drop_copies)
    most = max(len(record.annotations) for record in trial.taught)
    crowds: list[int | None] = [*sorted({min(workers, most) for workers in CROWDS})]
    referenced = [record.split for record in trial.taught if record.reference is not None]
    if min(referenced.count("train"), referenced.count("val")) >= 2:
        crowds.append(None)
    else:
        log.warning("Too few of the annotated frames have references to train on those alone.")
    levels = [trial.level(workers, folder, range(seed, seed + SEEDS)) for workers in crowds]
    trained = [record.procedure for record in trial.taught if record.split == "train"]
    label = measured_on(trained, [record.procedure for record in trial.tested])
    report = write_sensitivity_report(page, protocol, levels, trial.tested, label)
    return Sensitivity(report, levels, enough_workers(levels), label)


@dataclass(frozen=True)
class _Trial:
    """The frames and settings that every size of crowd shares.

    `taught` are the training and validation frames, and `tested` the test frames. `best` has every
    frame with its best labels, by its image.
    """

    protocol: Protocol
    recipe: Recipe
    taught: list[Record]
    best: dict[Path, Record]
    tested: list[Record]

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        protocol: Protocol,
        recipe: Recipe,
        split: str | None,
        drop_copies: bool,
    ) -> "_Trial":
        best = {record.image: record for record in best_tips(records, protocol)}
        data, _ = prepare(list(best.values()), recipe, split, drop_copies=drop_copies)
        splits = {example.image: example.split for example in data.examples}
        placed = [replace(record, split=splits.get(record.image.resolve())) for record in records]
        if not (tested := [record for record in placed if record.split == "test"]):
            raise InputError(
                "The split leaves no frame to test on.", Remedy("Choose another", argument="split")
            )
        taught = [record for record in placed if record.split in ("train", "val")]
        return cls(protocol, recipe, taught, best, tested)

    def level(self, workers: int | None, folder: Path, seeds: range) -> Level:
        """With no `workers`, the references are learnt."""
        tested = [replace(self.best[record.image], split="test") for record in self.tested]
        answers, right = [], []
        for seed in seeds:
            log.info("Labels from %s, seed %d.", workers or "the references", seed)
            taught = self._labelled(workers, seed)
            run = folder / f"{workers or 'references'}-{seed}"
            train_run([*taught, *tested], run, self.recipe, "given", seed, self.protocol)
            trained = TrainedRun(run)
            data = trained.folder.read_data()
            answers.append(trained.answer_all(data, data.split("test")))
            right += [_category(r) == _category(self.best[r.image]) for r in taught]
        annotations = sum(len(record.annotations) for record in taught)
        earned_cents = self.protocol.all_tasks[MARKS].cost_cents(annotations)
        cost_cents = ledger.with_fee(round(earned_cents), self.protocol)
        return Level(
            workers=workers,
            frames=len(taught),
            cost_cents=cost_cents if workers else None,
            label_accuracy=fmean(right),
            scores=score_labels(data.split("test"), answers, seeds[0]),
            by_seed=[score_labels(data.split("test"), [one], seeds[0]) for one in answers],
        )

    def _labelled(self, workers: int | None, seed: int) -> list[Record]:
        """With one seed, a larger crowd includes the smaller ones. No crowd sees a reference."""
        if workers is None:
            chosen = [replace(r, annotations=()) for r in self.taught if r.reference is not None]
            return best_tips(chosen, self.protocol)
        rng, chosen = random.Random(seed), []
        for record in self.taught:
            drawn = rng.sample(record.annotations, len(record.annotations))[:workers]
            chosen.append(replace(record, annotations=tuple(drawn), reference=None))
        return best_tips(chosen, self.protocol)


def _category(record: Record) -> str:
    return category(record.marks or ())
