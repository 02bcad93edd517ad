"""A table's labels as ratings: their level of measurement, and the number that each stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Self, get_args

import pandas as pd

from trocar.arguments import check_choice
from trocar.errors import InputError, Remedy
from trocar.formats.spellings import label_key
from trocar.formats.table import Source, name_of, numbers

Level = Literal["nominal", "ordinal", "interval"]
LEVELS: tuple[Level, ...] = get_args(Level)


@dataclass(frozen=True)
class Scale:
    """What a user has said of the labels: their `level`, and their `order`, lowest first."""

    level: Level | None
    order: Sequence[str]

    @classmethod
    def of(cls, level: Level | None, order: str | Sequence[object]) -> Self:
        """An order may be one string, with commas. It implies the ordinal level."""
        check_choice("level", level or "nominal", LEVELS)
        listed = order.split(",") if isinstance(order, str) else order
        steps = [str(step).strip() for step in listed]
        if not steps:
            return cls(level, ())
        if level == "nominal":
            raise InputError("Nominal labels have no order. Give an order or that level, not both.")
        if not all(steps) or len(set(map(label_key, steps))) < max(len(steps), 2):
            raise InputError(
                f"'{','.join(steps)}' is no order. It needs two or more steps, each named once, "
                "with commas between them."
            )
        return cls(level or "ordinal", steps)

    @property
    def values(self) -> dict[Decimal | str, float]:
        """What each step counts as, by its `label_key`: itself if all are numbers, else 1, 2, 3."""
        keys = [label_key(step) for step in self.order]
        if all(isinstance(key, Decimal) for key in keys):
            return {key: float(key) for key in keys}
        return {key: place for place, key in enumerate(keys, start=1)}

    @property
    def limits(self) -> tuple[float, float] | None:
        return (min(self.values.values()), max(self.values.values())) if self.order else None

    @property
    def notes(self) -> list[str]:
        if all(isinstance(key, Decimal) for key in self.values):
            return []
        steps = ", ".join(f"{step} = {place}" for place, step in enumerate(self.order, start=1))
        return [f"The steps count as: {steps}."]

    def rate(self, given: pd.DataFrame, source: Source) -> pd.DataFrame:
        """The table, with a number for each label."""
        labels = given["label"]
        distinct = labels.drop_duplicates()
        rated = self._by_order(distinct, source) if self.order else _as_numbers(distinct, source)
        return given.assign(
            label=labels.map(dict(zip(distinct, rated, strict=True))).to_numpy(float)
        )

    def _by_order(self, labels: "pd.Series[Any]", source: Source) -> list[float]:
        values = self.values
        for row, label in labels.items():
            if label_key(label) not in values:
                raise InputError(
                    f"{name_of(source)}, row {row}: '{label}' is not on the scale, whose steps "
                    f"are: {', '.join(self.order)}. Correct it, or add it to them.",
                    _leave_out(label),
                )
        return [values[label_key(label)] for label in labels]


def numbers_among(labels: "pd.Series[Any]") -> tuple[set[Decimal], set[str]]:
    """The distinct labels that are numbers, and those that are words."""
    keys = set(map(label_key, labels.unique()))
    return {k for k in keys if isinstance(k, Decimal)}, {k for k in keys if isinstance(k, str)}


def _as_numbers(labels: "pd.Series[Any]", source: Source) -> list[float]:
    words = [(row, label) for row, label in labels.items() if isinstance(label_key(label), str)]
    if len(words) * 2 >= len(labels):
        listed = ", ".join(sorted(map(str, labels))[:8]) + (" and more" if len(labels) > 8 else "")
        raise InputError(
            f"{name_of(source)} has labels that are words ({listed}), so their order is not known.",
            Remedy(
                "Give every step of the scale, used or not, from lowest to highest",
                argument="order",
                value="LOWEST,...,HIGHEST",
            ),
        )
    if words:
        row, label = words[0]
        raise InputError(
            f"{name_of(source)}, row {row}: the rating '{label}' is not a number. Correct it.",
            _leave_out(label),
        )
    text = labels.astype(str).str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    return numbers(text, source).tolist()


def _leave_out(label: object) -> Remedy:
    return Remedy("Or leave it out", argument="missing", value=str(label))
