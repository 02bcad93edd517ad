"""Printing agreement: as JSON, or as a table with a column for each level of measurement."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from trocar.cli.output import print_table

if TYPE_CHECKING:
    from trocar.crowd.ratings import RatingAgreement
    from trocar.workflows.tables import TableAgreement

TITLES = {
    "percent_agreement": "Percent agreement",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "accuracy": "Accuracy of the mode",
}
ICC_TITLES = {
    "icc1": "ICC(1,1) own raters",
    "icc2": "ICC(2,1) agreement",
    "icc3": "ICC(3,1) consistency",
    "icc1k": "ICC(1,k) own raters",
    "icc2k": "ICC(2,k) agreement",
    "icc3k": "ICC(3,k) consistency",
}
_INTERVAL = "95% interval"

Row = dict[str, object]
"""A figure's cells, by their columns' headings."""


def agreement_json(
    result: "TableAgreement | Mapping[str, TableAgreement]", seed: int
) -> dict[str, Any]:
    if isinstance(result, Mapping):
        return {value: agreement_json(part, seed) for value, part in result.items()}
    document = asdict(result.figures)
    if result.level:
        document |= {"level": result.level, "alpha_by_level": result.alphas}
        document |= _ratings_json(result.ratings)
    if draws := result.bootstrap:
        intervals = {figure: draws.interval(figure) for figure in TITLES}
        document["intervals"] = {"resampled": draws.resampled, "seed": seed, **intervals}
    if result.subsamples:
        document["subsamples"] = [
            {"n": n, "resampled": draws.resampled, "seed": seed}
            | {
                name: {"mean": draws.mean(name), "deviation": draws.deviation(name)}
                for name in TITLES
            }
            for n, draws in result.subsamples.items()
        ]
    return document


def print_agreement(
    result: "TableAgreement | Mapping[str, TableAgreement]", by: str | None
) -> None:
    if not isinstance(result, Mapping):
        return _print_labels(result) if result.level else _print_pairs(asdict(result.figures))
    for place, (value, part) in enumerate(result.items()):
        typer.echo(f"\n{by} {value}" if place else f"{by} {value}")
        print_agreement(part, None)
    return None


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}")


def _ratings_json(ratings: "RatingAgreement | None") -> dict[str, Any]:
    if ratings is None:
        return dict.fromkeys(
            ["weighted_kappa", "icc", "icc_intervals", "raters_per_item", "raters_needed"]
        )
    return {
        "weighted_kappa": ratings.weighted_kappa,
        "icc": {form: icc and icc.value for form, icc in ratings.icc.items()},
        "icc_intervals": {
            form: None if icc is None or icc.low is None else [icc.low, icc.high]
            for form, icc in ratings.icc.items()
        },
        "raters_per_item": ratings.raters_per_item,
        "raters_needed": ratings.raters_needed,
    }


def _print_pairs(figures: Mapping[str, Any]) -> None:
    typer.echo(
        "{comparisons:,} comparisons, {items:,} items, {workers:,} workers".format(**figures)
    )
    print_table(["", "pairs"], [["Split-half reliability", figures["split_half"]]])
    print_notes(figures["notes"])


def _print_labels(result: "TableAgreement") -> None:
    figures = asdict(result.figures)
    typer.echo("{labels:,} labels, {items:,} items, {workers:,} workers".format(**figures))
    rows = {title: _label_row(result, name, figures[name]) for name, title in TITLES.items()}
    if result.ratings:
        rows |= _rating_rows(result.ratings)
    used = dict.fromkeys(heading for row in rows.values() for heading in row)
    levels = [level for level in ("nominal", "ordinal", "interval") if level in used]
    headings = list(dict.fromkeys([*levels, *used]))
    print_table(
        ["", *headings],
        ([title, *(row.get(heading, "") for heading in headings)] for title, row in rows.items()),
    )
    if result.ratings and (needed := result.ratings.raters_needed):
        typer.echo(f"Raters needed for a mean rating with a reliability of 0.8: {needed}")
    drawn = {f"Subsamples draw {draws.resampled}." for draws in result.subsamples.values()}
    print_notes([*figures["notes"], *drawn])


def _label_row(result: "TableAgreement", name: str, value: float | None) -> Row:
    resampled: dict[str, str | None] = {}
    if draws := result.bootstrap:
        resampled[_INTERVAL] = _pair("to", *draws.interval(name) or ())
    for n, draws in result.subsamples.items():
        resampled[f"n = {n}"] = _pair("±", draws.mean(name), draws.deviation(name))
    if name != "krippendorff_alpha":
        return {"nominal": value, **resampled}
    if len(result.alphas) > 1:
        resampled = {heading: cell and f"{cell} (nominal)" for heading, cell in resampled.items()}
    return {**{str(level): alpha for level, alpha in result.alphas.items()}, **resampled}


def _rating_rows(ratings: "RatingAgreement") -> dict[str, Row]:
    rows: dict[str, Row] = {"Weighted kappa": {"ordinal": ratings.weighted_kappa}}
    for form, title in ICC_TITLES.items():
        icc = ratings.icc[form]
        rows[title] = {
            "interval": icc and icc.value,
            _INTERVAL: icc and _pair("to", icc.low, icc.high),
        }
    return rows


def _pair(between: str, first: float | None = None, second: float | None = None) -> str | None:
    return None if first is None or second is None else f"{first:.3f} {between} {second:.3f}"
