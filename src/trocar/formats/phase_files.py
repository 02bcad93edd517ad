"""Phase files: finding the one that is about a procedure, and that procedure's rows in it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from trocar.dataset import procedure_key
from trocar.errors import InputError
from trocar.formats.phase_tables import read_phase_table
from trocar.formats.table import MissingColumnError, require_filled
from trocar.formats.videos import is_video

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
_WORDS_FOR_A_CASE = "case|video|vid|op|operation|procedure|patient|surgery|train|test"


class PhaseFile:
    """A phase file, with the places of the rows under each name in its `procedure` column."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.layout, self.table = read_phase_table(path)
        self.rows: dict[str, list[int]] = {}
        if "procedure" in self.table:
            require_filled(self.table, ["procedure"], path)
            for place, name in enumerate(self.table["procedure"]):
                self.rows.setdefault(_key(name), []).append(place)

    def rows_for(self, procedure: str) -> list[int]:
        """A procedure's rows. They may add a video's extension, or write 269 for `case_269`."""
        number = re.fullmatch(r"\D*(\d+)", procedure)
        keys = _key(procedure), number and _key(number[1])
        return next((self.rows[key] for key in keys if key and key in self.rows), [])


def _key(name: str) -> str:
    return procedure_key(name.removesuffix(Path(name).suffix) if is_video(Path(name)) else name)


def _parts(name: str) -> str:
    """A name's runs of letters and digits, spaced so that one name can be found in another."""
    runs = re.findall(r"\d+|[^\W\d_]+", name)
    return f" {' '.join(map(procedure_key, runs))} "


def files_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~$"))
    )


def file_of(
    procedure: str, folder: Path, files: Sequence[Path], read: Callable[[Path], PhaseFile]
) -> PhaseFile:
    """The phase file that is named after the procedure, or else one that lists procedures."""
    named = [file for file in files if is_named_after(file, procedure)]
    found = []
    for file in named or [file for file in files if file.parent == folder]:
        with suppress(MissingColumnError):
            if read(file).rows_for(procedure) or named:
                found.append(file)
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} give phases of '{procedure}'. Keep one.")
    if not found:
        raise InputError(
            f"{folder} has no phase file for '{procedure}'. Its name must begin with that name, "
            "and it needs the columns 'phase', 'start' and 'end', or a data set's."
        )
    return read(found[0])


def is_named_after(file: Path, procedure: str) -> bool:
    """`video01-phase.txt` is named after `video01`; `video01-2.txt` and `video011.txt` are not."""
    return bool(re.fullmatch(rf"{re.escape(procedure)}([\W_]\D*)?", file.stem, re.IGNORECASE))


def _refuse_name_of_another(file: Path, procedure: str) -> None:
    """`video02-phase.txt` is not about `video01`. `phases-v2.csv` can be about any."""
    key, words = procedure.casefold(), _WORDS_FOR_A_CASE
    if own := re.match(r"([^\W\d_]+)[\W_]?\d", key):
        words += f"|{own[1]}"
    found = re.search(rf"(?<![^\W_])(?:{words})[\W_]?(\d+)", file.stem.casefold())
    if found and int(found[1]) not in map(int, re.findall(r"\d+", key)):
        raise InputError(
            f"{file} is named after '{found[0]}', and the video is '{procedure}'. If they are one "
            "operation, rename either after the other."
        )


def rows_of(procedure: str, file: PhaseFile, is_its_own: bool) -> pd.DataFrame:
    path, table = file.path, file.table
    if not file.rows:
        if is_its_own:
            _refuse_name_of_another(path, procedure)
            return table
        raise InputError(
            f"{path} needs a 'procedure' column to tell the videos apart. "
            "Or name a folder that has a phase file for each."
        )
    if places := file.rows_for(procedure):
        return table.iloc[places]
    if is_its_own and len(file.rows) == 1:
        about = table["procedure"].iloc[0]
        if _parts(about) in _parts(procedure):
            return table
        raise InputError(
            f"{path} is about '{about}', and the video is '{procedure}'. If they are one "
            "operation, write that name in the file, or give the video the file's."
        )
    raise InputError(
        f"{path} has no row for '{procedure}', which is named by its video's file or the manifest."
    )
