"""What a reader with one minute needs: the headline figures, and what stopping early saved."""

from trocar.crowd.analysis import TIP_ERROR, Analysis
from trocar.report.blocks import Block, Card, Cards, Note, Section
from trocar.report.study.words import AGAINST, FIGURES
from trocar.report.wording import UNDEFINED, counted, money, number, span

_MEANINGS = {
    "percent_agreement": "The share of a frame's workers who give its commonest answer.",
    "fleiss_kappa": "Agreement beyond luck: 1 is perfect, and 0 is no better than guessing.",
    "krippendorff_alpha": "The same idea, but frames with more workers weigh more.",
    "accuracy": "How often the commonest answer is the reference, on {frames} with one.",
    TIP_ERROR: "The mean distance from a click on a tip to that of {against}, on {frames}.",
}


def headline_section(analysis: Analysis) -> Section:
    figures, adaptive = analysis.agreement, analysis.protocol.adaptive
    if not figures.labels:
        return Section(
            "In brief",
            ["No annotation counts yet. One counts once its worker has passed the assignment."],
        )
    blocks: list[Block] = [
        f"{counted(len(analysis.workers), 'worker')} gave "
        f"{counted(analysis.frames['annotations'].sum(), 'annotation')} of "
        f"{counted(figures.items, 'frame')}. An answer is the set of instruments that a worker "
        "names in a frame.",
        Cards([_card(analysis, figure) for figure in FIGURES]),
        Note(_intervals(analysis)),
    ]
    if adaptive.enabled:
        blocks.append(
            Note(
                f"Agreement and accuracy use only the first {counted(adaptive.first, 'annotation')}"
                " of each frame. This study asks more workers about hard frames than about easy "
                "ones, and counting them all would bias kappa."
            )
        )
    if ties := analysis.frames["tie"].sum():
        blocks.append(Note(f"Two answers are tied on {counted(ties, 'frame')}, listed below."))
    return Section("In brief", [*blocks, *map(Note, figures.notes)])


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
            meaning=f"Still unsettled after {counted(most, 'worker')}. They need an expert.",
        ),
        Card("Open frames", f"{saved.open:,}", meaning="Begun, and waiting for more workers."),
        Card(
            "Annotations saved",
            f"{saved.annotations_saved:,}",
            meaning=f"{share:.0%} of what the work so far would have taken.",
        ),
    ]
    lead = (
        "This study stops asking about a frame once its instruments and tips are settled. Against "
        f"asking {counted(most, 'worker')} about every frame, that has saved about "
        f"{money(saved.cents_saved, protocol.pay.currency)}."
    )
    return Section(heading, [lead, Cards(cards)])


def _card(analysis: Analysis, figure: str) -> Card:
    value, low, high, frames, _ = analysis.headline.loc[[figure]].to_numpy()[0]
    title, form = FIGURES[figure]
    if not frames:
        lacking = "a reference" if figure == "accuracy" else "a tip that can be measured"
        return Card(title, UNDEFINED, meaning=f"No annotated frame has {lacking} yet.")
    meaning = _MEANINGS[figure].format(
        frames=counted(frames, "frame"), against=AGAINST[analysis.against]
    )
    return Card(title, number(value, form), span(low, high, form).strip(UNDEFINED), meaning)


def _intervals(analysis: Analysis) -> str:
    drawn = set(analysis.headline.dropna()["resampled"])
    what = " or ".join(sorted(drawn, reverse=True)) or "frames"
    text = f"Under each figure is its 95% interval, from resampling {what}."
    if "frames" in drawn:
        text += (
            " Frames are resampled where a figure rests on too few procedures. Such an interval "
            "says how sure the figure is for these procedures; others may differ by more."
        )
    return text
