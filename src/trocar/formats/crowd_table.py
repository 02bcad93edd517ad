"""What tables of labels, clicks and pairs share: their headings, and checks on their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from trocar.errors import InputError, Remedy
from trocar.formats.cells import BARE_NA
from trocar.formats.missing import find_missing
from trocar.formats.repeats import find_divider
from trocar.formats.spellings import id_key, unify_ids
from trocar.formats.table import (
    PROCEDURE_HEADINGS,
    Columns,
    MissingColumnError,
    Source,
    blank,
    find_columns,
    name_of,
    pick_columns,
    read_whole_table,
    require_filled,
    with_endings,
)

RATING_HEADINGS = ("rating", "score")
HEADINGS = {
    "item": ("item", "item_id", "task", "task_id", "image", "frame", "HITId"),
    "worker": with_endings(
        "worker", "annotator", "rater", "performer", "judge", "coder", "observer"
    ),
    "label": ("label", "answer", "category", "Answer.*", *RATING_HEADINGS, "winner"),
    "keypoint": ("keypoint", "landmark"),
    "x": ("x", "x_px"),
    "y": ("y", "y_px"),
    "left": ("left", "left_item"),
    "right": ("right", "right_item"),
}
_USUAL = HEADINGS | {
    "item": (
        *HEADINGS["item"],
        *with_endings("image", "frame", "clip", "file", "subject", "target"),
        *reversed(PROCEDURE_HEADINGS),
    )
}
"""The headings to try. There are more than an import takes, since anything can be rated."""


@dataclass(frozen=True)
class Reading:
    """What a user has said about a table. `columns` has the headings chosen for HEADINGS."""

    columns: Mapping[str, str] = field(default_factory=dict)
    keep_rejected: bool = False
    by: str | None = None
    raters: Sequence[str] = ()
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.columns, Mapping):
            raise InputError("Give the columns as a mapping, such as {'item': 'picture'}.")
        if unknown := set(self.columns) - set(HEADINGS):
            names = ", ".join(HEADINGS)
            raise InputError(f"There is no column '{min(unknown)}' to name. Use {names}.")

    def headings(self, *names: str) -> Columns:
        """Where to look for each column: under its chosen heading if it has one, else the usual."""
        chosen = {**self.columns, **({"by": self.by} if self.by else {})}
        return {name: (chosen[name],) if name in chosen else _USUAL[name] for name in names}

    def reference_headings(self, *names: str) -> Columns:
        """References may use the usual headings, or those chosen for the workers' table."""
        return {name: (*first, *_USUAL[name]) for name, first in self.headings(*names).items()}

    @property
    def groups(self) -> list[str]:
        """Our name for the column that the table is divided by, if there is one."""
        return ["by"] if self.by else []


@dataclass(frozen=True)
class CrowdTable:
    """Every column of a table under its own heading, and how the user wants it read."""

    cells: pd.DataFrame
    source: Source
    reading: Reading

    @classmethod
    def read(cls, source: Source, reading: Reading) -> Self:
        cells = read_whole_table(source, lambda row: _header_score(row, reading))
        if isinstance(source, Path):
            if cells.attrs.get(BARE_NA) and "NA" not in reading.not_missing:
                reading = replace(reading, missing=(*reading.missing, "NA"))
            for at in range(cells.shape[1]):
                cells.isetitem(at, cells.iloc[:, at].str.normalize("NFC").array)
        else:
            cells = _with_index_as_column(cells, reading)
        for heading in (reading.columns.get("item"), reading.by):
            cells = _with_joined(cells, heading or "")
        return cls(cells, source, reading)

    def heading(self, name: str) -> str | None:
        """The table's own heading for one of our columns."""
        places = find_columns(list(self.cells.columns), self.reading.headings(name)).get(name)
        return str(self.cells.columns[places[0]]) if places else None

    def has(self, *names: str) -> bool:
        return all(self.heading(name) is not None for name in names)

    def pick(self, required: Columns, optional: Columns | None = None) -> pd.DataFrame:
        try:
            return pick_columns(self.cells, required, optional or {}, self.source)
        except MissingColumnError as error:
            wrong_by = "by" in required and not self.has("by")
            remedy = None if wrong_by else Remedy("Or name its own headings", argument="columns")
            raise InputError(str(error), remedy) from None

    def require_filled(self, columns: pd.DataFrame) -> None:
        called = {"by": f"'{self.reading.by}'", "left": "left item", "right": "right item"}
        columns = columns.rename(columns=called)
        require_filled(columns, columns.columns, self.source)

    def missing_in(self, column: "pd.Series[Any]") -> "pd.Series[bool]":
        return find_missing(column, self.reading.missing, self.reading.not_missing, self.source)

    def read_work(self, about: list[str], answer: list[str]) -> tuple[pd.DataFrame, list[str]]:
        """The rows that were not rejected: what each is `about`, its worker, and the `answer`."""
        about = [*self.reading.groups, *about]
        key = [*about, "worker"]
        table = self.pick(self.reading.headings(*key, *answer), {"status": ("AssignmentStatus",)})
        rest = self.cells.drop(columns=[self.heading(name) for name in (*key, *answer)])
        notes = []
        if "status" in table and not self.reading.keep_rejected:
            rejected = table["status"].astype(str).str.casefold() == "rejected"
            if rejected.all():
                raise InputError(
                    f"{name_of(self.source)} has only rejected assignments.",
                    Remedy("Count them", argument="keep_rejected", value=True),
                )
            if rejected.any():
                notes.append(f"Rows of rejected assignments left out: {rejected.sum()}.")
            table, rest = table[~rejected], rest[~rejected]
        self.require_filled(table[[name for name in key if name != "keypoint"]])
        table, joined = unify_ids(table, key, self.source)
        self.refuse_divided(find_divider(table[about], table[key], table[answer], rest))
        return table[[*key, *answer]], notes + joined

    def refuse_divided(self, divider: "pd.Series[Any] | None") -> None:
        """Refuse the table if it has a column that tells apart rows which would count as one."""
        if divider is None:
            return
        values = [f"'{value}'" for value in divider.unique()[:4]]
        listed = ", ".join(values[:3]) + (" and more" if values[3:] else "")
        other = "If it means nothing, delete it"
        if item := self.heading("item"):
            joined = f"{divider.name}+{item}"
            other = f"If it is part of the item's name, the item's column is '{joined}'. {other}"
        by = "+".join(filter(None, [self.reading.by, str(divider.name)]))
        raise InputError(
            f"{name_of(self.source)} has rows about one item that the column '{divider.name}' "
            f"tells apart ({listed}).",
            Remedy("Take each value by itself", argument="by", value=by, otherwise=Remedy(other)),
        )

    def procedures_of(self, given: pd.DataFrame) -> "pd.Series[str] | None":
        """The procedure of each item among the `given` rows, if a column says so."""
        rest = self.cells.drop(columns=self.heading("item") or [])
        if not (places := find_columns(list(rest.columns), {"": PROCEDURE_HEADINGS})):
            return None
        names = rest.iloc[:, places[""][0]].loc[given.index]
        named = ~blank(names).to_numpy()
        return names[named].map(id_key).groupby(given["item"].to_numpy()[named]).first()

    def read_references(self, columns: Columns, given: pd.DataFrame) -> pd.DataFrame:
        """A table of references, which needs the column `by` if an item is in several groups."""
        by = self.reading.headings(*self.reading.groups)
        if by and given.groupby("item", observed=True)["by"].nunique().max() > 1:
            return self.pick({**by, **columns})
        return self.pick(columns, by)


def require_unique(table: pd.DataFrame, key: list[str], source: Source) -> None:
    if (again := table.duplicated(["by", *key] if "by" in table else key)).any():
        what = " ".join(f"{name} '{table[name][again].iloc[0]}'" for name in key)
        raise InputError(
            f"{name_of(source)}, row {again.idxmax()}: {what} already has another reference. "
            "Keep one."
        )


def _header_score(row: Sequence[str], reading: Reading) -> tuple[int, ...]:
    """Rank a row as the header: by the usual headings in it, and then by its width."""
    found = find_columns(row, reading.reference_headings(*HEADINGS))
    answered = "label" in found or found.keys() >= {"x", "y"}
    width = sum(bool(cell.strip()) for cell in row[1:])
    return (
        "worker" in found and answered,
        len(find_columns(row, {rater: (rater,) for rater in reading.raters})),
        bool(find_columns(row, {"item": HEADINGS["item"]})) and width > 0,
        width,
    )


def _with_index_as_column(cells: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A DataFrame may have its items in its index. Afterwards the index tells its rows apart."""
    if any(cells.index.names):
        return cells.reset_index(drop=any(name in cells for name in cells.index.names))
    has_items = find_columns(list(cells.columns), reading.headings("item"))
    if not has_items and pd.api.types.is_string_dtype(cells.index):
        return cells.rename_axis("item").reset_index()
    return cells if cells.index.is_unique else cells.reset_index(drop=True)


def _with_joined(cells: pd.DataFrame, heading: str) -> pd.DataFrame:
    """The heading `video+frame` stands for those two columns as one, with cells like `v1/40`."""
    parts = heading.split("+")
    found = find_columns(list(cells.columns), {part: (part,) for part in parts if part})
    if len(found) < max(len(parts), 2) or heading in cells:
        return cells
    first, *others = (cells.iloc[:, found[part][0]].astype(str) for part in parts)
    joined = first.str.cat(pd.concat(others, axis=1), sep="/")
    return cells.drop(columns=[first.name, *(other.name for other in others)]).assign(
        **{heading: joined.to_numpy()}
    )
