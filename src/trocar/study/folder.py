"""A study is a folder: `study.toml`, `study.db` and `frames/`."""

import os
import random
import secrets
import shutil
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from trocar.errors import Action, DamagedError, InputError, NotFoundError, Remedy
from trocar.formats.output_listing import tables_of_page
from trocar.protocol import Protocol
from trocar.study.db.database import Database
from trocar.study.db.schema.base import Setting
from trocar.study.db.storage import SQLITE_FILE, TIE_FILE, open_database

PROTOCOL_FILE = "study.toml"
CARRIED_OVER = "carried_over"
PREVIEWS, CONTACT_SHEETS, REPORT, PAYOUTS = "previews", "contact-sheets", "report", "payouts"
UPLOADS, DOWNLOADS, RUNS = "trocar-uploads", "trocar-downloads", "trocar-runs"
"""What the owner's pages take in, give out, and train. No lab has called its own folders so."""


class Study:
    """An open study, which runs by the protocol in force and never reads `study.toml` itself.

    A command opens one with `opening.open_study`, which first applies any edit of that file. A
    folder with only a protocol gets its database when it is first opened.
    """

    def __init__(self, folder: Path, seed: int | None = None, db: Database | None = None) -> None:
        _require_study(folder)
        self.folder = folder.resolve()
        self.db = db or open_database(self.folder)
        self.read_only = self.db.read_only or not os.access(self.folder, os.W_OK)
        """Then nothing may be written in its folder."""
        self._anchor = self.folder / (TIE_FILE if self.db.is_server else SQLITE_FILE)
        self._inode = _inode_of(self._anchor)
        self.key: str = self._secret("key", secrets.token_hex(32))
        self._seed = self._secret("seed", secrets.randbits(63) if seed is None else seed)
        with self.db.reading() as session:
            carried = session.get(Setting, CARRIED_OVER)
        self.carried_over: dict[str, Any] = carried.value if carried else {}
        """In a backup: what lets it know the links and codes of a study whose key it lacks."""
        self.tag: str = self.carried_over.get("tag", sha256(self.key.encode()).hexdigest()[:8])
        """Tells its cookies from another study's."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    @property
    def has_moved(self) -> bool:
        """Open connections follow a database that is moved, but paths and new connections don't."""
        return _inode_of(self._anchor) != self._inode

    @property
    def protocol(self) -> Protocol:
        """The one in force at this moment. Inside a transaction, ask that instead."""
        with self.db.reading() as session:
            return session.protocol

    @property
    def last_known_title(self) -> str:
        """For a page that must not wait for the database."""
        known = self.db.known_versions
        return known[max(known)].protocol.title if known else "Trocar"

    def rng(self, *purpose: object) -> random.Random:
        """Chance that follows from the study's seed, which no worker knows."""
        return random.Random(repr((self._seed, *purpose)))

    def image_path(self, digest: str) -> Path:
        return self.folder / f"frames/{digest}.jpg"

    def strip_path(self, digest: str) -> Path:
        """Every stored study has its context strips under this name."""
        return self.folder / "clips" / f"{digest}.jpg"

    def picture_path(self, instrument_id: str) -> Path:
        pictures = {each.id: each.picture for each in self.protocol.classes}
        if not (name := pictures.get(instrument_id)) or not (self.folder / name).is_file():
            raise NotFoundError("That instrument has no picture.")
        return self.folder / name

    def forget_report(self) -> None:
        """Delete the report in the study's own folder, which shows what must now be gone.

        Its tables go even if they have been edited. A page of the user's own is left alone.
        The downloads of the owner's pages go too, and so do the reports of their runs.
        """
        shutil.rmtree(self.folder / DOWNLOADS, ignore_errors=True)
        for report in (self.folder / RUNS).rglob("report*.html"):
            report.unlink(missing_ok=True)
        page = self.folder / REPORT / "index.html"
        if page.is_file() and (tables := tables_of_page(page)) is not None:
            for name in tables:
                page.with_name(name).unlink(missing_ok=True)
            page.unlink(missing_ok=True)

    def _secret(self, name: str, first_value: object) -> Any:
        with self.db.reading() as session:
            setting = session.get(Setting, name)
        if setting is None:
            with self.db.writing(derived=True) as session:
                setting = session.get(Setting, name) or Setting(name=name, value=first_value)
                session.add(setting)
        return setting.value


def has_lost_protocol(folder: Path) -> bool:
    has_data = any((folder / name).exists() for name in (SQLITE_FILE, TIE_FILE))
    return has_data and not (folder / PROTOCOL_FILE).is_file()


def _require_study(folder: Path) -> None:
    if (folder / PROTOCOL_FILE).is_file():
        return
    if has_lost_protocol(folder):
        raise DamagedError(
            f"{folder} has lost its {PROTOCOL_FILE}.",
            Remedy("Write it again from the protocol in force", Action.REPAIR_STUDY),
        )
    raise InputError(
        f"{folder} is not a study: it has no {PROTOCOL_FILE}.",
        Remedy("Make one", Action.MAKE_STUDY),
    )


def _inode_of(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except OSError:
        return None
