"""Writing what a lab uploads with its paper."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from trocar.arguments import as_list
from trocar.dataset import Record
from trocar.errors import Action, InputError, Remedy
from trocar.formats import croissant
from trocar.formats.citation import write_citation
from trocar.formats.data_card import Card
from trocar.formats.layouts import Layout
from trocar.formats.outputs import check_release_folder, releasing
from trocar.formats.table import write_table
from trocar.protocol import Protocol
from trocar.questions import kinds_of
from trocar.report.release import data_sheet, methods
from trocar.report.release.facts import Facts, figures_of
from trocar.study.folder import Study
from trocar.study.monitoring.summary import summarise
from trocar.study.opening import StudyLike, use_study
from trocar.study.pay.wages import median_hourly_cents
from trocar.study.results import releases
from trocar.study.results.releases import Changes, Held
from trocar.workflows.export_contents import (
    Choices,
    Gathered,
    NothingToExportError,
    compose,
    gather,
)
from trocar.workflows.export_files import write_export
from trocar.workflows.export_layout import choose_layout
from trocar.workflows.holdout import divide
from trocar.workflows.reports import findings_of


@dataclass(frozen=True)
class ReleasedDataset:
    """`warnings` name the earlier releases that hold what has since been withdrawn or hidden."""

    path: Path
    version: str
    formats: list[str]
    items: int
    methods: str
    changes: Changes | None
    warnings: list[str]


def release_dataset(
    study: StudyLike, path: str | Path, *, formats: str | Sequence[str] = ()
) -> ReleasedDataset:
    """Write the data set into a new folder, with a data sheet, metadata and checksums.

    Its version, licence and authors are in the protocol's table `[release]`. So are its `formats`,
    such as "coco" or "yolo-detect", unless they are given here. Each holds what `export_dataset`
    gives by default. The same study gives the same bytes.
    """
    check_release_folder(folder := Path(path).resolve())
    with use_study(study) as opened:
        _require_metadata(protocol := opened.protocol)
        named = _layouts(protocol, as_list(formats) or protocol.release.formats)
        own_split = partial(divide, split=None, val=None, test=None, seed=None)
        gathered = gather(opened, gold=False, real_names=False, frames_only=False, split=own_split)
        cards = _cards(gathered, named)
        held = {r.name for card in cards.values() for r in card.records}
        records = [record for record in gathered.divided.records if record.name in held]
        contents = {record.name: _held(record, gathered) for record in records}
        facts = _facts(opened, gathered, records, cards, contents)
        version = gathered.protocol.release.version
        record = partial(releases.record, opened, version, facts.released_on, contents)
        with releasing(folder, then=record) as draft:
            _write(draft, cards, facts)
    return ReleasedDataset(
        folder,
        version,
        [layout.name for layout in cards],
        len(facts.items),
        methods.methods_paragraph(facts),
        facts.changes,
        [*filter(None, map(data_sheet.outdated, facts.earlier))],
    )


def _require_metadata(protocol: Protocol) -> None:
    examples = {"licence": '"CC-BY-NC-4.0"', "authors": '["Family name, Given names"]'}
    if lacking := [key for key in examples if not getattr(protocol.release, key)]:
        lines = " and ".join(f"{key} = {examples[key]}" for key in lacking)
        raise InputError(
            f"A release needs its {' and '.join(lacking)}. Under [release] in study.toml, that is "
            f"as in {lines}.",
            Remedy("Add yours, and put that in force", Action.EDIT_RELEASE),
        )


def _layouts(protocol: Protocol, names: Sequence[str]) -> list[Layout]:
    parts = (name.strip().casefold().partition("-") for name in names)
    found = (
        choose_layout(protocol, format, variant or None, "best", "stored")
        for format, _, variant in parts
    )
    return [*dict.fromkeys(found)]


def _usual_layouts(protocol: Protocol) -> list[Layout]:
    names = ["coco"] * bool(protocol.classes) + ["captions"]
    names += ["csv-labels" if question.graded else "csv-answers" for question in protocol.questions]
    return _layouts(protocol, names)


def _cards(gathered: Gathered, named: Sequence[Layout]) -> dict[Layout, Card]:
    """The data card of each layout. A default layout is skipped if it would be empty."""
    cards, errors = {}, []
    for layout in named or _usual_layouts(gathered.protocol):
        try:
            source = gathered if layout.holds_any_item else gathered.frames_only()
            cards[layout] = compose(source, layout, Choices())[0]
        except NothingToExportError as error:
            remedy = error.remedy if error.remedy and not error.remedy.argument else None
            errors.append(InputError(f"{layout.name}: {error.cause}", remedy))
    if errors and (named or not cards):
        raise errors[0]
    return cards


def _held(record: Record, gathered: Gathered) -> Held:
    """A digest of an item's labels, and its workers, to compare with those of later releases."""
    kinds, sources = kinds_of(gathered.protocol), []
    for name, own in sorted(record.answers.items()):
        given = [(each.worker, kinds[name].dump(each.value)) for each in (*own.given, *own.panel)]
        sources.append((name, given, [*map(kinds[name].dump, own.references[-1:])]))
    masks = [
        (d.state, d.mark.mask and d.mark.mask.counts) for d in gathered.derived.get(record.name, ())
    ]
    state = json.dumps(
        [sources, masks, record.sentences, record.phase, record.split], sort_keys=True
    )
    workers = {each.worker for own in record.answers.values() for each in own.given}
    return Held(hashlib.sha256(state.encode()).hexdigest()[:16], sorted(workers))


def _facts(
    study: Study,
    gathered: Gathered,
    records: Sequence[Record],
    cards: Mapping[Layout, Card],
    contents: releases.Contents,
) -> Facts:
    version = gathered.protocol.release.version
    changes = releases.changes_in(study, version, contents)
    findings = findings_of(study, gathered.every)
    return Facts(
        records=records,
        findings=findings,
        figures=figures_of(findings),
        summary=summarise(study),
        hourly_cents=median_hourly_cents(study, latest=None),
        released_on=releases.release_date(study),
        notes={layout.name: card.notes for layout, card in cards.items()},
        changes=changes,
        earlier=releases.earlier_releases(study, before=version),
    )


def _write(folder: Path, cards: Mapping[Layout, Card], facts: Facts) -> None:
    files: dict[str, str] = {}
    for layout, card in cards.items():
        (folder / layout.name).mkdir()
        for record in write_export(folder / layout.name / layout.file_name, card, layout, "stored"):
            files.setdefault(record.name, f"{layout.name}/{record.file.as_posix()}")
    rows = [
        (r.name, files[r.name], r.procedure, r.split, r.phase, r.time_s, *r.size)
        for r in facts.items
    ]
    write_table(folder / croissant.ITEMS, pd.DataFrame(rows, columns=[*croissant.COLUMNS]))
    data_sheet.write_pages(folder, facts)
    write_citation(folder / "CITATION.cff", facts.protocol, facts.released_on)
    labels = [f"{layout.name}/{layout.file_name}" for layout in cards]
    croissant.write_croissant(
        folder / "croissant.json",
        facts.protocol,
        facts.released_on,
        methods.contents(facts),
        labels,
    )
