"""The report of an ablation: tables and sample images that the caller has worked out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from trocar.formats.outputs import Output
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.report.blocks import Block, Section, Table
from trocar.report.page import Page, write_page
from trocar.report.samples import Sample, gallery

__all__ = ["AblationSection", "Sample", "write_ablation_report"]


@dataclass(frozen=True)
class AblationSection:
    """`tables` are keyed by caption. Cells are shown as they are, and the index is not shown."""

    heading: str
    sentence: str
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    gallery: Sequence[Sample] = ()


def write_ablation_report(
    path: Output | Path, title: str, sections: Sequence[AblationSection]
) -> Path:
    """Write `path`, and beside it each table as CSV, named by its place and its caption."""
    files: dict[str, pd.DataFrame] = {}
    parts = []
    for section in sections:
        blocks: list[Block] = [section.sentence]
        for caption, cells in section.tables.items():
            name = "-".join([str(len(files) + 1), *re.findall(r"[a-z0-9]+", caption.lower())[:6]])
            files[name] = cells
            blocks.append(Table(caption, cells, csv=name))
        if section.gallery:
            blocks.append(gallery(section.gallery))
        parts.append(Section(section.heading, blocks))
    return write_page(
        path, Page(title, "Models compared on one data set", NOT_A_MEDICAL_DEVICE, parts), files
    )
