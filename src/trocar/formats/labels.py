"""Reading a table of labels or ratings, with a row for each label or a column for each rater."""

import numpy as np
import pandas as pd

from trocar.errors import InputError, Remedy
from trocar.formats import wide_table
from trocar.formats.crowd_table import CrowdTable, require_unique
from trocar.formats.missing import missing_notes
from trocar.formats.repeats import find_divider
from trocar.formats.spellings import id_key, label_key, spelt_as, unify, unify_ids
from trocar.formats.table import name_of, require_filled

_TRUTH_HEADINGS = ("truth", "true_label", "reference", "gold")


def is_wide(table: CrowdTable) -> bool:
    """Whether the table can only be one with a column for each rater."""
    if table.reading.raters:
        return True
    if table.has("worker") or table.reading.columns.keys() - {"item"} or table.cells.empty:
        return False
    return wide_table.names_raters(list(table.cells.columns)) or not table.has("label")


def read_labels(table: CrowdTable) -> tuple[pd.DataFrame, list[str]]:
    """A table of item, worker and label, and notes on what was left out or joined."""
    given, notes = _read_wide(table) if is_wide(table) else table.read_work(["item"], ["label"])
    missing = table.missing_in(given["label"])
    if missing.all():
        raise InputError(f"{name_of(table.source)} has no labels: every one is empty or missing.")
    notes += missing_notes(given["label"][missing])
    labels, joined = unify(given["label"][~missing], label_key, "label")
    return given[~missing].assign(label=labels.array), notes + joined


def read_references(truth: CrowdTable, given: pd.DataFrame) -> pd.DataFrame:
    """A table of item and true label, in the spellings of the workers' table."""
    columns = truth.reading.reference_headings("item", "label")
    headings = {**columns, "label": (*_TRUTH_HEADINGS, *columns["label"])}
    table = truth.read_references(headings, given)
    table = table[~truth.missing_in(table["label"])]
    require_filled(table, ["item"], truth.source)
    for name in list(table.columns):
        key = label_key if name == "label" else id_key
        table = table.assign(**{name: spelt_as(table[name], given[name].unique(), key)})
    table = table.drop_duplicates()
    require_unique(table, ["item"], truth.source)
    return table


def _read_wide(table: CrowdTable) -> tuple[pd.DataFrame, list[str]]:
    about, rest = _split_off_items(table)
    table.require_filled(about)
    about, notes = unify_ids(about, list(about.columns), table.source)
    wide_table.check_shape(rest, about["item"], table.source)
    raters = _raters(table, about, rest)
    ratings, rest = rest[raters], rest.drop(columns=raters)
    table.refuse_divided(find_divider(about, about, ratings, rest))
    _require_one_row_each(table, about, ratings)

    given = about.iloc[np.arange(len(about)).repeat(len(raters))].assign(
        worker=np.tile(raters, len(about)), label=ratings.to_numpy().ravel()
    )
    notes.insert(0, f"Read with a column for each rater: {_listed(raters)}.")
    if passed := [heading for heading in rest.columns if heading]:
        notes.insert(1, f"Columns passed over: {_listed(passed)}.")
    return given, notes


def _split_off_items(table: CrowdTable) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns that say what each row is about, and the others. Unnamed items are numbered."""
    names = [*table.reading.groups]
    if table.has("item") or "item" in table.reading.columns:
        names.append("item")
    about = table.pick(table.reading.headings(*names))
    rest = table.cells.drop(columns=[table.heading(name) for name in names])
    if "item" in about:
        return about, rest
    if rest.columns.empty:
        raise _neither_shape(table)
    if rest.columns[0] not in table.reading.raters and wide_table.first_names_items(rest):
        return about.assign(item=rest.iloc[:, 0]), rest.iloc[:, 1:]
    if isinstance(table.source, pd.DataFrame):
        return about.assign(item=rest.index), rest
    if wide_table.lacks_header(rest):
        raise InputError(f"{table.source} has no header. Add a first row, with the raters' names.")
    return about.assign(item=range(1, len(rest) + 1)), rest


def _raters(table: CrowdTable, about: pd.DataFrame, rest: pd.DataFrame) -> list[str]:
    if chosen := list(dict.fromkeys(table.reading.raters)):
        by_key = {id_key(heading): str(heading) for heading in rest.columns}
        if absent := [rater for rater in chosen if id_key(rater) not in by_key]:
            raise InputError(
                f"{name_of(table.source)} has no column for the rater '{absent[0]}'. "
                f"Its other columns are: {_listed(list(rest.columns))}."
            )
        return [by_key[id_key(rater)] for rater in chosen]
    if raters := wide_table.find_raters(rest, about["item"], table.source):
        return raters
    raise _neither_shape(table)


def _require_one_row_each(table: CrowdTable, about: pd.DataFrame, ratings: pd.DataFrame) -> None:
    if not (again := about.duplicated()).any():
        return
    if not (table.reading.raters or wide_table.names_raters(list(ratings.columns))):
        raise _neither_shape(table)
    raise InputError(
        f"{name_of(table.source)}, row {again.idxmax()}: an earlier row is also about "
        f"'{about['item'][again].iloc[0]}'. With a column for each rater, an item has one row.",
        Remedy("Delete one, or name the column that has the items", argument="columns"),
    )


def _neither_shape(table: CrowdTable) -> InputError:
    return InputError(
        f"{name_of(table.source)} has no column 'worker' or 'label'. It needs a header row with "
        "item, worker and label, or else one row for each item and a column for each rater.",
        Remedy(
            "Name its own headings",
            argument="columns",
            otherwise=Remedy("Or name each rater's column", argument="raters"),
        ),
    )


def _listed(headings: list[str], most: int = 12) -> str:
    more = f" and {len(headings) - most} more" if len(headings) > most else ""
    return ", ".join(headings[:most]) + more
