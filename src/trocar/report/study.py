"""The report of a crowd study, written for a surgeon to read."""

from pathlib import Path

import pandas as pd

from trocar.formats.outputs import Output
from trocar.report.judging import judging_part
from trocar.report.page import Page, write_page
from trocar.report.people import people_tables, recruitment_section, workers_section
from trocar.report.questions import PARTS
from trocar.report.questions.figures import figure_table
from trocar.report.questions.findings import Findings
from trocar.study.monitoring.summary import Summary


def write_study_report(
    output: Output | Path, findings: Findings, summary: Summary
) -> dict[str, pd.DataFrame]:
    """Write the page and its CSV files, and return the tables that those hold, by name."""
    analysis, protocol = findings.analysis, findings.analysis.protocol
    parts = [PARTS[question.kind](question, findings) for question in protocol.all_questions]
    parts.append(judging_part(findings.judging))
    figures = [figure for part in parts for figure in part.figures]
    people = people_tables(findings, summary)
    sections = [section for part in parts for section in part.sections]
    if protocol.crowd_tasks or summary.workers:
        sections += [
            workers_section(people["workers"], protocol),
            recruitment_section(summary, people["workers"]["annotations"].sum()),
        ]
    tables = {name: table for part in parts for name, table in part.tables.items()} | people
    tables["questions"] = figure_table(figures) if figures else None
    lead = "How far the raters agree on each question,"
    if protocol.classes and not protocol.has_shapes:
        lead = (
            "How far the crowd agrees, and how often it is right. The analysis follows Kim et al.,"
        )
    subtitle = f"{lead} with the consensus method '{analysis.method}' and the seed {findings.seed}."
    write_page(output, Page(protocol.title, subtitle, protocol.notice, sections), tables)
    return {name: table for name, table in tables.items() if table is not None}
