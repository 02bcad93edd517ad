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
"""The folders of the owner's pages. The prefix keeps them apart from a lab's own folders."""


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
        """If so, nothing may be written in the study's folder."""
        self._anchor = self.folder / (TIE_FILE if self.db.is_server else SQLITE_FILE)
        self._inode = _inode_of(self._anchor)
        self.key: str = self._secret("key", secrets.token_hex(32))
        self._seed = self._secret("seed", secrets.randbits(63) if seed is None else seed)
        with self.db.reading() as session:
            carried = session.get(Setting, CARRIED_OVER)
        self.carried_over: dict[str, Any] = carried.value if carried else {}
        """In a backup, the hashes by which it recognises the original's links and codes."""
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
        """Whether the database was moved or replaced since the study was opened.

        Open connections follow a moved database, but paths and new connections do not.
        """
        return _inode_of(self._anchor) != self._inode

    @property
    def protocol(self) -> Protocol:
        """The protocol in force now. Inside a transaction, use the session's instead."""
        with self.db.reading() as session:
            return session.protocol

    @property
    def last_known_title(self) -> str:
        """The study's title from memory, for a page that must not wait for the database."""
        known = self.db.known_versions
        return known[max(known)].protocol.title if known else "Trocar"

    def rng(self, *purpose: object) -> random.Random:
        """A random generator for this purpose, seeded from the study's secret seed."""
        return random.Random(repr((self._seed, *purpose)))

    def image_path(self, digest: str) -> Path:
        return self.folder / f"frames/{digest}.jpg"

    def strip_path(self, digest: str) -> Path:
        """The file of a context strip. Existing studies keep these in the folder `clips`."""
        return self.folder / "clips" / f"{digest}.jpg"

    def picture_path(self, instrument_id: str) -> Path:
        pictures = {each.id: each.picture for each in self.protocol.classes}
        if not (name := pictures.get(instrument_id)) or not (self.folder / name).is_file():
            raise NotFoundError("That instrument has no picture.")
        return self.folder / name

    def forget_report(self) -> None:
        """Delete the results in the study's folder, since they may show what is now hidden.

        These are the report with its tables (even edited ones), the downloads of the owner's pages,
        and the reports of their runs. A page that the user wrote is left alone.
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
