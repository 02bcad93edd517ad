"""The steps of a study, in order: which are done, and what the next one takes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from trocar.formats.documents import read_toml
from trocar.money import format_money
from trocar.presets import preset_folder
from trocar.protocol import Protocol
from trocar.report.wording import counted
from trocar.study.enums import Clearance
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.media import clearing
from trocar.study.monitoring.milestones import Milestones, read_milestones
from trocar.study.notes import Note
from trocar.study.pay.accounts import list_accounts


@dataclass(frozen=True)
class Step:
    """If the owner may skip the step, `skip` is the note that records that they did."""

    title: str
    is_done: bool
    about: str
    button: str
    url: str
    blocked_by: list[str] = field(default_factory=list)
    skip: Note | None = None


def steps_of(study: Study) -> list[Step]:
    protocol, so_far = study.protocol, read_milestones(study)
    uncleared = protocol.clearing.required * clearing.counts(study)[Clearance.PENDING]
    owed_cents = sum(max(each.owed_cents, 0) for each in list_accounts(study) if each.payee)
    return [
        *_designing(protocol, so_far),
        *_preparing(protocol, so_far, uncleared),
        *_running(protocol, so_far, owed_cents),
    ]


def _designing(protocol: Protocol, so_far: Milestones) -> Iterator[Step]:
    blank = read_toml(preset_folder("blank") / PROTOCOL_FILE, Protocol)
    is_own = (protocol.questions, protocol.classes) != (blank.questions, blank.classes)
    yield Step(
        "Choose what to ask",
        is_own or Note.DESIGN_CHOSEN in so_far.notes or so_far.has_answers,
        "Start from a ready-made protocol, from the classes of your data set, or from nothing.",
        "Choose a start",
        "/owner/design",
    )
    lacks_consent = bool(protocol.crowd_tasks) and protocol.consent == blank.consent
    yield Step(
        "Make the protocol your own",
        so_far.has_consents
        or (not lacks_consent and (Note.PROTOCOL_READ in so_far.notes or so_far.has_answers)),
        "Read the consent text, the pay and what is asked. Most of it can be changed later.",
        "Edit the protocol",
        "/owner/protocol",
        blocked_by=["the consent text that your ethics board approved"] * lacks_consent,
        skip=None if lacks_consent else Note.PROTOCOL_READ,
    )


def _preparing(protocol: Protocol, so_far: Milestones, uncleared: int) -> Iterator[Step]:
    has_items = bool(so_far.items)
    yield Step(
        "Add videos",
        bool(so_far.videos) or has_items,
        "Upload your videos, or images that you have labelled already.",
        "Add videos",
        "/owner/add",
    )
    yield Step(
        "Hide patient details",
        Note.PRIVACY_CHECKED in so_far.notes or bool(protocol.privacy.hidden) or has_items,
        "A recorder may burn a name or a date into the picture. Paint over it before any frame "
        "is drawn.",
        "Look at the picture",
        "/owner/privacy",
    )
    if protocol.phases:
        first = next(iter(so_far.without_phases), "")
        yield Step(
            "Mark the phases",
            has_items
            or (bool(so_far.videos) and not so_far.without_phases)
            or Note.PHASES_SKIPPED in so_far.notes,
            f"Videos with no phases yet: {len(so_far.without_phases)}. Frames are drawn from each "
            "phase, or else from the whole video. If you have phase files, skip this, and choose "
            "them when you sample.",
            "Open a timeline",
            f"/staff/videos/{first}".rstrip("/"),
            skip=Note.PHASES_SKIPPED,
        )
    yield Step(
        "Sample",
        has_items,
        "Trocar draws frames that are sharp, well lit and unlike each other, or cuts clips.",
        "Sample the videos",
        "/owner/sample",
    )
    if protocol.clearing.required:
        yield Step(
            "Clear the pictures",
            has_items and not uncleared,
            f"Nobody else gets a picture until staff have looked at it. Waiting: {uncleared:,}.",
            "Clear them",
            "/staff/clearing",
        )
    if protocol.crowd_tasks:
        yield Step(
            "Write references",
            has_items and not so_far.missing,
            "A reference is an expert's answer. Workers are taught, tested and checked on a few.",
            "Write references",
            "/staff",
            blocked_by=so_far.missing,
        )


def _running(protocol: Protocol, so_far: Milestones, owed_cents: int) -> Iterator[Step]:
    who = "workers" if protocol.crowd_tasks else "the panel"
    yield Step(
        f"Invite {who}",
        so_far.is_invited,
        "Make links to send out, or put the study on Prolific.",
        "Invite",
        "/owner/people",
    )
    yield Step(
        "Let them work",
        so_far.is_invited and so_far.has_answers and not so_far.work_left,
        f"Still to come: {counted(so_far.work_left, 'answer')}. You can pay and read the report "
        "meanwhile.",
        "See the progress",
        "/owner",
    )
    if protocol.is_paid or so_far.has_earnings:
        owed = format_money(owed_cents, protocol.pay.currency)
        yield Step(
            "Pay",
            so_far.has_earnings and not owed_cents,
            f"Workers are owed {owed}.",
            "Review and pay",
            "/owner/pay",
        )
    yield Step(
        "Read the report, and take the data",
        False,
        "See how far the labels can be trusted, download them, or train a model on them.",
        "Go to the results",
        "/owner/results",
    )
