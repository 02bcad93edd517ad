"""The sheet for an ethics board. Every sentence in it follows from the protocol."""

import pandas as pd

from trocar.money import format_money
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.questions import kinds_of
from trocar.questions.graded import GradedKind
from trocar.report.blocks import Block, Note, Quote, Section, Table
from trocar.report.page import Page
from trocar.report.wording import counted

_STORED = [
    ("A pseudonym, such as worker-12", "Staff, reports, exports", "Kept"),
    ("The name or code on a personal link", "Owners", "Erased"),
    ("A recruiting platform's ids for them and their submissions", "Owners", "Erased"),
    ("How to pay a worker who came by the open link", "Owners", "Erased"),
    ("The consent: its time and the text's version", "Owners", "Erased"),
    ("Each answer, and when it was saved", "Staff; by pseudonym in reports and exports", "Erased"),
    ("When they joined; each assignment's times, price and outcome", "Owners, reports", "Kept"),
    ("When they first opened each clip, if there are clips", "Nobody", "Erased"),
    ("What they earned and were paid", "Owners, reports", "Kept"),
    ("Hashes of the erased ids, so that nobody is paid twice", "Nobody", "Made then, and kept"),
]
_WAYS_TO_MARK = {
    "keypoints": "click on a few points of them",
    "box": "draw boxes around them",
    "mask": "outline them",
}
_PANEL = (
    "Anybody who is invited to a panel sees cleared pictures only, and is not told which operation "
    "they are from. The study stores their names and their answers, and does not pay them."
)


def ethics_sheet(protocol: Protocol) -> Page:
    sections = [
        Section("What workers see", _seen(protocol)),
        Section("How patients are protected", _patients(protocol)),
    ]
    if protocol.crowd_tasks:
        sections += [
            Section("What workers do", _done(protocol)),
            Section("What is stored about workers", _stored()),
            Section("Consent", _consent(protocol)),
            Section("Pay", _pay(protocol)),
            Section("Withdrawal", _withdrawal()),
        ]
    subtitle = "For an ethics board. This sheet is made from the settings that the study runs by."
    return Page(protocol.title, subtitle, protocol.notice, sections)


def _seen(protocol: Protocol) -> list[Block]:
    shown = {task.shows for task in protocol.crowd_tasks}
    what = {ItemType.FRAME: "still frames", ItemType.CLIP: "silent clips, of up to 10 minutes,"}
    if not shown:
        return ["The study has no workers. Only its staff and its panel see any picture.", _PANEL]
    blocks: list[Block] = [
        f"Workers see {' and '.join(what[each] for each in what if each in shown)} of surgical "
        "video: those of their own assignment, and a few for training and practice."
    ]
    if names := ", ".join(instrument.name for instrument in protocol.taught):
        blocks.append(f"They also see pictures of these {protocol.words.plural}: {names}.")
    if protocol.assistance.enabled:
        blocks.append(
            "A model helps them draw. It runs on the study's server, and no frame leaves it."
        )
    if protocol.context.enabled:
        seconds = protocol.context.seconds
        blocks.append(
            f"They can play up to {seconds:g} s of silent video on either side of a frame."
        )
    elif ItemType.CLIP not in shown:
        blocks.append("They see no moving video, and hear no sound.")
    if protocol.instructions.written_by == "workers":
        blocks.append(
            "When they write about a frame, they are told its phase of the operation, and which "
            f"{protocol.words.plural} most workers saw in it."
        )
    return [*blocks, "No worker sees who the others are, or any one person's answers.", _PANEL]


def _patients(protocol: Protocol) -> list[Block]:
    privacy = protocol.privacy
    hidden = [
        *(["cropped"] if privacy.crop != Privacy().crop else []),
        *([f"blacked out in {counted(len(privacy.masks), 'area')}"] if privacy.masks else []),
        *(["cropped or blacked out as each recorder needs"] if privacy.procedures else []),
    ]
    return [
        "Staff look at every frame with its context, and every clip, and clear it, before any "
        "worker, export or model can get it."
        if protocol.clearing.required
        else "Frames are not cleared one by one: the lab treats this video as public already.",
        "Staff can exclude stretches of a video, such as those outside the body, and can refuse "
        "single frames. These reach no worker, report or export.",
        f"Frames and their context are {' and '.join(hidden)}, to hide burned-in details. "
        "In images that are imported as files, the same areas are blacked out."
        if hidden
        else "No part of the picture is cropped or masked.",
        "A worker gets pixels only: no file name, date, name of the operation or other metadata. "
        "Only staff can play whole videos, as a small copy with no sound and no tags.",
        "In reports, exports and models, operations go by pseudonyms unless the owner asks for "
        "their names. Narration is in none of them until an expert has approved its words.",
        Note("No web page can stop a person from saving or photographing what it shows them."),
    ]


def _done(protocol: Protocol) -> list[Block]:
    test, usual = protocol.qualification, protocol.tasks_by_pay[0]
    tested = [name for task in protocol.crowd_tasks for name in task.graded_questions]
    kinds = [kind for name, kind in kinds_of(protocol).items() if name in tested]
    most = sum(
        t.test_items for kind in kinds if isinstance(kind, GradedKind) for t in kind.topics()
    )
    length = "up to " * (len(tested) > 1) + counted(most, usual.item_type)
    blocks: list[Block] = [
        f"After consent and training, a worker takes a test of {length}, with "
        f"{counted(test.attempts, 'attempt')}. Those who pass do as many assignments as they like, "
        f"each of up to {counted(usual.items_per_assignment, usual.item_type)}."
        if tested
        else "After consent, a worker does as many assignments as they like. There is no test."
    ]
    if MARKS in tested:
        used = {each.shape for each in protocol.placed}
        ways = " or ".join(way for shape, way in _WAYS_TO_MARK.items() if shape in used)
        marking = f", and {ways}" if ways else ""
        blocks.append(f"They name the {protocol.words.plural} in each frame{marking}.")
    if checked := next((task for task in protocol.crowd_tasks if task.gold_per_assignment), None):
        blocks.append(
            f"An assignment hides {counted(checked.gold_per_assignment, checked.item_type)} whose "
            "answer is known. A wrong answer there automatically ends the worker's part in the "
            "study. The study's owner can reinstate them."
        )
    if protocol.instructions.written_by == "workers":
        blocks += ["Some assignments ask for a sentence:", Quote(protocol.instructions.prompt)]
    if asked := [q for q in protocol.questions if protocol.all_tasks[q.task_id].workers_per_item]:
        blocks += ["They are asked:", *(Quote(question.prompt) for question in asked)]
    return blocks


def _stored() -> list[Block]:
    cells = pd.DataFrame(_STORED, columns=["What", "Who sees it", "On withdrawal"])
    return [
        Table("In the study's database", cells, text_columns=3),
        "The study stores no IP address or details of the browser, and no e-mail address unless "
        "one is given as a name or a way to pay. A web server in front of it may keep logs of its "
        "own. Its pages load nothing from other sites.",
        "The worker's browser keeps a cookie that identifies them to this study, for 180 days, and "
        "their display settings and any answer that has not reached the server yet.",
        Note("The lab decides where the study is hosted, and how long its data are kept."),
    ]


def _consent(protocol: Protocol) -> list[Block]:
    return [
        "A worker sees this text and the pay, and must agree before any frame is shown. If the "
        "text changes, everybody is asked again.",
        Quote(protocol.consent.text.strip()),
        Note(f"Each consent is stored with the version of this text, {protocol.consent.version}."),
    ]


def _pay(protocol: Protocol) -> list[Block]:
    pay, (usual, *others) = protocol.pay, protocol.tasks_by_pay

    def amount(cents: int) -> str:
        return format_money(cents, pay.currency) if cents else "Nothing"

    rows = [
        ("The qualification test, once, passed or not", amount(pay.qualification_cents)),
        ("A full assignment", amount(usual.assignment_cents)),
        *(
            (
                f"An assignment of '{task.id}': "
                f"{counted(task.items_per_assignment, task.item_type)}",
                amount(task.assignment_cents),
            )
            for task in others
        ),
        ("A shorter one", "In proportion; on Prolific, in full"),
        ("Extra, for a worker's first assignment", amount(pay.first_bonus_cents)),
        ("An assignment that fails the check", "The same" if pay.pay_failed_gold else "Nothing"),
        ("An assignment that is left unfinished", "Nothing"),
    ]
    blocks: list[Block] = [
        Table("What workers earn", pd.DataFrame(rows, columns=["For", "Pay"]), text_columns=2)
    ]
    if pay.hourly_floor_cents:
        minutes = 60 * usual.assignment_cents / pay.hourly_floor_cents
        blocks.append(
            f"Staff are warned when median pay falls under {amount(pay.hourly_floor_cents)} an "
            f"hour, which is when a full assignment takes more than {minutes:.1f} minutes."
        )
    if pay.budget_cents is not None:
        budget = format_money(pay.budget_cents, pay.currency)
        blocks.append(f"No work is handed out that the budget of {budget} could not pay for.")
    return blocks


def _withdrawal() -> list[Block]:
    return [
        "A worker can stop at any time by closing the page. To withdraw, they follow the link on "
        "their pages and confirm, giving no reason, or ask the study's owner to do it for them.",
        "That erases at once all that the table above marks as erased, and can't be undone. What "
        "they earned stays on record under the pseudonym. One who has not been paid yet is warned "
        "first, since the study will no longer know who they are.",
        "A reference that was taken from their answers is made again without them, or dropped. "
        "Returning a submission on Prolific erases the answers that were given for it.",
        "Withdrawal does not reach backups and exports that were made before it.",
    ]
