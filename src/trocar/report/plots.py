"""The look that all plots share, and the pieces that several of them use."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trocar.report.blocks import Plot, data_uri

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#566573"
"""Two of Okabe and Ito's colours, which colour-blind people tell apart, and a neutral one."""

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "figure.constrained_layout.wspace": 0.06,
    "font.size": 9.5,
    "grid.color": "#e3e9ee",
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser draws the text, so it can be in any script.
    "svg.hashsalt": "trocar",  # The same figures give the same file.
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
}


def plot(*panels: Callable[[Axes], None], meaning: str, height_in: float = 3) -> Plot:
    """Let each function draw one panel of a row."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((9.5, height_in), layout="constrained")
        for draw, axes in zip(
            panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True
        ):
            draw(axes)
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return Plot(data_uri(buffer.getvalue(), "image/svg+xml"), meaning)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows 0, 1, 2 and so on, from the top down."""
    axes.set_yticks(range(len(names)), [shorten(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def shorten(name: str, most: int = 36) -> str:
    name = "".join(filter(str.isprintable, name))  # SVG is XML, which bars control characters.
    return name if len(name) <= most else f"{name[: most - 1]}…"


def bars(axes: Axes, names: Sequence[str], counts: Sequence[int], title: str) -> None:
    """A bar for each name, with its count at its end."""
    drawn = axes.barh(range(len(names)), counts, color=BLUE)
    axes.bar_label(drawn, [f"{count:,}" for count in counts], padding=3)
    name_rows(axes, names)
    axes.set(title=title, xticks=[])
    axes.margins(x=0.12)
    axes.spines["bottom"].set_visible(False)


def whole_ticks() -> MaxNLocator:
    return MaxNLocator(nbins="auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
