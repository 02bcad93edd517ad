"""Taking off the disk what nobody may see, so that no copy of the study's folder has it either.

Each step looks at how things stand and not at what has changed, so any can be run again.
"""

import hashlib
import re

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg, read_image
from trocar.progress import track
from trocar.protocol.sections import Privacy
from trocar.study.db.schema.items import Item, Procedure, Source
from trocar.study.db.session import StudySession
from trocar.study.enums import EntryKind
from trocar.study.folder import CONTACT_SHEETS, PREVIEWS, Study
from trocar.study.media import pictures, visibility
from trocar.study.media.restoring import is_whole_strip
from trocar.study.media.timeline import read_timeline
from trocar.study.media.visibility import BARRED
from trocar.video.context_strips import ContextStrip, tiles_short_of


def purge(study: Study) -> None:
    """All of it, for every procedure."""
    with study.db.reading() as session:
        filmed = session.scalars(select(Item.procedure_id).distinct()).all()
        withheld = session.scalars(
            select(Item).where(Item.withheld).options(joinedload(Item.procedure))
        )
        to_paint = [item.id for item in withheld if _shows_too_much(study, session, item)]
        hiding = [at for at in filmed if at and visibility.hidden_s(session, at)]
    study.db.write_each(hiding, lambda session, at: hide_moments(study, session, at))
    if to_paint:
        study.forget_report()
        painting = track(to_paint, "Painting over stored frames")
        study.db.write_each(painting, lambda session, at: pictures.paint_over(study, session, at))
    delete_outdated_copies(study)


def hide_moments(study: Study, session: StudySession, procedure_id: int) -> None:
    """Delete the pictures of its excluded frames, and stop its strips short of what is hidden."""
    if not (hidden_s := visibility.hidden_s(session, procedure_id)):
        return
    timeline = read_timeline(session, procedure_id, EntryKind.EXCLUDED)
    timed = select(Item).where(Item.procedure_id == procedure_id, Item.time_s.is_not(None))
    for item in session.scalars(timed).all():
        if timeline.excludes(item.time_s or 0, item.time_s or 0):
            pictures.delete_pictures(study, item)
        elif item.strip_offsets_s:
            # Staff can look again at what they refused, with the context that it had.
            stretches = timeline.excluded_s if item.clearance in BARRED else hidden_s
            _shorten_strip(study, item, stretches)


def delete_outdated_copies(study: Study) -> None:
    """The previews and contact sheets that were made while less was hidden."""
    with study.db.reading() as session:
        procedures = session.scalars(select(Procedure)).all()
        previews = {preview_name(session, each) for each in procedures}
        sheets = {
            sheet_name(each)
            for each in procedures
            if sheet_digest(session, each) == (each.contact_sheet or _digest(Privacy().key, []))
        }
    for folder, current in ((PREVIEWS, previews), (CONTACT_SHEETS, sheets)):
        for path in (study.folder / folder).glob("[!.]*.*"):
            if path.suffix in (".jpg", ".mp4") and path.stem not in current:
                path.unlink(missing_ok=True)


def preview_name(session: StudySession, procedure: Procedure) -> str:
    """It changes with all that decides what the preview shows."""
    files = select(Source.fingerprint).filter_by(procedure_id=procedure.id).order_by(Source.start_s)
    excluded_s = read_timeline(session, procedure.id, EntryKind.EXCLUDED).excluded_s
    privacy = session.protocol.privacy.of(procedure.name)
    return _digest(session.scalars(files).all(), privacy.key, excluded_s)


def sheet_name(procedure: Procedure) -> str:
    """A manifest's name for a procedure can be any text, so it is made safe as a file's."""
    safe = re.sub(r"[^\w-]+", "_", procedure.name)[:60]
    return safe if safe == procedure.name else f"{safe}-{procedure.id}"


def sheet_digest(session: StudySession, procedure: Procedure) -> str:
    privacy = session.protocol.privacy.of(procedure.name)
    return _digest(privacy.key, visibility.hidden_s(session, procedure.id))


def _shows_too_much(study: Study, session: StudySession, item: Item) -> bool:
    has = visibility.privacy_of(item)
    lacks_masks = has.key != has.covering(visibility.privacy_for(session, item)).key
    return lacks_masks and study.image_path(item.digest).exists()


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
