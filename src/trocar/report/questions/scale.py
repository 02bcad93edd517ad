"""How well raters agree on a scale, and how near a crowd comes to a panel."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from trocar.crowd.ratings import RatingAgreement, compare_with_panel
from trocar.dataset import Answers
from trocar.protocol.questions import Question, ScaleQuestion
from trocar.questions.categories import vote_table
from trocar.questions.figures import CROWD, PANEL, by_raters
from trocar.questions.scale import ScaleKind
from trocar.report.blocks import Block, Section
from trocar.report.plots import BLUE, bars, plot, whole_ticks
from trocar.report.questions.against_panel import against_panel
from trocar.report.questions.figures import Figure, lead, notes_on, second_opinions, side_by_side
from trocar.report.questions.findings import Findings, Part
from trocar.report.questions.items import item_table, merged_by_raters

_MEANING = (
    "1 is perfect agreement, and 0 what chance would give. ICC(2,1) is the usual one to quote for "
    "one rater, and ICC(2,k) for an item's mean. ICC(3) forgives a rater for being strict or "
    "lenient. In brackets are 95% intervals. They take the items as independent, so they hold for "
    "these procedures."
)


def part(question: Question, findings: Findings) -> Part:
    assert isinstance(question, ScaleQuestion)
    kind, records = ScaleKind(question, findings.protocol), findings.about(question)
    items = [kind.answers_in(record) for record in records]
    blocks: list[Block] = lead(items, findings.noun(question))
    if not (sides := dict(by_raters(items))):
        return Part([Section(question.prompt, blocks)], {f"items-{question.id}": None})
    found = {who: kind.agreement(own, stopped_early=who == CROWD) for who, own in sides.items()}
    figures = [each for who, own in found.items() for each in _figures(question.id, who, own)]
    figures += second_opinions(kind, findings.opinions.get(question.id, ()))
    blocks += [
        side_by_side("Agreement", figures, _MEANING),
        *(note for who, own in found.items() for note in notes_on(who, own.notes)),
        plot(
            *(partial(_distribution, kind, who, own) for who, own in sides.items()),
            meaning="Agreement is hard to show where nearly all items get the same rating.",
            height_in=2.2,
        ),
    ]
    if len(sides) > 1:
        compared = compare_with_panel(vote_table(sides[CROWD]), vote_table(sides[PANEL]))
        more_blocks, more_figures = against_panel(question.id, compared, "mean rating")
        blocks, figures = blocks + more_blocks, figures + more_figures
    table = item_table(kind, records, merged_by_raters(kind, records, findings.analysis.method))
    return Part([Section(question.prompt, blocks)], {f"items-{question.id}": table}, figures)


def _figures(question: str, raters: str, found: RatingAgreement) -> list[Figure]:
    plain = "weighted_kappa", "ordinal_alpha", "interval_alpha", "raters_needed"
    return [
        *(Figure.of(question, raters, form, found.items, icc) for form, icc in found.icc.items()),
        *(Figure(question, raters, name, found.items, getattr(found, name)) for name in plain),
    ]


def _distribution(
    kind: ScaleKind, raters: str, items: Sequence[Answers[float]], axes: Axes
) -> None:
    ratings, title = [a.value for item in items for a in item.given], f"The {raters}'s ratings"
    if steps := kind.question.fixed_answers:
        counts = Counter(ratings)
        bars(axes, [kind.describe(step) for step in steps], [counts[step] for step in steps], title)
    else:
        axes.hist(ratings, bins=20, range=kind.question.limits, color=BLUE)
        axes.yaxis.set_major_locator(whole_ticks())
        axes.set(title=title)
