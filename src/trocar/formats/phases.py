"""Phase tables: a row for each stretch, with its phase, start and end."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from trocar.dataset import Stretch
from trocar.errors import InputError
from trocar.formats.table import read_table

COLUMNS = {
    "phase": ["phase"],
    "start": ["start", "start_s", "start time", "from"],
    "end": ["end", "end_s", "end time", "to"],
}
PROCEDURE = {"procedure": ["procedure", "video", "file"]}
END_SLACK_S = 1.0
"""People round the last time up to a whole second."""

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):(?=[0-5]\d(?!\d)))?(\d+(?:[.,]\d+)?) ?s?")


def read_phases(
    path: Path, phases: Sequence[str], durations_s: Mapping[str, float]
) -> dict[str, list[Stretch]]:
    """The stretches of each procedure in `durations_s`. Rows of others are passed over."""
    table = read_table(path, COLUMNS, PROCEDURE)
    if "procedure" not in table:
        if len(durations_s) > 1:
            raise InputError(f"{path} needs a 'procedure' column to tell the videos apart.")
        table["procedure"] = next(iter(durations_s))
    if (blank := table.index[table["procedure"] == ""]).size:
        raise InputError(f"{path}, row {blank[0]}: the procedure is missing.")
    names = table["procedure"].str.casefold()
    stems = names.str.replace(r"\.[a-z]\w{1,3}$", "", regex=True)
    stretches = {}
    for procedure, duration_s in durations_s.items():
        rows = table[(names == procedure.casefold()) | (stems == procedure.casefold())]
        if rows.empty:
            raise InputError(f"{path} has no row for '{procedure}', the name of that video's file.")
        by_row = {
            row: _stretch(f"{path}, row {row}", phase, start, end, phases, duration_s)
            for row, phase, start, end in rows[list(COLUMNS)].itertuples()
        }
        ordered = sorted(by_row, key=lambda row: by_row[row].start_s)
        for earlier, later in pairwise(ordered):
            if by_row[later].start_s < by_row[earlier].end_s:
                raise InputError(f"{path}, row {later}: it starts before row {earlier} ends.")
        stretches[procedure] = [by_row[row] for row in ordered]
    return stretches


def _stretch(
    where: str, name: str, start: str, end: str, phases: Sequence[str], duration_s: float
) -> Stretch:
    known = {_plain(phase): phase for phase in phases}
    if _plain(name) not in known:
        raise InputError(
            f"{where}: study.toml has no phase '{name}'. It has: {', '.join(phases) or 'none'}."
        )
    start_s, end_s = _seconds(start, where), _seconds(end, where)
    if end_s <= start_s:
        raise InputError(f"{where}: it ends at {end}, which is not after its start at {start}.")
    if end_s > duration_s + END_SLACK_S:
        raise InputError(
            f"{where}: it ends at {end_s:g} s, but the video ends at {duration_s:.1f} s. "
            "Times are seconds, mm:ss or hh:mm:ss."
        )
    return Stretch(known[_plain(name)], start_s, end_s)


def _seconds(text: str, where: str) -> float:
    if not (match := _TIME.fullmatch(text)):
        raise InputError(f"{where}: '{text}' is not a time. Write seconds, mm:ss or hh:mm:ss.")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.casefold())
