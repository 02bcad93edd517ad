"""The card of a released model: what it does, what it learnt from, how well it does, its limits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from trocar.formats.evaluation import Evaluation, MeasuredOn, meaning_of
from trocar.formats.markdown import bullets, table, text, write_markdown
from trocar.formats.run import PARTS, Data, RunFolder, Setup
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.report.run import findings, labels, scores
from trocar.report.wording import number, with_interval

MODEL_CARD = "MODEL_CARD.md"
_SPLITS = {"val": "Validation, which also chose the epoch", "test": "Test"}


class ScoreTable(NamedTuple):
    split: str
    measured_on: MeasuredOn
    rows: list[dict[str, str]]
    given: Sequence[str] = ()


def writers_scores(evaluation: Evaluation) -> ScoreTable:
    rows = []
    for system in evaluation.scores | evaluation.labels:
        found, of_heads = evaluation.scores.get(system, {}), evaluation.labels.get(system)
        cells = {
            title: with_interval(found[key], low, high, ".2f")
            for key, title in scores.SCORES.items()
            if found.get(key) is not None
            for low, high in [found["intervals"].get(key, (None, None))]
        }
        rows.append(
            {"": scores.SYSTEMS[system]}
            | cells
            | (labels.label_cells(of_heads) if of_heads else {})
        )
    return ScoreTable(evaluation.split, evaluation.measured_on, rows, evaluation.given)


def finders_scores(split: str, found: Mapping[str, Any]) -> ScoreTable:
    rows = [
        {"": name}
        | {title: number(own[key]) for key, title in findings.TITLES.items() if key in own}
        for name, own in {"all classes": found, **found["classes"]}.items()
    ]
    return ScoreTable(split, found["measured_on"], rows)


def write_model_card(
    release: RunFolder,
    data: Data,
    tables: Sequence[ScoreTable],
    licence: str | None,
    notes: Sequence[str],
) -> None:
    setup = release.read_setup()
    finding, recipe = setup.finding, setup.recipe
    does = (
        f"finds these in a frame: {', '.join(finding.names)}" if finding else _what_it_says(setup)
    )
    about = {
        "recipe": recipe["name"],
        "backbone": recipe["features"]["backbone"],
        "seed": setup.seed,
        "trained with": f"Trocar {setup.trocar}",
        "licence": f"{licence or 'not stated'}. The backbone's licence applies too",
    }
    counts = [
        (
            part,
            len(own),
            len({e.procedure for e in own} - {None}) or "unknown",
            sum(len(e.sentences) for e in own),
        )
        for part in PARTS
        if (own := data.split(part))
    ]
    blocks = [
        f"# A model that {text(does)}",
        setup.notice and f"> {text(setup.notice)}",
        table(["", ""], about.items()),
        "## Use",
        f"    trocar {'predict' if finding else 'instruct'} FOLDER "
        f"IMAGE{' -o marks.json' * bool(finding)}",
        _connection(release, setup),
        "## Data",
        table(["split", "images", "operations", "sentences"], counts),
        "## Scores",
        *(block for each in tables for block in _scores(each)),
        "## Limits",
        bullets([NOT_A_MEDICAL_DEVICE, *_limits(setup), *notes]),
    ]
    write_markdown(release.path / MODEL_CARD, blocks)


def _what_it_says(setup: Setup) -> str:
    return (
        "writes an instruction for a frame"
        if setup.vocabulary
        else "names a frame's phase and instruments"
    )


def _connection(release: RunFolder, setup: Setup) -> str:
    if setup.finding or release.backbone.is_dir():
        return "It needs no connection. All its settings are in `run.json`."
    return "It downloads its backbone at first use. All its settings are in `run.json`."


def _scores(scored: ScoreTable) -> list[str]:
    headings = [*dict.fromkeys(name for row in scored.rows for name in row)]
    return [
        f"**{_SPLITS[scored.split]}**, on {scored.measured_on}. "
        f"{meaning_of(scored.measured_on, scored.given)}",
        table(headings, ([row.get(name, "") for name in headings] for row in scored.rows)),
    ]


def _limits(setup: Setup) -> list[str]:
    limits = [
        "On other cameras, hospitals or kinds of operation it may do far worse. Score it on your "
        "own frames first."
    ]
    if not setup.finding:
        limits.append(
            "It abstains on a picture that is unlike those that it learnt from. For that it "
            "holds features of small patches of them, but no picture."
        )
    if setup.vocabulary:
        limits.append(
            "It holds the words of its training sentences, and can reproduce a whole one. No "
            "score here tells a safe instruction from a harmful one."
        )
    if setup.privacy.hidden:
        limits.append("It crops and masks every picture as its study did.")
    return limits
