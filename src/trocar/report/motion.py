"""The page that sets measures of motion against ratings of skill."""

import pandas as pd

from trocar.formats.outputs import Output
from trocar.motion.skill import LEAST_PROCEDURES
from trocar.notices import RESEARCH_MEASURES
from trocar.protocol import Protocol
from trocar.report.blocks import Section, Table
from trocar.report.page import Page, write_page
from trocar.report.wording import with_interval

TITLES = {
    "time_in_view_s": "Time in view",
    "path_length": "Path length",
    "mean_speed": "Mean speed",
    "idle_share": "Share of the time idle",
    "movements_a_second": "Movements a second",
    "smoothness": "Smoothness (spectral arc length)",
    "working_area": "Working area",
    "speed_correlation": "Correlation of the two hands' speeds",
    "both_moving_share": "Share of the time that both hands move",
}
_MEANING = (
    "Spearman's correlation over the rated clips, with its 95% interval, which needs "
    f"{LEAST_PROCEDURES} procedures. With this many measures, one may pass 0 by luck. Time "
    "in view and path length grow with a clip's length, and lengths in pixels with the zoom."
)


def write_skill_report(
    output: Output, protocol: Protocol, clips: pd.DataFrame, correlations: pd.DataFrame
) -> None:
    prompts, sections = {question.id: question.prompt for question in protocol.questions}, []
    for question, own in correlations.groupby("question", sort=False):
        rows = [
            (
                TITLES[r["measure"]],
                with_interval(r["spearman"], r["low"], r["high"], ".2f"),
                r["clips"],
                r["procedures"],
            )
            for r in own.to_dict("records")
        ]
        cells = pd.DataFrame(rows, columns=["Measure", "Correlation", "Clips", "Procedures"])
        table = Table("Each measure against the rating", cells, _MEANING, csv="correlations")
        sections.append(Section(prompts[str(question)], [table]))
    page = Page(f"Motion and skill: {protocol.title}", RESEARCH_MEASURES, protocol.notice, sections)
    write_page(output, page, {"correlations": correlations, "clips": clips})
