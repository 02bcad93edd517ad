"""Phase files: finding each procedure's rows, and putting their names into the protocol's."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

import pandas as pd

from trocar.dataset import Stretch
from trocar.errors import InputError
from trocar.formats.phase_tables import PER_FRAME, Edges, Layout, Row, read_phase_table
from trocar.formats.table import MissingColumnError, as_csv
from trocar.protocol import Protocol, plain_name

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}

log = logging.getLogger(__name__)


def read_phases(
    path: Path, protocol: Protocol, edges_s: Mapping[str, Edges]
) -> dict[str, list[Stretch]]:
    """The stretches of each procedure in `edges_s`, from one file or a folder of them.

    Rows of other procedures are passed over. Times and frames run across a procedure's files.
    """
    read = cache(read_phase_table)
    stretches = {}
    for procedure, edges in edges_s.items():
        file = _file_of(procedure, path, read) if path.is_dir() else path
        layout, table = read(file)
        is_its_own = len(edges_s) == 1 or (path.is_dir() and _is_named_after(file, procedure))
        rows = layout.rows(file, _rows_of(procedure, file, table, is_its_own), edges)
        rows.sort(key=lambda row: row.start_s)
        stretches[procedure] = _stretches(file, rows, protocol, numbered=layout is PER_FRAME)
    return stretches


def as_phase_table(stretches: Mapping[str, Sequence[Stretch]]) -> str:
    """CSV that `read_phases` gives these very stretches from."""
    rows = [
        (procedure, stretch.phase, f"{stretch.start_s:.6f}", f"{stretch.end_s:.6f}")
        for procedure, own in stretches.items()
        for stretch in own
    ]
    return as_csv(pd.DataFrame(rows, columns=["procedure", "phase", "start", "end"]))


def _file_of(
    procedure: str, folder: Path, read: Callable[[Path], tuple[Layout, pd.DataFrame]]
) -> Path:
    """The phase file that is named after the procedure, or else one that lists procedures."""
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~$"))
    )
    named = [file for file in files if _is_named_after(file, procedure)]
    found = []
    for file in named or [file for file in files if file.parent == folder]:
        with suppress(MissingColumnError):
            table = read(file)[1]
            if named or ("procedure" in table and _is_about(procedure, table["procedure"]).any()):
                found.append(file)
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} give phases of '{procedure}'. Keep one.")
    if not found:
        raise InputError(
            f"{folder} has no phase file for '{procedure}'. Its name must begin with that name, "
            "and it needs the columns 'phase', 'start' and 'end', or a data set's."
        )
    return found[0]


def _is_named_after(file: Path, procedure: str) -> bool:
    """`video01-phase.txt` is named after `video01`; `video01-2.txt` and `video011.txt` are not."""
    return bool(re.fullmatch(rf"{re.escape(procedure)}([\W_]\D*)?", file.stem, re.IGNORECASE))


def _is_about(procedure: str, names: "pd.Series[str]") -> "pd.Series[bool]":
    """Rows name a procedure as it is, or with a file's ending, or as 269 for `case_269`."""
    names, wanted = names.str.casefold(), procedure.casefold()
    by_name = (names == wanted) | (names.str.replace(r"\.[a-z]\w{1,3}$", "", regex=True) == wanted)
    if by_name.any() or not (number := re.fullmatch(r"\D*?0*(\d+)", wanted)):
        return by_name
    return names.str.fullmatch(f"0*{number[1]}")


def _rows_of(procedure: str, path: Path, table: pd.DataFrame, is_its_own: bool) -> pd.DataFrame:
    if "procedure" not in table:
        if is_its_own:
            return table
        raise InputError(
            f"{path} needs a 'procedure' column to tell the videos apart. "
            "Or name a folder that has a phase file for each."
        )
    names = table["procedure"]
    if (blank := table.index[names == ""]).size:
        raise InputError(f"{path}, row {blank[0]}: the procedure is missing.")
    if (is_about := _is_about(procedure, names)).any():
        return table[is_about]
    if is_its_own and names.nunique() == 1:
        log.warning("%s is about '%s', and is used for '%s'.", path, names.iloc[0], procedure)
        return table
    raise InputError(
        f"{path} has no row for '{procedure}', which is named by its video's file or the manifest."
    )


def _stretches(path: Path, rows: list[Row], protocol: Protocol, numbered: bool) -> list[Stretch]:
    rules = _rules(protocol)
    by_number = dict(enumerate(protocol.phase_names.numbered if numbered else ()))
    occurrences: Counter[str] = Counter()
    kept = []
    for row in rows:
        name = by_number.get(int(row.name), row.name) if row.name.isdecimal() else row.name
        if (phases := rules.get(plain_name(name))) is None:
            raise InputError(
                f"{path}, row {row.number}: study.toml has no phase '{name}'. Add it there, or "
                f"map it under [phase_names]. The phases are: {', '.join(protocol.phases)}."
            )
        if phases:
            phase = phases[min(occurrences[name := plain_name(name)], len(phases) - 1)]
            occurrences[name] += 1
            kept.append((row, _own_phase(phase, protocol, f"{path}, row {row.number}")))
    for (earlier, _), (later, _) in pairwise(kept):
        if later.start_s < earlier.end_s:
            raise InputError(
                f"{path}, row {later.number}: it starts before row {earlier.number} ends."
            )
    return [Stretch(phase, row.start_s, row.end_s) for row, phase in kept]


def _rules(protocol: Protocol) -> dict[str, tuple[str, ...]]:
    """For each name, its phase at each occurrence, or none if it is ignored. Our own names win."""
    names = protocol.phase_names
    rules: dict[str, tuple[str, ...]] = {
        **dict.fromkeys(names.ignore, ()),
        **{name: (phase,) for name, phase in names.rename.items()},
        **names.by_occurrence,
    }
    own = {plain_name(phase): (phase,) for phase in protocol.phases}
    return {plain_name(name): phases for name, phases in rules.items()} | own


def _own_phase(name: str, protocol: Protocol, where: str) -> str:
    for phase in protocol.phases:
        if plain_name(phase) == plain_name(name):
            return phase
    raise InputError(
        f"{where}: [phase_names] in study.toml makes this '{name}', which is not among its phases."
    )
