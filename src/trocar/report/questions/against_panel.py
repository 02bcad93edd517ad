"""A crowd against a panel on the same items: correlation, Bland-Altman, and raters needed."""

from dataclasses import replace

from matplotlib.axes import Axes

from trocar.crowd.ratings import PanelComparison
from trocar.report.blocks import Block, Card, Cards, Note
from trocar.report.plots import BLUE, GREY, plot
from trocar.report.questions.figures import BOTH, Figure, notes_on
from trocar.report.wording import counted, number, span

_MOST_AS_SHAPES = 2000


def against_panel(
    question: str, compared: PanelComparison, what: str, option: str | None = None
) -> tuple[list[Block], list[Figure]]:
    """Compare a crowd with a panel. `what` names the number compared, such as "mean rating"."""
    if not (items := len(compared.items)):
        return [Note("The crowd and the panel have no item in common yet.")], []
    needed = compared.crowd.raters_needed
    figures = [
        Figure.of(question, BOTH, "correlation", items, compared.correlation),
        Figure.of(question, BOTH, "bias", items, compared.bias),
        Figure(question, BOTH, "raters_needed", items, needed),
    ]
    correlation, bias, _ = figures
    limits = span(*compared.limits_of_agreement or (None, None))
    cards = [
        Card("Correlation", number(correlation.value), span(correlation.low, correlation.high)),
        Card("Crowd minus panel", number(bias.value), span(bias.low, bias.high)),
        Card("Limits of agreement", limits, "hold 95% of the differences"),
    ]
    for raters, own in (("Workers", compared.crowd), ("Panelists", compared.panel)):
        if own.raters_needed:
            cards.append(
                Card(f"{raters} needed", f"{own.raters_needed}", "for a reliability of 0.8")
            )
    blocks: list[Block] = [
        f"The crowd against the panel, on the {counted(items, 'item')} that both rated. These "
        f"figures compare each item's {what}.",
        Cards(cards),
        plot(
            lambda axes: _scatter(axes, compared),
            lambda axes: _bland_altman(axes, compared),
            meaning="On the left, dots on the line are items on which the two sides agree. On the "
            "right, the solid line is the mean difference, and the dashed lines are the limits of "
            "agreement. A slope there means that one side uses more of the scale.",
            height_in=3.4,
        ),
        *notes_on(BOTH, compared.notes),
    ]
    return blocks, [replace(figure, option=option) for figure in figures]


def _scatter(axes: Axes, compared: PanelComparison) -> None:
    _dots(axes, compared, "panel", "crowd")
    axes.axline((compared.items["panel"].mean(),) * 2, slope=1, color=GREY, linewidth=0.8)
    axes.set(title="Crowd against panel", xlabel="Panel", ylabel="Crowd")


def _bland_altman(axes: Axes, compared: PanelComparison) -> None:
    _dots(axes, compared, "mean", "difference")
    axes.axhline(compared.items["difference"].mean(), color=GREY)
    for limit in compared.limits_of_agreement or ():
        axes.axhline(limit, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(title="Bland-Altman plot", xlabel="Mean of the two", ylabel="Crowd minus panel")


def _dots(axes: Axes, compared: PanelComparison, x: str, y: str) -> None:
    items = compared.items
    dots = axes.scatter(items[x], items[y], color=BLUE, s=16, alpha=0.5, linewidths=0)
    dots.set_rasterized(len(items) > _MOST_AS_SHAPES)
