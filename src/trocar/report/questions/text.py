"""How well the writers of sentences agree, which is a ceiling for a model's score."""

from collections.abc import Sequence

import pandas as pd

from trocar.protocol.questions import INSTRUCTION, Question
from trocar.report.blocks import Block, Card, Cards, Note, Section
from trocar.report.questions.findings import Findings, Part
from trocar.report.wording import counted, number, span, what_intervals_cover
from trocar.scoring import score
from trocar.scoring.resampling import ENOUGH_GROUPS

_COLUMNS = ["metric", "frames", "sentences", "value", "low", "high", "resampled"]
_SHOWN = {"bleu_1": "BLEU-1", "bleu_4": "BLEU-4", "rouge_l": "ROUGE-L", "cider_d": "CIDEr-D"}


def part(question: Question, findings: Findings) -> Part:
    """The section on sentences. For instructions, it includes those written along a timeline."""
    records, seed = findings.analysis.records, findings.analysis.subsampling.seed
    lead: list[Block] = []
    if question.id == INSTRUCTION:
        name, heading = "writers", "The writers' agreement"
        written: list[Sequence[str]] = [record.sentences for record in records]
        procedures = [record.procedure for record in records]
    else:
        name, heading = f"writers-{question.id}", question.prompt
        records = findings.about(question)
        answered = [record.answers[question.id] for record in records]
        written = [[*own.references, *(each.value for each in own.given)] for own in answered]
        procedures = [record.procedure for record in records]
        answers = counted(sum(map(len, written)), "answer")
        lead = [f"The study has {answers}, on {counted(len(written), findings.noun(question))}."]
    table = writers_table(written, seed, procedures)
    blocks = _blocks(table, findings.in_doubt.get(question.id, 0))
    return Part([Section(heading, [*lead, *blocks])], {name: table})


def writers_table(
    written: Sequence[Sequence[str]], seed: int, procedures: Sequence[str | None] = ()
) -> pd.DataFrame | None:
    """Each sentence scored against the others of its frame. None without two such frames.

    `procedures` has each frame's. They are resampled where there are enough, and else frames are.
    """
    where = [name for name, own in zip(procedures, written, strict=False) if len(own) > 1]
    grouped = len({*where} - {None}) >= ENOUGH_GROUPS
    several = [sentences for sentences in written if len(sentences) > 1]
    if len(several) < 2:
        return None
    places = [(frame, at) for frame, own in enumerate(several) for at in range(len(own))]
    scores = score(
        {item: [*several[f][:at], *several[f][at + 1 :]] for item, (f, at) in enumerate(places)},
        {item: several[frame][at] for item, (frame, at) in enumerate(places)},
        ["bleu", "rouge", "cider"],
        seed=seed,
        groups={item: (grouped and where[f]) or f for item, (f, _) in enumerate(places)},
    )
    resampled = "procedures" if grouped else "frames"
    rows = [
        (key, len(several), len(places), value, *scores.intervals[key], resampled)
        for key, value in scores.values.items()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _blocks(table: pd.DataFrame | None, waiting: int) -> list[Block]:
    blocks: list[Block] = []
    if table is not None:
        frames, sentences = table[["frames", "sentences"]].max()
        rows = table.set_index("metric").loc[list(_SHOWN), ["value", "low", "high"]]
        blocks = [
            f"{counted(frames, 'frame')} have more than one accepted sentence. Each of those "
            f"{sentences:,} sentences is scored here against the others of its frame, as a model's "
            "would be. A model near these figures writes as well as the metric can tell.",
            Cards(
                [
                    Card(title, number(value), span(low, high))
                    for title, (value, low, high) in zip(_SHOWN.values(), rows.values, strict=True)
                ]
            ),
            Note(
                f"Under each figure is its 95% interval. {what_intervals_cover(table['resampled'])}"
            ),
            Note(
                "A model can still beat these figures. It is scored against one more sentence than "
                "a writer is, and it can gain by always choosing the commonest wording."
            ),
        ]
    if waiting:
        blocks.append(Note(f"Left out until an expert reads them: {counted(waiting, 'sentence')}."))
    return blocks
