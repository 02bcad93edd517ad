"""What a reader with one minute needs: the headline figures, and what stopping early saved."""

import math
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from trocar.crowd.analysis import TIP_ERROR, Analysis
from trocar.dataset import Outcome
from trocar.money import format_money
from trocar.report.blocks import Block, Card, Cards, Note, Section
from trocar.report.questions.marks.titles import AGAINST, FIGURES
from trocar.report.wording import UNDEFINED, counted, number, span, what_intervals_cover

_MEANINGS = {
    "percent_agreement": "The share of a frame's workers who give its commonest answer.",
    "fleiss_kappa": "Agreement beyond chance: 1 is perfect, and 0 is no better than guessing.",
    "krippendorff_alpha": "The same idea, but frames with more workers weigh more.",
    "accuracy": "How often the commonest answer, or mode, is the reference, on {frames}.",
    TIP_ERROR: "The mean distance from a click on a tip to that of {against}, on {frames}.",
}
_LACKS = {
    "percent_agreement": "It needs frames with two workers.",
    "accuracy": "No annotated frame has a reference that can test the crowd yet. An expert can "
    "add references to a random sample of frames.",
    TIP_ERROR: "No tip has a reference, or a second worker's click, to be measured against.",
}
_NO_CHANCE = "It needs frames with two workers, and more than one answer among them."


def headline_section(analysis: Analysis, from_proposals: int) -> Section:
    """`from_proposals` counts the annotations that began from one, which `analysis` leaves out."""
    if analysis.frames.empty:
        reason = (
            "Every annotation so far began from a proposal, so agreement can't be measured."
            if from_proposals
            else "No annotation counts yet. One counts once its worker has passed the assignment."
        )
        return Section("In brief", [reason])
    unaided = " without a proposal. The figures here are based on those alone" * bool(
        from_proposals
    )
    blocks: list[Block] = [
        f"{counted(len(analysis.workers), 'worker')} gave "
        f"{counted(analysis.frames['annotations'].sum(), 'annotation')} of "
        f"{counted(len(analysis.frames), 'frame')}{unaided}. An answer is the set of instruments "
        "that a worker names in a frame.",
        *_states(analysis.frames),
        Cards([_card(analysis, figure) for figure in FIGURES]),
        *map(Note, _caveats(analysis)),
    ]
    return Section("In brief", blocks)


def savings_section(analysis: Analysis) -> Section:
    heading, saved, protocol = "Stopping early", analysis.savings, analysis.protocol
    if saved is None or analysis.frames.empty:
        return Section(heading, [])
    most = protocol.rules.workers_per_frame
    share = saved.annotations_saved / (saved.annotations_saved + saved.annotations_used)
    cards = [
        Card("Settled frames", f"{saved.settled:,}", meaning="They need no more workers."),
        Card(
            "Disputed frames",
            f"{saved.disputed:,}",
            meaning=f"Still unsettled after {counted(most, 'worker')}."
            + " They need an expert." * bool(saved.disputed),
        ),
        Card(
            "Decided frames", f"{saved.decided:,}", meaning="Once disputed, now with a reference."
        ),
        Card("Open frames", f"{saved.open:,}", meaning="Begun, and waiting for more workers."),
        Card(
            "Annotations saved",
            f"{saved.annotations_saved:,}",
            meaning=f"{share:.0%} of what the work so far would have taken.",
        ),
    ]
    lead = (
        "This study stops asking about a frame once its instruments and tips are settled. "
        f"Compared with asking {counted(most, 'worker')} about every frame, that has saved about "
        f"{format_money(saved.cents_saved, protocol.pay.currency)}."
    )
    if saved.accuracy is not None:
        lead += (
            " Counting every annotation that it did ask for, the commonest answer matches "
            f"{saved.accuracy:.1%} of the references."
        )
    return Section(heading, [lead, Cards(cards)])


def _states(frames: pd.DataFrame) -> list[str]:
    if frames["state"].isna().any():
        return []
    states = Counter(frames["state"])
    return [
        f"Frames settled by the workers: {states[Outcome.SETTLED]:,}. Decided by an expert: "
        f"{states[Outcome.DECIDED]:,}. Disputed, and waiting for an expert: "
        f"{states[Outcome.DISPUTED]:,}. Waiting for more workers: {states[Outcome.OPEN]:,}."
    ]


def _card(analysis: Analysis, figure: str) -> Card:
    frames, value, low, high, resampled = analysis.headline.loc[[figure]].to_numpy()[0]
    title, form = FIGURES[figure]
    if math.isnan(value):
        return Card(title, UNDEFINED, meaning=_LACKS.get(figure, _NO_CHANCE))
    meaning = _MEANINGS[figure].format(
        frames=counted(frames, "frame"), against=AGAINST[analysis.against]
    )
    interval = "No interval: no variation" if math.isnan(low) else span(low, high, form)
    if resampled == "frames" and not math.isnan(low):
        interval += ", for these procedures"
    return Card(title, number(value, form), interval, meaning)


def _caveats(analysis: Analysis) -> Iterator[str]:
    adaptive, frames = analysis.protocol.adaptive, analysis.frames
    if drawn := set(analysis.headline.dropna()["resampled"]):
        yield f"Under each figure is its 95% interval. {what_intervals_cover(drawn)}"
    if adaptive.enabled:
        yield (
            f"Agreement and accuracy use only the first {counted(adaptive.first, 'annotation')} "
            "of each frame. This study asks more workers about hard frames than about easy ones, "
            "and counting them all would bias kappa."
        )
    if alone := (frames["annotations"] == 1).sum():
        yield f"Frames with one annotation only: {alone:,}. They say nothing about agreement."
    if decisions := sum(record.is_decision for record in analysis.records):
        yield (
            f"References that decided a dispute, or were taken from the workers' answers: "
            f"{decisions:,}. Accuracy and pixel errors are not measured against them."
        )
    if ties := (frames["tie"] & frames["reference"].isna()).sum():
        yield f"The vote is tied on {counted(ties, 'frame')}. See 'Disputed frames'."
