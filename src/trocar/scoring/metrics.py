"""The metrics by name: the keys of each one's scores, its settings, and how it is started."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version

from trocar.errors import InputError
from trocar.scoring import spice
from trocar.scoring.bleu import bleu
from trocar.scoring.cider import cider_d
from trocar.scoring.meteor import open_meteor
from trocar.scoring.rouge import rouge_l
from trocar.scoring.statistics import Measure


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    keys: tuple[str, ...]
    open: Callable[[], AbstractContextManager[Measure]]
    settings: Callable[[], str]
    english_only: bool = False


METRICS = (
    Metric(
        "bleu",
        ("bleu_1", "bleu_2", "bleu_3", "bleu_4"),
        lambda: nullcontext(bleu),
        lambda: "closest-length",
    ),
    Metric("rouge", ("rouge_l",), lambda: nullcontext(rouge_l), lambda: "beta=1.2"),
    Metric("cider", ("cider_d",), lambda: nullcontext(cider_d), lambda: "sigma=6,idf=references"),
    Metric("meteor", ("meteor",), open_meteor, lambda: "1.5,en,norm", english_only=True),
    Metric(
        "spice",
        ("spice",),
        lambda: nullcontext(spice.Spice()),
        lambda: f"parser={spice.MODEL}-{version(spice.MODEL)},not-stanford",
        english_only=True,
    ),
)


def metrics_named(names: str | Iterable[str]) -> list[Metric]:
    """Look up metrics from a list of names, or from one string with commas between them.

    The key of a score, such as `bleu_4`, also names its metric.
    """
    names = names.split(",") if isinstance(names, str) else names
    wanted = {name.strip().lower().replace("-", "_") for name in names} - {""}
    unknown = wanted.difference(*((metric.name, *metric.keys) for metric in METRICS))
    if unknown or not wanted:
        cause = f"There is no metric '{min(unknown)}'" if unknown else "No metric is named"
        raise InputError(f"{cause}. Choose from {', '.join(metric.name for metric in METRICS)}.")
    return [metric for metric in METRICS if wanted & {metric.name, *metric.keys}]
