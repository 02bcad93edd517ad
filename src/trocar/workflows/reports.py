"""Writing a study's report."""

from dataclasses import dataclass
from pathlib import Path

from trocar.crowd.agreement import FIGURES, agreement
from trocar.crowd.consensus import label_table, reference_labels
from trocar.report.blocks import Card, Cards, Section
from trocar.report.page import Page, write_page
from trocar.study.folder import Study
from trocar.study.records import read_records


@dataclass(frozen=True)
class StudyReport:
    path: Path


def write_report(
    study: str | Path, path: str | Path | None = None, *, seed: int = 0
) -> StudyReport:
    with Study(Path(study)) as opened:
        protocol, records = opened.protocol, read_records(opened)
    figures = agreement(label_table(records), reference_labels(records))
    cards = Cards([Card(name, f"{getattr(figures, name) or 0:.2f}") for name in FIGURES])
    page = Page(protocol.title, "Study report", protocol.notice, [Section("In brief", [cards])])
    return StudyReport(write_page(Path(path or opened.folder / "report/index.html"), page, {}))
