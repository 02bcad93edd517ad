"""Bringing a table of answers to a study's own questions into it, with the items that it names."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from trocar.dataset import Answer, Record
from trocar.errors import InputError
from trocar.formats.answers_csv import PANEL, REFERENCE, WORKER
from trocar.formats.answers_import import AnswerTable, Key
from trocar.formats.images import read_image
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.tasks import ItemType, Task
from trocar.questions import kinds_of
from trocar.study.enums import Use
from trocar.study.folder import Study
from trocar.study.media import clearing, frames
from trocar.study.media.clips import file_digest
from trocar.study.media.frames import Frame
from trocar.study.media.imported_clips import add_imported_clip, is_known
from trocar.study.media.storing import add_imported
from trocar.study.media.visibility import BARRED
from trocar.study.panel.imported import add_panel_answers
from trocar.study.people import links
from trocar.study.review.references import import_reference
from trocar.study.work import pairs, readiness
from trocar.study.work.imported_annotations import Tally, add_answers
from trocar.video.clips import check_ready_clip
from trocar.workflows.import_items import Imported, ItemFinder


@dataclass(frozen=True)
class Origin:
    """Where a table and its items are from. Items that are `approved` need no clearing."""

    file_name: str
    find: ItemFinder
    procedure: str | None
    approved: bool


class _Placed(NamedTuple):
    item_id: int
    key: Key
    value: Any


_Items = Mapping[tuple[ItemType, str], Frame]


def import_answers(study: Study, table: AnswerTable, origin: Origin, use: Use | None) -> Imported:
    protocol, before = study.protocol, frames.count_frames(study)
    if not table.answers:
        raise InputError(f"{origin.file_name} has nobody's answer in it.")
    if use:
        _require_references(table, protocol, use)
    items = _add_items(study, table, origin)
    clearing.rank(study)
    by_source: dict[str, list[_Placed]] = {WORKER: [], PANEL: [], REFERENCE: []}
    for answer in _placed(study, table, items):
        by_source[answer.key.source].append(answer)
    references = _add_references(study, by_source[REFERENCE], use, origin.file_name)
    tally = _add_workers_answers(study, by_source[WORKER], origin.find.from_export)
    of_panel = [(at, key.question, Answer(key.who, value)) for at, key, value in by_source[PANEL]]
    left_out = table.left_out + Counter(
        {
            "Answers about items that are refused or excluded": len(table.answers)
            - sum(map(len, by_source.values())),
            "Answers that have been withdrawn or do not count": tally["void"],
        }
    )
    return Imported(
        images=len(items),
        new_frames=frames.count_frames(study) - before,
        references=references,
        annotations=len(by_source[WORKER]) + len(of_panel),
        new_annotations=tally["changed"] + add_panel_answers(study, of_panel),
        missing=readiness.missing(study),
        left_out=dict(left_out),
    )


def _tasks(protocol: Protocol) -> dict[str, Task]:
    """The task of each question, by the question's id."""
    return {each.id: task for task in protocol.all_tasks.values() for each in task.questions}


def _require_references(table: AnswerTable, protocol: Protocol, use: Use) -> None:
    given: dict[tuple[str, ...], dict[str, Any]] = {key.items: {} for key in table.answers}
    for key, value in table.answers.items():
        if key.source == REFERENCE:
            given[key.items][key.question] = value
    tasks = _tasks(protocol)
    for items, own in given.items():
        asked = [tasks[name].asked_after(own) for name in own if tasks[name].graded_questions]
        if not any(all(each.id in own for each in task if each.graded) for task in asked):
            raise InputError(
                f"A {use} item needs a reference for every question of a task, and "
                f"'{' and '.join(items)}' comes without. Complete the table, or set nothing aside."
            )


def _add_items(study: Study, table: AnswerTable, origin: Origin) -> _Items:
    """All their files are found and checked before any is added."""
    tasks = _tasks(study.protocol)
    named = dict.fromkeys((tasks[k.question].shows, n) for k in table.answers for n in k.items)
    files = {item: _checked_file(study, origin.find, *item) for item in track(named, "Checking")}
    _refuse_two_answers(table, {name: file_digest(file) for (_, name), file in files.items()})
    added: dict[tuple[ItemType, str], Frame] = {}
    for (shows, name), file in track(files.items(), "Importing"):
        procedure, phase = table.places.get(name, (None, None))
        procedure = origin.procedure or procedure
        if shows is ItemType.CLIP:
            added[shows, name] = add_imported_clip(study, file, procedure, cleared=origin.approved)
        else:
            record = Record(file, procedure=procedure, phase=phase)
            added[shows, name] = add_imported(study, record, cleared=origin.approved)
    return added


def _checked_file(study: Study, find: ItemFinder, shows: ItemType, name: str) -> Path:
    if shows is ItemType.FRAME:
        read_image(file := find(name))
    elif not is_known(study, file := find.clip(name)):
        check_ready_clip(file)
    return file


def _refuse_two_answers(table: AnswerTable, digests: Mapping[str, str]) -> None:
    """A picture that comes twice is one item, so its second answer would replace the first."""
    first: dict[Key, Key] = {}
    for key, value in table.answers.items():
        other = first.setdefault(key._replace(items=tuple(digests[n] for n in key.items)), key)
        if table.answers[other] != value:
            raise InputError(
                f"'{' and '.join(other.items)}' and '{' and '.join(key.items)}' are the same "
                f"picture, and have different answers to '{key.question}'. Keep one."
            )


def _placed(study: Study, table: AnswerTable, items: _Items) -> Iterator[_Placed]:
    """Each answer with its item's id. A pair's answer is mirrored if its sides are swapped."""
    tasks, kinds, shown = _tasks(study.protocol), kinds_of(study.protocol), {}
    for key in table.answers:
        own = [items[tasks[key.question].shows, name] for name in key.items]
        if all(item.clearance not in BARRED for item in own):
            shown[key] = [item.id for item in own]
    compared = {k: (tasks[k.question].id, at[0], at[1]) for k, at in shown.items() if len(at) > 1}
    paired = pairs.pair_up_all(study, compared.values())
    for key, ids in shown.items():
        at, is_swapped = paired[compared[key]] if key in compared else (ids[0], False)
        value = table.answers[key]
        yield _Placed(at, key, kinds[key.question].mirrored(value) if is_swapped else value)


def _add_references(study: Study, given: list[_Placed], use: Use | None, file_name: str) -> int:
    by_item: dict[int, dict[str, Any]] = defaultdict(dict)
    for at, key, value in given:
        by_item[at][key.question] = value
    for at, answers in track(by_item.items(), "Storing references"):
        author = links.expert_called(study, "import")
        purpose = use or frames.get_frame(study, at).use
        import_reference(study, author, at, answers, purpose, file_name)
    return len(by_item)


def _add_workers_answers(study: Study, given: list[_Placed], from_export: bool) -> Tally:
    tally: Tally = Counter()
    for question in study.protocol.all_questions:
        own = [
            (at, Answer(key.who, value)) for at, key, value in given if key.question == question.id
        ]
        tally += add_answers(study, question.id, own, from_export=from_export)
    return tally
