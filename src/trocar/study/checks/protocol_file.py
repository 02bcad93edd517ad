"""Writing a lost `study.toml` again, from the protocol in force."""

from contextlib import closing
from pathlib import Path

import tomlkit

from trocar.formats.files import write_atomically
from trocar.study.db.storage import open_database
from trocar.study.folder import PROTOCOL_FILE


def restore_protocol_file(folder: Path) -> None:
    """Write the file with every setting. The comments of the lost file can't be recovered."""
    with closing(open_database(folder)) as database, database.reading() as session:
        database.require_writable()
        settings = session.protocol.model_dump(mode="json", exclude_none=True)
    write_atomically(folder / PROTOCOL_FILE, tomlkit.dumps(settings).encode())
