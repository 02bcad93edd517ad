"""Writing a study's report, and its sheet for an ethics board."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from trocar.crowd.agreement import Agreement
from trocar.crowd.analysis import TIP_ERROR, analyse, comparison
from trocar.crowd.analysis.frames import Savings
from trocar.crowd.analysis.inter_expert import inter_expert_table
from trocar.crowd.analysis.shapes import analyse_shapes, with_keypoints_only
from trocar.crowd.judging import analyse_judging
from trocar.crowd.labels import DEFAULT
from trocar.dataset import Record, independent
from trocar.errors import InputError
from trocar.formats.outputs import Output
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.report.ethics import ethics_sheet
from trocar.report.page import check_page, write_page
from trocar.report.questions.findings import Findings
from trocar.report.study import write_study_report
from trocar.study.folder import REPORT, Study
from trocar.study.monitoring.proposal_effects import proposal_effects
from trocar.study.monitoring.summary import summarise
from trocar.study.opening import StudyLike, use_study
from trocar.study.panel.judging import read_judged
from trocar.study.results.outgoing import outgoing
from trocar.study.review.opinions import read_opinions
from trocar.study.review.screening import list_screened
from trocar.workflows.prolific_sync import follow_prolific_if_possible


@dataclass(frozen=True)
class StudyReport:
    """The page, its headline figures, and the tables of its CSV files by name.

    `tip_error_px` is measured against the "reference" or, where no frame has one, the "others".
    The figures of boxes, masks, choices, scales and comparisons are in the table "questions".
    """

    path: Path
    figures: Agreement
    tip_error_px: float | None
    tip_error_against: str
    savings: Savings | None
    tables: dict[str, pd.DataFrame]


def write_report(
    study: StudyLike,
    path: str | Path | None = None,
    *,
    compare: str | Path | None = None,
    method: str = DEFAULT,
    with_replacement: bool = False,
    real_names: bool = False,
    seed: int = 0,
) -> StudyReport:
    """Write the HTML file `path`, or `index.html` in that folder, by default `STUDY/report`.

    `compare` is another study to set beside this one. `with_replacement` draws 3, 5 and 7 workers
    a frame as Kim et al. do, which inflates kappa. Procedures go by pseudonyms, unless
    `real_names` is set.
    """
    with use_study(study) as opened:
        check_page(output := _output(opened, path, REPORT))
        measure = partial(
            findings_of,
            method=method,
            with_replacement=with_replacement,
            real_names=real_names,
            seed=seed,
        )
        findings, summary = measure(opened, _records(opened, real_names)), summarise(opened)
    analysis = findings.analysis
    if compare is not None:
        with use_study(compare) as other:
            if not (analysis.protocol.classes and other.protocol.classes):
                raise InputError("Only studies that mark instruments can be set side by side.")
            if analysis.protocol.has_shapes or other.protocol.has_shapes:
                raise InputError("Studies with boxes or masks can't be set side by side.")
            replication = measure(other, _records(other, real_names)).analysis
        compared = replication, comparison.compare(analysis, replication, seed=seed)
        findings = replace(findings, compared=compared)
    tables = write_study_report(output, findings, summary)
    tip_error_px = analysis.headline["value"].dropna().to_dict().get(TIP_ERROR)
    return StudyReport(
        output.path, analysis.agreement, tip_error_px, analysis.against, analysis.savings, tables
    )


def findings_of(
    study: Study,
    records: Sequence[Record],
    *,
    method: str = DEFAULT,
    with_replacement: bool = False,
    real_names: bool = False,
    seed: int = 0,
) -> Findings:
    """All that a report says of the study's `records`, which must include the unfinished ones."""
    protocol, shapes = study.protocol, None
    frames = [record for record in records if record.is_frame]
    by_experts, by_crowd = _opinions(study, records) if protocol.classes else ([], [])
    if protocol.has_shapes:
        shapes = analyse_shapes(frames, by_experts, protocol, method, seed)
    frames, by_experts, by_crowd = (
        _independent_keypoints(own, protocol) for own in (frames, by_experts, by_crowd)
    )
    analysis = analyse(
        frames, protocol, method=method, with_replacement=with_replacement, seed=seed
    )
    inter_expert = (
        inter_expert_table(by_experts, by_crowd, protocol, seed)
        if by_experts and protocol.has_keypoints
        else None
    )
    opinions = {q.id: read_opinions(study, q.id)[0] for q in protocol.questions if q.graded}
    in_doubt = Counter(each.question for each in list_screened(study) if each.doubt)
    effects, judged = proposal_effects(study), read_judged(study, real_names=real_names)
    judging = analyse_judging(judged) if judged else None
    return Findings(
        analysis, None, inter_expert, in_doubt, records, opinions, shapes, effects, judging
    )


def write_ethics_sheet(study: StudyLike, path: str | Path | None = None) -> Path:
    """Write what an ethics board asks about as one HTML file, by default `STUDY/ethics.html`.

    It is made from the protocol alone, and holds no frame and nothing about any person.
    """
    with use_study(study) as opened:
        return write_page(_output(opened, path, "ethics.html"), ethics_sheet(opened.protocol), {})


def _records(study: Study, real_names: bool) -> list[Record]:
    """They include the disputed frames, without which agreement would be too high."""
    follow_prolific_if_possible(study)
    return outgoing(study, unfinished=True, real_names=real_names).records


def _independent_keypoints(records: Sequence[Record], protocol: Protocol) -> list[Record]:
    """The analysis of Kim et al. is of independent answers, and of key points."""
    blind = [independent(record) for record in records]
    return [with_keypoints_only(r, protocol) for r in blind] if protocol.has_shapes else blind


def _opinions(study: Study, records: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """Second opinions, and the crowd's answers, with what `records` know of the same frames."""
    known = {record.image: record for record in records}
    by_experts, by_crowd = read_opinions(study, MARKS)
    return by_experts, [
        replace(record, outcome=same.outcome, is_decision=same.is_decision)
        if (same := known.get(record.image))
        else record
        for record in by_crowd
    ]


def _output(study: Study, path: str | Path | None, default: str) -> Output:
    file = _file(Path(path or study.folder / default))
    return Output(file, named=bool(path) and file == Path(path or "").resolve(), source=study.tag)


def _file(path: Path) -> Path:
    if path.suffix.lower() in (".html", ".htm"):
        return path.resolve()
    if path.is_file() or (path.suffix and not path.is_dir()):
        raise InputError(f"A report is HTML, and {path} is not. Name a .html file, or a folder.")
    return path.resolve() / "index.html"
