"""The report of a training run, made from the run's files alone."""

from collections import Counter
from collections.abc import Container
from pathlib import Path

import pandas as pd

from trocar.formats.evaluation import Evaluation
from trocar.formats.outputs import Output
from trocar.formats.run import STUDY_SPLIT, Data, RunFolder, Setup
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.report.blocks import Section, Table
from trocar.report.page import Page, check_page, write_page
from trocar.report.run import corpus, curves, labels, scores
from trocar.report.wording import counted

__all__ = ["check_report", "write_evaluation_report", "write_run_report"]


def check_report(run: RunFolder) -> None:
    check_page(_output(run))


def write_run_report(
    run: RunFolder, data: Data | None = None, hidden: Container[Path] = ()
) -> Path:
    """Write `report.html` into the run, with its tables as CSV. It shows no `hidden` image.

    `data` is the run's own, with its images where they are now.
    """
    setup = run.read_setup()
    if not run.finished:
        raise run.unfinished()
    data, history, evaluations = data or run.read_data(), run.read_history(), run.read_evaluations()
    tables = {
        "scores": scores.score_table(evaluations),
        "history": pd.DataFrame([epoch.model_dump() for epoch in history]),
        "words": corpus.word_table(data),
        "lengths": corpus.length_table(data),
        "dropped": corpus.dropped_table(data),
        "recipe": _recipe_table(setup),
    }
    recipe = Table("Every setting of this run", tables["recipe"], csv="recipe", text_columns=2)
    written = [evaluation for evaluation in evaluations if evaluation.scores]
    sections = [
        *map(scores.scores_section, written),
        *map(labels.labels_section, evaluations),
        *(scores.samples_section(first, data, setup.seed, hidden) for first in written[:1]),
        curves.training_section(history, data.measured_on("val"), has_words=bool(setup.vocabulary)),
        corpus.sentences_section(tables["words"], tables["lengths"]),
        corpus.cleaning_section(tables["dropped"]),
        Section("Recipe", [recipe]),
    ]
    title = f"Training run: {run.path.resolve().name}"
    page = Page(title, _subtitle(setup, data), _notice(setup), sections)
    return write_page(_output(run), page, tables)


def write_evaluation_report(
    run: RunFolder, found: Evaluation, data: Data, *, pictures: bool
) -> Path:
    """The scores on a data set that is not the run's own, in a page beside the run's report."""
    setup, written = run.read_setup(), [found] if found.scores else []
    tables = {"scores": scores.score_table(written), "dropped": corpus.dropped_table(data)}
    sections = [
        *map(scores.scores_section, written),
        labels.labels_section(found),
        *(scores.samples_section(each, data, setup.seed, ()) for each in written if pictures),
        corpus.cleaning_section(tables["dropped"]),
    ]
    subtitle = f"{counted(len(data.split(found.split)), 'image')} of {found.measured_on}."
    page = Page(f"Run {run.path.name} on {found.dataset}", subtitle, _notice(setup), sections)
    return write_page(_output(run, f"report-{found.name}"), page, tables)


def _output(run: RunFolder, stem: str = "report") -> Output:
    return Output(run.path / f"{stem}.html")


def _notice(setup: Setup) -> str:
    return f"{setup.notice} {NOT_A_MEDICAL_DEVICE}".strip()


def _subtitle(setup: Setup, data: Data) -> str:
    sizes = Counter(example.split for example in data.examples)
    whose = ", which is not the study's" if setup.from_study and setup.split != STUDY_SPLIT else ""
    return (
        f"Recipe '{setup.recipe['name']}', split '{setup.split}'{whose}. Images: "
        f"{sizes['train']:,} to train on, {sizes['val']:,} to validate, {sizes['test']:,} to test."
    )


def _recipe_table(setup: Setup) -> pd.DataFrame:
    """A row for each table of the recipe, after one for the settings outside any."""
    parts = {name: part for name, part in setup.recipe.items() if isinstance(part, dict)}
    general = {name: value for name, value in setup.recipe.items() if name not in parts}
    general |= setup.model_dump(include={"seed", "split", "backbone_digest", "trocar"})
    rows = [
        (name, ", ".join(f"{key} = {value}" for key, value in settings.items()))
        for name, settings in {"run": general, **parts}.items()
    ]
    return pd.DataFrame(rows, columns=["Part", "Settings"])
