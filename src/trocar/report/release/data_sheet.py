"""The pages of a released data set: its data sheet, its methods, its changes and its licence."""

from pathlib import Path

from trocar import __version__
from trocar.formats.citation import citation
from trocar.formats.data_card import count_tables, protocol_tables
from trocar.formats.markdown import bullets, table, text, write_markdown
from trocar.money import format_money
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.report.people import REASONS
from trocar.report.release.facts import Facts, value_and_interval
from trocar.report.release.methods import contents, methods_paragraph
from trocar.report.wording import counted
from trocar.study.results.releases import EarlierRelease

DATA_SHEET, METHODS, CHANGES = "DATASHEET.md", "METHODS.md", "CHANGES.md"


def write_pages(folder: Path, facts: Facts) -> None:
    release = facts.protocol.release
    write_markdown(folder / DATA_SHEET, _data_sheet(facts))
    draft = "A draft for your paper. Add how the videos were recorded and how workers were found."
    write_markdown(folder / METHODS, ["# Methods", f"> {draft}", text(methods_paragraph(facts))])
    write_markdown(folder / CHANGES, _changes(facts))
    terms = (
        f"This data set is under the licence {release.licence}. Its terms are at "
        f"{release.licence_url}"
    )
    write_markdown(folder / "LICENSE", [citation(facts.protocol, facts.released_on), terms])


def outdated(release: EarlierRelease) -> str:
    """Say why an earlier release should be taken down. It is empty if there is no reason."""
    reasons = []
    if release.withdrawn:
        reasons.append(
            f"{counted(release.withdrawn, 'annotation')} that workers have since withdrawn"
        )
    if release.hidden:
        reasons.append(f"{counted(release.hidden, 'picture')} that the study no longer shows")
    return f"Version {release.version} holds {' and '.join(reasons)}." if reasons else ""


def _data_sheet(facts: Facts) -> list[str]:
    protocol, release = facts.protocol, facts.protocol.release
    about = {
        "version": release.version,
        "date": facts.released_on,
        "licence": release.licence,
        "authors": "; ".join(
            f"{a.name} ({a.affiliation})" if a.affiliation else a.name for a in release.authors
        ),
        "ethics approval": release.ethics or "not stated",
        "cite as": citation(protocol, facts.released_on),
        "made with": f"Trocar {__version__}",
    }
    return [
        f"# {text(protocol.title)}",
        protocol.notice and f"> {text(protocol.notice)}",
        text(f"{release.description} {contents(facts)}"),
        table(["", ""], about.items()),
        "## Files",
        "Each format has a folder, with its pictures and a card that says what it holds. "
        "`items.csv` lists every picture. `sha256sum -c SHA256SUMS` checks the files. Operations "
        "and workers go by pseudonyms.",
        *(
            block
            for name, notes in facts.notes.items()
            for block in (f"**{name}**", bullets(notes))
        ),
        "## Counts",
        *count_tables(facts.items),
        "## Agreement and error",
        *_figures(facts),
        *_workers(facts),
        "## Protocol",
        *protocol_tables(protocol),
        "## Limits",
        "Labels that are a consensus of workers have the errors above. Gold and qualification "
        f"frames are left out. {NOT_A_MEDICAL_DEVICE}",
    ]


def _figures(facts: Facts) -> list[str]:
    rows = [
        (
            each.question,
            each.raters,
            facts.title_of(each),
            f"{each.items:,}",
            *value_and_interval(each),
        )
        for each in facts.figures
    ]
    if not rows:
        return ["No item has independent answers to compare, so neither has been measured."]
    blocks = [
        "These are over the whole study, with its disputed items, as in its report.",
        table(["question", "raters", "figure", "items", "value", "95% interval"], rows),
    ]
    points = facts.findings.analysis.keypoints.query("not wrong_instrument and clicks > 0")
    errors = [
        (
            p["instrument"],
            p["keypoint"],
            p["against"],
            p["clicks"],
            f"{p['mean_px']:.1f}",
            f"{p['median_px']:.1f}",
        )
        for p in points.to_dict("records")
    ]
    headings = ["instrument", "key point", "against", "clicks", "mean error, px", "median, px"]
    return blocks + [table(headings, errors)] * bool(errors)


def _workers(facts: Facts) -> list[str]:
    summary, currency = facts.summary, facts.protocol.pay.currency
    if not any(summary.funnel.values()):
        return ["## Workers and pay", "No worker was recruited or paid through this study."]
    pay = [
        (
            REASONS.get(each.reason, "Corrections"),
            each.entries,
            format_money(each.cents, each.currency),
        )
        for each in summary.earnings
    ]
    hourly = (
        f"The median pay was {format_money(facts.hourly_cents or 0, currency)} an hour, without "
        "bonuses."
    )
    return [
        "## Workers and pay",
        "Workers who withdrew are not counted.",
        table(["step", "workers"], summary.funnel.items()),
        table(["for", "number", "earned"], pay) if pay else "The work was not paid.",
        hourly * bool(facts.hourly_cents),
    ]


def _changes(facts: Facts) -> list[str]:
    heading = f"# Changes in version {text(facts.protocol.release.version)}"
    if (changes := facts.changes) is None:
        return [heading, "This is the first release."]
    counts = {
        "added": changes.added,
        "removed": changes.removed,
        "with other answers or references": changes.relabelled,
    }
    warnings = [*filter(None, map(outdated, facts.earlier))]
    return [
        heading,
        table([f"items, since version {changes.since}", "number"], counts.items()),
        "The consensus weighs each worker by all their answers, so other labels may have moved a "
        "little.",
        "## Earlier releases",
        table(
            ["version", "date", "items"],
            ((e.version, e.released_on, e.items) for e in facts.earlier),
        ),
        bullets(warnings),
        "Use this version in place of those."
        if warnings
        else "None holds anything that has since been withdrawn or hidden.",
    ]
