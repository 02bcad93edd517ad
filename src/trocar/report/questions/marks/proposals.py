"""Answers that began from a proposal, compared with those on frames where it was withheld."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from trocar.report.blocks import Block, Note, Section, Table
from trocar.report.questions.findings import Findings
from trocar.report.wording import counted, number, span

_MEANING = (
    "The proposal was withheld on frames that were picked at random, so the two groups can be "
    "compared. An answer matches the proposal if it would pass when graded against it."
)


def count_from_proposals(findings: Findings) -> int:
    return sum(each.from_proposal for record in findings.records for each in record.annotations)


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
    if not (count := count_from_proposals(findings)):
        return Section("Proposals", [])
    blocks: list[Block] = [
        "A proposal is a set of suggested marks, which a worker corrects. Workers began "
        f"{counted(count, 'annotation')} from one. These count toward the consensus. They are left "
        "out of the figures of agreement, because workers who start from the same marks agree "
        "more than they otherwise would."
    ]
    if (table := proposals_table(findings)) is not None and len(table) == 2:
        shown, withheld = (each.like_proposal for each in findings.proposals)
        blocks += [
            Table("With and without a proposal", _cells(table), _MEANING, csv="proposals"),
            *_influence(shown, withheld),
        ]
    else:
        blocks.append(
            Note(
                "Whether proposals save time or influence the answers can't be measured yet. That "
                "needs answers on frames whose proposal was withheld at random."
            )
        )
    return Section("Proposals", blocks)


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    """Give each group a column, so that the table fits on a phone."""
    rows = [
        (title, *(number(value, form) for value in table[column]))
        for title, column, form in (
            ("Frames", "frames", ","),
            ("Answers", "answers", ","),
            ("Median seconds per frame", "median_seconds", ".1f"),
            ("Answers that match the proposal", "like_proposal", ".0%"),
        )
    ]
    return pd.DataFrame(rows, columns=["Proposal", *table["proposal"].str.capitalize()])


def _influence(shown: Sequence[float], withheld: Sequence[float]) -> list[str]:
    """Compare the two groups' shares of answers that match the proposal, which are by frame.

    For Welch's interval, each group gets one more frame that matches and one that does not.
    Without those, a group whose frames all have the same share would seem to be known exactly.
    """
    if min(len(shown), len(withheld)) < 2:
        return []
    ends = ttest_ind([*shown, 0, 1], [*withheld, 0, 1], equal_var=False).confidence_interval()
    low, high = 100 * np.clip([ends.low, ends.high], -1, 1)
    change = number(100 * (fmean(shown) - fmean(withheld)), "+z.0f")
    text = (
        f"Showing the proposal changed the share of answers that match it by {change} percentage "
        f"points (95% interval over frames: {span(low, high, '+z.0f')})."
    )
    if low > 0:
        text += " Either the proposals help workers to be right, or workers copy their mistakes."
    elif high >= 0:
        text += " The interval includes 0, so the difference may be due to chance."
    return [text]
