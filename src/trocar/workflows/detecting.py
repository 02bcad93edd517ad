"""Training and scoring a model that finds things. These need the extra `train`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trocar.dataset import Mark
from trocar.errors import InputError, Remedy
from trocar.formats.documents import write_json
from trocar.formats.outputs import Output
from trocar.formats.run import Data, Example, RunFolder
from trocar.models.detect import metrics
from trocar.models.detect.data import as_examples, divide
from trocar.models.detect.detector import Detector
from trocar.models.detect.recipe import Recipe
from trocar.models.detect.training import train_detector
from trocar.models.runs import require_free
from trocar.protocol.fields import plain_name
from trocar.protocol.instruments import IGNORE
from trocar.report.page import check_page
from trocar.report.run.findings import Judged, write_findings
from trocar.workflows import held_out
from trocar.workflows.held_out import Evaluated, Scored
from trocar.workflows.marked_data import MarkedData, marked_data

STILLS = ".frames"
"""The folder in a run that keeps frames which its data set names by video and frame number."""


def train_to_find(
    dataset: str | Path,
    folder: Path,
    recipe: Recipe,
    *,
    split: str | None,
    images: Path | None,
    real_names: bool,
    drop_copies: bool,
    seed: int,
) -> Evaluated | None:
    require_free(RunFolder(folder))
    with marked_data(dataset, images, real_names=real_names, keep_in=folder / STILLS) as found:
        found = found.as_tips() if recipe.model.finds == "tips" else found
        examples = as_examples(found.records, found.protocol, recipe)
    data, how = divide(examples, found.split_for(split), seed, drop_copies)
    if train_detector(
        data, found.protocol, folder, recipe, split=how, seed=seed, category_ids=found.category_ids
    ):
        return evaluate_finding(folder, "val").summary
    return None


def evaluate_finding(
    folder: Path,
    split: str,
    dataset: str | Path | None = None,
    images: Path | None = None,
    *,
    drop_copies: bool = False,
) -> Scored:
    detector, run = Detector.load(folder), RunFolder(folder.resolve())
    own = run.read_data()
    if not dataset:
        own = own.moved_to(held_out.by_content(images)) if images else own
        held_out.require_intact([e for e in own.split(split) if not e.is_intact()])
        hidden = held_out.hidden_since(detector.setup, own)
        shown = [e for e in own.examples if hidden is not None and e.image not in hidden]
        return _score(detector, run, own, split, None, shown)
    with marked_data(dataset, images) as found:
        found = found.as_tips() if detector.recipe.model.finds == "tips" else found
        given = _in_the_runs_terms(
            as_examples(found.records, found.protocol, detector.recipe), found, detector
        )
        has_split = any(example.split for example in given)
        scored = [
            e.model_copy(update={"split": split})
            for e in given
            if e.split == split or not has_split
        ]
        data = held_out.beside_training(own, Data(examples=scored, dropped=[]), split, drop_copies)
        is_study = found.category_ids is None
        name = held_out.name_for("study" if is_study else Path(dataset).stem, data, split)
        # This report is never rewritten, so it shows no frame that a study may hide later.
        return _score(detector, run, data, split, name, [] if is_study else data.examples)


def _score(
    detector: Detector,
    run: RunFolder,
    data: Data,
    split: str,
    name: str | None,
    shown: Sequence[Example],
) -> Scored:
    if not (examples := data.split(split)):
        remedy = Remedy("Name others to score", argument="dataset")
        raise InputError(f"There are no '{split}' images.", remedy)
    stem = f"{split}-{name}" if name else split
    page = Output(run.path / (f"report-{stem}.html" if name else "report.html"))
    check_page(page)
    finding, finds_masks = detector.finding, detector.network.finds_masks
    results, visible = detector.results(examples), {example.image for example in shown}
    overall, by_id = metrics.score(results, finding, finds_masks)
    by_class = {name: by_id[at] for at, name in finding.names_by_id.items() if at in by_id}
    judged = [
        Judged(
            e,
            [each.mark for each in metrics.sure(found)],
            metrics.frame_quality(e, found, finding, finds_masks),
        )
        for e, found in results
        if e.image in visible
    ]
    scores, seen = {**overall, "items": len(examples), "classes": by_class}, data.measured_on(split)
    with run.lock():
        write_json(run.path / f"scores-{stem}.json", scores | {"measured_on": seen})
        every = {"all classes": overall, **by_class}
        write_findings(page, detector.setup, run.read_history(), every, seen, len(examples), judged)
    return Scored(Evaluated(scores, {}, {}, split, page.path, seen, name), examples, [])


def _in_the_runs_terms(
    examples: list[Example], found: MarkedData, detector: Detector
) -> list[Example]:
    """Match the classes to the run's by name, and drop marks of classes that it never learnt."""
    ours = {plain_name(name): c for c in detector.finding.classes for name in (c.id, c.name)}
    same = {
        c.id: own
        for c in found.protocol.classes
        if (own := ours.get(plain_name(c.name)) or ours.get(plain_name(c.id)))
    }
    if not same:
        raise InputError(
            f"The data set has none of the run's classes: {', '.join(detector.finding.names)}."
        )

    def renamed(mark: Mark) -> Mark:
        if (own := same.get(mark.instrument)) is None:
            return mark
        return replace(
            mark, instrument=own.id, points={k.id: mark.points.get(k.id) for k in own.keypoints}
        )

    return [
        e.model_copy(
            update={
                "marks": tuple(renamed(m) for m in e.marks or () if m.instrument in (*same, IGNORE))
            }
        )
        for e in examples
    ]
