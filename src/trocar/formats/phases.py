"""Phase files: timing each procedure's rows, and putting their names into the protocol's."""

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from trocar.dataset import Stretch
from trocar.errors import InputError, Remedy
from trocar.formats.phase_files import PhaseFile, file_of, files_in, is_named_after, rows_of
from trocar.formats.phase_tables import CATARACTS, PER_FRAME, TIMED, Edges, Row
from trocar.formats.table import as_csv
from trocar.protocol import Protocol
from trocar.protocol.fields import plain_name

LONGEST_S = 24 * 3600
MOST_FPS = 1000
_STEPS_OF_CATARACTS = 19, "Toric Marking"
"""How many steps CATARACTS has, and the name of the one numbered 1."""

log = logging.getLogger(__name__)


def read_phases(
    path: Path, protocol: Protocol, edges_s: Mapping[str, Edges], fps: float | None = None
) -> dict[str, list[Stretch]]:
    """The stretches of each procedure in `edges_s`, from one file or a folder of them.

    Rows of other procedures are passed over. Times and frames run across a procedure's files.
    Frames are the video's own, unless the file counts `fps` of them a second.
    """
    if fps is not None and not 0 < fps <= MOST_FPS:
        raise InputError(f"A phase file's rate must be above 0 and at most {MOST_FPS}, not {fps}.")
    read, folder = cache(PhaseFile), files_in(path) if path.is_dir() else None
    stretches = {}
    owners: dict[tuple[PhaseFile, int], str] = {}
    unsure: dict[str, list[str]] = {}
    for procedure, edges in edges_s.items():
        file = read(path) if folder is None else file_of(procedure, path, folder, read)
        is_its_own = len(edges_s) == 1 or bool(folder and is_named_after(file.path, procedure))
        table = rows_of(procedure, file, is_its_own)
        if (owner := owners.setdefault((file, table.index[0]), procedure)) != procedure:
            raise InputError(
                f"{file.path}, row {table.index[0]} fits both '{owner}' and '{procedure}'. "
                "Write the procedures' full names there."
            )
        rows = file.layout.rows(file.path, table, _at_rate(file, edges, fps))
        rows = _named(file, sorted(rows, key=lambda row: row.start_s), protocol)
        left_out = _not_told_apart(rows, protocol)
        kept = [row for row in rows if row.name not in left_out]
        stretches[procedure] = _stretches(file.path, kept, protocol)
        if fps is None:
            _refuse_small_part(file, table, edges, procedure)
        for name in left_out:
            unsure.setdefault(name, []).append(procedure)
    for name, procedures in unsure.items():
        log.warning(
            "'%s' can be %s, and the phases of %s don't tell which, so it gives no frames. Mark "
            "these on the timeline, or add '%s' to the phases in study.toml.",
            name,
            " or ".join(_rules(protocol)[plain_name(name)]),
            procedures[0] if len(procedures) == 1 else f"{len(procedures)} procedures",
            name,
        )
    return stretches


def read_phases_as_named(
    path: Path, procedures: Sequence[str], fps: float | None
) -> dict[str, list[Stretch]]:
    """Read phases with no protocol and no video. Every name is a phase, and frames are at `fps`."""
    read, folder = cache(PhaseFile), files_in(path) if path.is_dir() else None
    stretches = {}
    for procedure in procedures:
        file = read(path) if folder is None else file_of(procedure, path, folder, read)
        if fps is None and file.layout is not TIMED:
            remedy = Remedy("Give its frames a second", argument="fps")
            raise InputError(f"{file.path} counts frames, and the tracks have only times.", remedy)
        is_its_own = len(procedures) == 1 or bool(folder and is_named_after(file.path, procedure))
        edges_s = np.arange(0, LONGEST_S, 1 / fps) if fps else np.array([0.0, LONGEST_S])
        rows = file.layout.rows(file.path, rows_of(procedure, file, is_its_own), edges_s)
        rows = sorted(rows, key=lambda row: row.start_s)
        _refuse_overlaps(file.path, rows)
        names = {plain_name(row.name): row.name for row in reversed(rows)}
        stretches[procedure] = [
            Stretch(names[plain_name(r.name)], r.start_s, r.end_s) for r in rows
        ]
    return stretches


def as_phase_table(stretches: Mapping[str, Sequence[Stretch]]) -> str:
    """CSV that `read_phases` gives these very stretches from."""
    rows = [
        (procedure, stretch.phase, f"{stretch.start_s:.6f}", f"{stretch.end_s:.6f}")
        for procedure, own in stretches.items()
        for stretch in own
    ]
    return as_csv(pd.DataFrame(rows, columns=["procedure", "phase", "start", "end"]))


def _at_rate(file: PhaseFile, edges_s: Edges, fps: float | None) -> Edges:
    """The edges of the frames that the file counts."""
    if fps is not None and file.layout is TIMED:
        raise InputError(f"{file.path} gives times, which need no frame rate. Leave the rate out.")
    if fps is None or math.isclose(fps, _own_fps(edges_s), abs_tol=0.005):
        return edges_s
    return np.append(np.arange(math.ceil(edges_s[-1] * fps)) / fps, edges_s[-1])


def _own_fps(edges_s: Edges) -> float:
    return (len(edges_s) - 1) / float(edges_s[-1])


def _refuse_small_part(file: PhaseFile, table: pd.DataFrame, edges_s: Edges, name: str) -> None:
    if (end := file.layout.falls_short(file.path, table, edges_s)) is not None:
        raise InputError(
            f"{file.path} covers only {end} of {len(edges_s) - 1} frames of '{name}'. It may count "
            f"frames that were taken at a lower rate ({end / edges_s[-1]:.3g} a second would reach "
            f"the end), or stop early and count the video's own {_own_fps(edges_s):.5g} a second.",
            Remedy("Give its frames a second", argument="phase_fps"),
        )


def _named(file: PhaseFile, rows: list[Row], protocol: Protocol) -> list[Row]:
    """The rows with names in place of numbers, in a file that has a row for each frame."""
    numbered, own = protocol.phase_names.numbered, _rules(protocol)
    numbers = [row for row in rows if row.name.isdecimal() and plain_name(row.name) not in own]
    if not numbers or file.layout not in (PER_FRAME, CATARACTS):
        return rows
    if file.layout is PER_FRAME and (len(numbered), *numbered[1:2]) == _STEPS_OF_CATARACTS:
        raise InputError(
            f"{file.path} numbers its phases, and `numbered` in study.toml still lists the steps "
            "of CATARACTS. List there what this file's numbers mean, from 0. If they are "
            "CATARACTS' steps, head the column 'Steps'."
        )
    names = {row.name: numbered[int(row.name)] for row in numbers if int(row.name) < len(numbered)}
    return [replace(row, name=names.get(row.name, row.name)) for row in rows]


def _not_told_apart(rows: list[Row], protocol: Protocol) -> set[str]:
    """The names of several phases that the order of the rows does not settle.

    A single `Incision` can be either cut, or both.
    """
    rules, counts = _rules(protocol), Counter(plain_name(row.name) for row in rows)
    return {
        row.name
        for row in rows
        if counts[name := plain_name(row.name)] < len(set(rules.get(name, ())))
    }


def _stretches(path: Path, rows: list[Row], protocol: Protocol) -> list[Stretch]:
    rules = _rules(protocol)
    occurrences: Counter[str] = Counter()
    kept = []
    for row in rows:
        name = row.name
        if (phases := rules.get(plain_name(name))) is None:
            raise InputError(
                f"{path}, row {row.number}: study.toml has no phase '{name}'. Add it there, or "
                f"map it under [phase_names]. The phases are: {', '.join(protocol.phases)}."
            )
        if phases:
            phase = phases[min(occurrences[name := plain_name(name)], len(phases) - 1)]
            occurrences[name] += 1
            kept.append((row, _own_phase(phase, protocol, f"{path}, row {row.number}")))
    _refuse_overlaps(path, [row for row, _ in kept])
    return [Stretch(phase, row.start_s, row.end_s) for row, phase in kept]


def _refuse_overlaps(path: Path, rows: Sequence[Row]) -> None:
    for earlier, later in pairwise(rows):
        if later.start_s < earlier.end_s:
            raise InputError(
                f"{path}, row {later.number}: it starts before row {earlier.number} ends. "
                "Phases may not overlap, so change one of the times."
            )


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
