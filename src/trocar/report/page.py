"""Writing a report: one HTML file that needs no other, with its tables as CSV beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from trocar import __version__
from trocar.formats.output_listing import Entry, digest_of, tables_of_page
from trocar.formats.outputs import Output
from trocar.formats.table import write_table
from trocar.report.blocks import Section, data_uri

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("trocar.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["kind"] = lambda block: type(block).__name__.lower()


@dataclass(frozen=True)
class Page:
    """A section with no blocks is left out."""

    title: str
    subtitle: str
    notice: str
    sections: Sequence[Section]


def write_page(
    output: Output | Path, page: Page, tables: Mapping[str, pd.DataFrame | None]
) -> Path:
    """Write the page, and each table as `STEM-NAME.csv` or, beside an `index.html`, `NAME.csv`.

    The page's links hold the CSV files themselves, so they still work when it is sent on alone.
    A table that is None is left out. A bare path is one that Trocar chose, and not the user.
    """
    output = output if isinstance(output, Output) else Output(output)
    prefix = "" if output.path.stem == "index" else f"{output.path.stem}-"
    with output.replacing(_as_the_page_says) as draft:
        downloads = {}
        for name, table in tables.items():
            if table is not None:
                write_table(file := draft.with_name(f"{prefix}{name}.csv"), table)
                downloads[name] = file.name, data_uri(file.read_bytes(), "text/csv")
        draft.write_bytes(as_html(page, downloads))
    return output.path


def as_html(page: Page, downloads: Mapping[str, tuple[str, str]]) -> bytes:
    """`downloads` has the file name and the address of each table, by its name."""
    template = TEMPLATES.get_template("page.html")
    html = template.render(page=page, version=__version__, downloads=downloads)
    return html.encode(errors="replace")


def check_page(output: Output) -> None:
    """Refuse now, before any long work, if the page may not be written."""
    output.check(_as_the_page_says)


def _as_the_page_says(path: Path) -> Entry:
    """Read from a report which files belong to it, in case its folder has no record of them."""
    if (tables := tables_of_page(path)) is None:
        return Entry()
    digests = tables | {path.name: digest_of(path)}
    return Entry(files={name: [digest] for name, digest in digests.items()})
