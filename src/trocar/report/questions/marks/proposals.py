"""Answers that began from a proposal, beside those on frames whose proposal was withheld."""

from statistics import fmean

import pandas as pd
from scipy.stats import ttest_ind

from trocar.report.blocks import Block, Section, Table
from trocar.report.questions.findings import Findings
from trocar.report.wording import counted, number, span

_MEANING = (
    "Chance picked the frames whose proposal was withheld, so the groups differ in nothing else. "
    "An answer is like the proposal if it would pass with that as its reference."
)


def proposals_table(findings: Findings) -> pd.DataFrame | None:
    rows = [
        (
            "shown" if e.shown else "withheld",
            len(e.like_proposal),
            e.answers,
            e.seconds,
            fmean(e.like_proposal),
        )
        for e in findings.proposals
        if e.answers
    ]
    columns = ["proposal", "frames", "answers", "median_seconds", "like_proposal"]
    return pd.DataFrame(rows, columns=columns) if rows else None


def proposals_section(findings: Findings) -> Section:
    count = sum(each.from_proposal for record in findings.records for each in record.annotations)
    blocks: list[Block] = [
        f"Workers began {counted(count, 'annotation')} from a proposal. These count in the labels. "
        "They are left out of the figures of agreement, which a shared start would flatter."
    ]
    if (table := proposals_table(findings)) is not None:
        cells = table.assign(
            median_seconds=table["median_seconds"].map(lambda seconds: number(seconds, ".1f")),
            like_proposal=table["like_proposal"].map(lambda share: number(share, ".0%")),
        ).set_axis(
            ["Proposal", "Frames", "Answers", "Seconds a frame", "Like the proposal"], axis=1
        )
        blocks += [Table("With and without", cells, _MEANING, csv="proposals"), *_sway(findings)]
    return Section("Proposals", blocks if count else [])


def _sway(findings: Findings) -> list[str]:
    shown, withheld = (each.like_proposal for each in findings.proposals)
    if min(len({*shown}), len({*withheld})) < 2:
        return []
    ends = ttest_ind(shown, withheld, equal_var=False).confidence_interval()
    return [
        f"Seeing the proposal changed the share of answers that are like it by "
        f"{number(100 * (fmean(shown) - fmean(withheld)), '+.0f')} points (95% interval over "
        f"frames: {span(100 * ends.low, 100 * ends.high, '+.0f')}). A rise may be the model's "
        "help, or its mistakes copied."
    ]
