"""How well workers name what they see, and place its points (Kim et al.) or draw its shape."""

import pandas as pd

from trocar.crowd.analysis.shapes import ShapeAnalysis
from trocar.protocol.questions import Question
from trocar.report.questions.findings import Findings, Part
from trocar.report.questions.marks.disputes import disputes_section
from trocar.report.questions.marks.instruments import confusion_section, instruments_section
from trocar.report.questions.marks.inter_expert import experts_section
from trocar.report.questions.marks.keypoints import keypoints_section
from trocar.report.questions.marks.overview import headline_section, savings_section
from trocar.report.questions.marks.proposals import (
    count_from_proposals,
    proposals_section,
    proposals_table,
)
from trocar.report.questions.marks.replication import replication_section
from trocar.report.questions.marks.shapes import (
    disputed_shapes_section,
    objects_section,
    shape_figures,
)


def part(_: Question, findings: Findings) -> Part:
    return _of_shapes(findings, findings.shapes) if findings.shapes else _of_keypoints(findings)


def _of_shapes(findings: Findings, shapes: ShapeAnalysis) -> Part:
    protocol, of_points = findings.protocol, _of_keypoints(findings)
    sections = [objects_section(shapes, protocol), proposals_section(findings)]
    tables: dict[str, pd.DataFrame | None] = dict.fromkeys(of_points.tables)
    if protocol.has_keypoints:
        sections += [keypoints_section(findings.analysis), experts_section(findings.inter_expert)]
        tables |= {name: of_points.tables[name] for name in ("keypoints", "experts")}
    sections.append(disputed_shapes_section(shapes, protocol))
    return Part(
        sections,
        tables | {"shapes": shapes.figures, "proposals": proposals_table(findings)},
        shape_figures(shapes),
    )


def _of_keypoints(findings: Findings) -> Part:
    analysis, compared = findings.analysis, findings.compared
    sections = [
        headline_section(analysis, count_from_proposals(findings)),
        proposals_section(findings),
        *([replication_section(analysis, *compared)] if compared else []),
        savings_section(analysis),
        instruments_section(analysis),
        confusion_section(analysis),
        keypoints_section(analysis),
        experts_section(findings.inter_expert),
        disputes_section(analysis),
    ]
    tables = {
        "shapes": None,
        "proposals": proposals_table(findings),
        "headline": analysis.headline.reset_index(),
        "overall": analysis.overall,
        "instruments": analysis.instruments,
        "keypoints": analysis.keypoints,
        "confusion": analysis.confusion,
        "frames": analysis.frames.reset_index(drop=True),
        "experts": findings.inter_expert,
        "comparison": compared[1] if compared else None,
        "overall-other": compared[0].overall if compared else None,
    }
    return Part(sections, tables)
