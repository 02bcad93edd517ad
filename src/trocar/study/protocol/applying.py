"""Putting an edited `study.toml` in force. Nothing else makes a version of the protocol."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select

from trocar.errors import Action, InputError, Remedy
from trocar.formats.documents import read_toml
from trocar.formats.files import make_private
from trocar.protocol import Protocol
from trocar.study.db.schema.base import ProtocolVersion
from trocar.study.db.session import StudySession, Version
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.media import purging, visibility
from trocar.study.monitoring import alerts
from trocar.study.monitoring.alerts import Alert
from trocar.study.monitoring.forecast import Cost, work_and_cost
from trocar.study.protocol import protocol_changes
from trocar.study.protocol.differences import Change, differences
from trocar.study.protocol.stamp import STAMP_FILE, Stamp, file_digest, read_stamp, write_stamp
from trocar.study.work import quotas, readiness

PICTURE_SUFFIXES = (".svg", ".png", ".jpg", ".jpeg", ".webp")
_CATCH_UP = f"Copy {PROTOCOL_FILE} from the folder where it was last changed, or set"


@dataclass(frozen=True)
class Applied:
    """`version` is the one in force afterwards. `notices` say what follows from the `changes`."""

    version: int
    changes: list[Change] = field(default_factory=list)
    notices: list[Alert] = field(default_factory=list)


def apply_protocol_file(study: Study, *, asked: bool = False, dry_run: bool = False) -> Applied:
    """Check the file and put it in force, if it has been edited in this folder since it last was.

    A file of unknown history is applied only when that is `asked` for. If nothing has changed,
    this only reads. With `dry_run` it stores nothing.
    """
    digest, stamp = file_digest(study.folder), read_stamp(study.folder)
    with study.db.reading() as session:
        if stamp and stamp.file_sha256 == digest and (base := _stamped_version(session, stamp)):
            return _left_as_it_is(session, base)
    protocol = _read(study.folder)
    with study.db.writing(derived=True) as session:
        if session.latest_number is None and not dry_run:
            make_private(study.folder)
        base = _stamped_version(session, stamp) if stamp else None
        if same := _version_like(session, protocol, any_version=base is None):
            applied, number = _left_as_it_is(session, same), same.number
        else:
            _refuse_undoing(session, protocol, base, asked)
            applied = _put_in_force(session, protocol)
            number = applied.version
        stamp = Stamp(digest, number, _applied_at(session, number) or "")
        if dry_run:
            session.rollback()
            return applied
    if not study.db.read_only:
        purging.purge(study)
        write_stamp(study.folder, stamp)
    return applied


def try_protocol(study: Study, protocol: Protocol) -> tuple[Applied, Cost, Cost]:
    """What putting it in force would do, and the cost before and after. Nothing is stored."""
    with study.db.writing(derived=True) as session:
        before = work_and_cost(session, None)[1]
        applied = _put_in_force(session, protocol)
        session.flush()
        after = work_and_cost(session, None)[1]
        session.rollback()
    return applied, before, after


def _read(folder: Path) -> Protocol:
    protocol = read_toml(folder / PROTOCOL_FILE, Protocol)
    for instrument in (each for each in protocol.classes if each.picture is not None):
        path = folder / (instrument.picture or "")
        if not path.is_file() or path.suffix.lower() not in PICTURE_SUFFIXES:
            raise InputError(
                f"{PROTOCOL_FILE}: the picture of '{instrument.id}' must be an SVG, PNG, JPEG or "
                f"WebP file, and there is none at {path}."
            )
    return protocol


def _applied_at(session: StudySession, number: int) -> str | None:
    moment = session.scalar(select(ProtocolVersion.applied_at).filter_by(number=number))
    return moment.isoformat() if moment else None


def _stamped_version(session: StudySession, stamp: Stamp) -> Version | None:
    is_ours = _applied_at(session, stamp.version) == stamp.applied_at
    return session.version(stamp.version) if is_ours else None


def _version_like(session: StudySession, protocol: Protocol, any_version: bool) -> Version | None:
    """The version in force if it has these settings. With `any_version`, older ones count too."""
    numbers = range(session.latest_number or 0, 0, -1)
    versions = map(session.version, numbers if any_version else numbers[:1])
    return next((each for each in versions if not differences(each.protocol, protocol)), None)


def _left_as_it_is(session: StudySession, ours: Version) -> Applied:
    in_force = session.in_force
    if not (missed := differences(ours.protocol, in_force.protocol)):
        return Applied(in_force.number)
    text = (
        f"This folder's {PROTOCOL_FILE} is version {ours.number}, and is not used: version "
        f"{in_force.number} is in force. {_CATCH_UP} {_settings(missed)}."
    )
    return Applied(in_force.number, notices=[Alert(text)])


def _refuse_undoing(
    session: StudySession, protocol: Protocol, base: Version | None, asked: bool
) -> None:
    """An edit of an old copy must not take back what has been changed elsewhere since."""
    if session.latest_number is None or (base is None and asked):
        return
    wanted = differences(session.protocol, protocol)
    if base is None:
        keys = ", ".join(change.key for change in wanted)
        raise InputError(
            f"{PROTOCOL_FILE} differs from the protocol in force in {keys}, "
            f"and this folder has no {STAMP_FILE} to tell which is the newer.",
            Remedy("If the file is the newer, put it in force", Action.APPLY_PROTOCOL),
        )
    missed = differences(base.protocol, session.protocol)
    if undone := [m for m in missed if any(_overlap(m.key, change.key) for change in wanted)]:
        raise InputError(
            f"{PROTOCOL_FILE} was edited from version {base.number}, and would undo what version "
            f"{session.latest_number} has. {_CATCH_UP} {_settings(undone)}."
        )


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _settings(changes: Sequence[Change]) -> str:
    return "; ".join(f"{c.key} = {json.dumps(c.new, ensure_ascii=False)}" for c in changes)


def _put_in_force(session: StudySession, protocol: Protocol) -> Applied:
    protocol_changes.hold_meaning(session, protocol)
    if session.latest_number is None:
        session.add_version(protocol)
        visibility.follow_privacy(session)
        quotas.follow_protocol(session, before=None)
        return Applied(session.in_force.number)
    before = session.in_force
    wanted, lacking = quotas.places_open(session), readiness.needs(session)
    session.add_version(protocol)
    if protocol.privacy != before.protocol.privacy:
        visibility.follow_privacy(session)
    quotas.follow_protocol(session, before)
    notices = list(_consequences(session, before.protocol, wanted, lacking))
    return Applied(session.in_force.number, differences(before.protocol, protocol), notices)


def _consequences(
    session: StudySession, before: Protocol, wanted: int, lacking: list[str]
) -> Iterator[Alert]:
    protocol = session.protocol
    if protocol.privacy != before.privacy and (
        withheld := alerts.withheld_frames(session, to_cut=True)
    ):
        yield withheld
    elif needs := [need for need in readiness.needs(session) if need not in lacking]:
        yield Alert(f"No new worker is admitted until the study has {'; '.join(needs)}.")
    if protocol.consent.version != before.consent.version:
        yield Alert("Every worker is asked for their consent again.")
    if painted := visibility.imported_to_paint(session):
        yield Alert(
            f"Imported pictures that are painted over: {painted:,}. The study has no other copy of "
            "them, so this can't be undone."
        )
    elif (now_wanted := quotas.places_open(session)) != wanted:
        yield Alert(
            f"Annotations on offer to workers: {now_wanted:,}, where there were {wanted:,}."
        )
