"""Scoring captions that are in files or in memory."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from trocar.dataset import procedure_key
from trocar.formats.outputs import Output
from trocar.formats.sentences import read_sentences
from trocar.formats.table import PROCEDURE_HEADINGS, marks_missing, read_table, write_table
from trocar.scoring import Difference, Scores, score_systems

File = str | PathLike[str]
Sentences = File | Mapping[Any, str | Sequence[str]]


@dataclass(frozen=True, slots=True)
class CaptionScores:
    """The candidates' scores and, if there is another system, its scores and the paired test."""

    scores: Scores
    other: Scores | None
    differences: dict[str, Difference]
    _inputs: tuple[Path, ...] = field(default=(), repr=False)

    def summary(self) -> dict[str, Any]:
        if self.other is None:
            return self.scores.summary()
        tests = {key: asdict(difference) for key, difference in self.differences.items()}
        return {**self.scores.summary(), "against": self.other.values, "differences": tests}

    def write_items(self, path: File) -> None:
        """Write CSV with a row of scores for each item, to any file but those that were scored."""
        rows = [{"item": item, **values} for item, values in self.scores.per_item.items()]
        with Output(Path(path), named=True, inputs=self._inputs).replacing() as draft:
            write_table(draft, pd.DataFrame(rows))


def score_captions(
    references: Sentences,
    candidates: Sentences,
    metrics: Iterable[str] | None = None,
    *,
    against: Sentences | None = None,
    groups: File | Mapping[Any, object] | None = None,
    tokenized: bool = False,
    subset: bool = False,
    seed: int = 0,
) -> CaptionScores:
    """Score candidates against references, as `trocar.scoring.score` does.

    Sentences are mappings by id, or JSON files. `against` holds a second system's candidates, for
    the paired test. `groups` is a mapping by id, or a table of `item` and `procedure`.
    """
    systems = {"candidates": candidates, "other": against}
    found = score_systems(
        _read(references),
        {name: _read(system) for name, system in systems.items() if system is not None},
        metrics,
        tokenized=tokenized,
        subset=subset,
        seed=seed,
        groups=_read_groups(Path(groups)) if isinstance(groups, str | PathLike) else groups,
    )
    scores, other = found["candidates"], found.get("other")
    given = (references, candidates, against, groups)
    inputs = tuple(Path(file).resolve() for file in given if isinstance(file, str | PathLike))
    return CaptionScores(scores, other, scores.against(other) if other else {}, inputs)


def _read(sentences: Sentences) -> Mapping[Any, str | Sequence[str]]:
    return sentences if isinstance(sentences, Mapping) else read_sentences(Path(sentences))


def _read_groups(path: Path) -> dict[str, str]:
    columns = {"item": ["item", "id", "image_id"], "group": [*PROCEDURE_HEADINGS, "group"]}
    table = read_table(path, columns)
    table = table[~marks_missing(table["group"])]
    return dict(zip(table["item"], map(procedure_key, table["group"]), strict=True))
