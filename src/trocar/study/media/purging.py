"""Deleting from the disk what nobody may see, so that no copy of the study's folder has it.

Each step looks at the present state and not at what has changed, so any can be run again.
"""

import hashlib
import re

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from trocar.formats.files import PARTS, clear_parts, write_atomically
from trocar.formats.images import encode_jpeg, read_image
from trocar.progress import track
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import PICTURED, Item, Procedure, Source
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance, EntryKind
from trocar.study.folder import CONTACT_SHEETS, PREVIEWS, Study
from trocar.study.media import pictures, visibility
from trocar.study.media.frames import clip_path
from trocar.study.media.imported_clips import paint_over_clip
from trocar.study.media.restoring import is_whole_strip
from trocar.study.media.timeline import read_timeline
from trocar.study.media.visibility import BARRED, cut_of
from trocar.study.work import quotas
from trocar.video.context_strips import ContextStrip, tiles_short_of


def purge(study: Study) -> None:
    """Hide excluded and refused moments, and apply new privacy masks, in every procedure."""
    with study.db.reading() as session:
        filmed = session.scalars(select(Item.procedure_id).distinct()).all()
        withheld = session.scalars(
            select(Item).where(PICTURED, Item.withheld).options(joinedload(Item.procedure))
        )
        unmasked = [item for item in withheld if _shows_too_much(study, session, item)]
        hiding = [at for at in filmed if at and visibility.hidden_s(session, at)]
    study.db.write_each(hiding, lambda session, at: hide_moments(study, session, at))
    delete_outdated_copies(study)
    if unmasked:
        study.forget_report()
        _apply_masks(study, unmasked)


def hide_moments(study: Study, session: StudySession, procedure_id: int) -> None:
    """Remove a procedure's hidden moments from the stored files.

    This deletes the pictures of excluded frames and the clips that show a hidden moment, and
    shortens the context strips that reach one.
    """
    hidden_s = visibility.hidden_s(session, procedure_id)
    timeline = read_timeline(session, procedure_id, EntryKind.EXCLUDED)
    timed = select(Item).where(Item.procedure_id == procedure_id, Item.time_s.is_not(None))
    for item in session.scalars(timed.where(PICTURED)).all():
        if item.type is ItemType.CLIP:
            stretches = timeline.excluded_s if item.clearance is Clearance.REFUSED else hidden_s
            _bar_or_admit(study, session, item, is_hidden=cut_of(item).shows_any(stretches))
        elif timeline.excludes(item.time_s or 0, item.time_s or 0):
            pictures.delete_pictures(study, item)
        elif item.strip_offsets_s:
            # Staff can look again at what they refused, with the context that it had.
            stretches = timeline.excluded_s if item.clearance in BARRED else hidden_s
            _shorten_strip(study, item, stretches)


def delete_outdated_copies(study: Study) -> None:
    """Delete the previews and contact sheets whose masks or hidden stretches are out of date."""
    with study.db.reading() as session:
        procedures = session.scalars(select(Procedure)).all()
        previews = {preview_name(session, each) for each in procedures}
        sheets = {
            sheet_name(each)
            for each in procedures
            if sheet_digest(session, each) == (each.contact_sheet or _digest(Privacy().key, []))
        }
    for folder, current in ((PREVIEWS, previews), (CONTACT_SHEETS, sheets)):
        clear_parts((study.folder / folder).glob(PARTS))
        for path in (study.folder / folder).glob("[!.]*.*"):
            if path.suffix in (".jpg", ".mp4") and path.stem not in current:
                path.unlink(missing_ok=True)


def preview_name(session: StudySession, procedure: Procedure) -> str:
    """The preview's file name, which changes whenever its content should."""
    files = select(Source.fingerprint).filter_by(procedure_id=procedure.id).order_by(Source.start_s)
    excluded_s = read_timeline(session, procedure.id, EntryKind.EXCLUDED).excluded_s
    privacy = session.protocol.privacy.of(procedure.name)
    return _digest(session.scalars(files).all(), privacy.key, excluded_s)


def sheet_name(procedure: Procedure) -> str:
    """A safe file name for the contact sheet. A procedure's name can be any text."""
    safe = re.sub(r"[^\w-]+", "_", procedure.name)[:60]
    return safe if safe == procedure.name else f"{safe}-{procedure.id}"


def sheet_digest(session: StudySession, procedure: Procedure) -> str:
    privacy = session.protocol.privacy.of(procedure.name)
    return _digest(privacy.key, visibility.hidden_s(session, procedure.id))


def _bar_or_admit(study: Study, session: StudySession, clip: Item, *, is_hidden: bool) -> None:
    """Exclude a clip that shows a hidden moment, or reopen one that no longer does.

    A reopened clip must be cut and cleared again. A refused clip stays refused.
    """
    before = clip.clearance, clip.withheld
    if is_hidden:
        pictures.delete_pictures(study, clip)
        clip.clearance = clip.clearance if clip.clearance in BARRED else Clearance.EXCLUDED
    elif clip.clearance is Clearance.EXCLUDED:
        clip.clearance = Clearance.PENDING
    if (clip.clearance, clip.withheld) != before:
        quotas.review(session, clip)


def _apply_masks(study: Study, items: list[Item]) -> None:
    """Paint new masks over frames and imported clips, and delete other clips to be cut again."""

    def apply(session: StudySession, item_id: int) -> None:
        if (item := session.get(Item, item_id)) and item.type is ItemType.FRAME:
            pictures.paint_over(study, session, item_id)
        elif item and item.withheld:
            pictures.delete_pictures(study, item)

    imported = [i.id for i in items if i.type is ItemType.CLIP and i.source_id is None]
    others = sorted({item.id for item in items}.difference(imported))
    study.db.write_each(track(others, "Painting over stored frames"), apply)
    for clip_id in imported:
        paint_over_clip(study, clip_id)


def _shows_too_much(study: Study, session: StudySession, item: Item) -> bool:
    has = visibility.privacy_of(item)
    lacks_masks = has.key != has.covering(visibility.privacy_for(session, item)).key
    files = study.image_path(item.digest), clip_path(study, item.digest)
    return lacks_masks and any(path.exists() for path in files)


def _shorten_strip(study: Study, item: Item, hidden_s: list[tuple[float, float]]) -> None:
    offsets_s, time_s = item.strip_offsets_s or [], item.time_s or 0
    around_s = [(start_s - time_s, end_s - time_s) for start_s, end_s in hidden_s]
    if [offsets_s[at] for at in tiles_short_of(offsets_s, around_s)] != offsets_s:
        path = study.strip_path(item.digest)
        if not is_whole_strip(path):  # It will be cut again, short of what is then hidden.
            path.unlink(missing_ok=True)
            return
        strip = ContextStrip(read_image(path), offsets_s).short_of(around_s)
        write_atomically(path, encode_jpeg(strip.image, pictures.STRIP_QUALITY))
        item.strip_offsets_s, item.edition = strip.offsets_s, item.edition + 1


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:24]
