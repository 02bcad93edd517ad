"""From text to scores: match the ids, tokenise, and run each metric."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from trocar import __version__
from trocar.errors import InputError, TrocarError
from trocar.scoring.items import Candidates, References, by_text_id, match_ids, only_text, texts
from trocar.scoring.metrics import METRICS, Metric, metrics_named
from trocar.scoring.resampling import RESAMPLES, Resampler
from trocar.scoring.scores import Scores
from trocar.scoring.scripts import is_mostly_latin, space_characters
from trocar.scoring.statistics import Statistics, Words
from trocar.scoring.tokenizer import tokenize


def score(
    references: References,
    candidates: Candidates,
    metrics: Iterable[str] | None = None,
    *,
    tokenized: bool = False,
    seed: int = 0,
    groups: Mapping[Any, object] | None = None,
    subset: bool = False,
) -> Scores:
    """Score each candidate against the references that have its id.

    By default it runs every metric that it can. It is an error if a metric that is named in
    `metrics` can't run. With `tokenized`, text is only split at spaces. `groups` gives each id's
    procedure, or whatever else makes items alike, and with ten or more groups the intervals
    resample whole groups. A reference with no candidate is an error, unless `subset` asks for the
    score of the rest.

    >>> score({7: ["Clip the duct."]}, {"7": "clip the artery"}, ["rouge"])
    Scores(rouge_l=0.667)
    """
    systems = {"candidates": candidates}
    found = score_systems(
        references, systems, metrics, tokenized=tokenized, seed=seed, groups=groups, subset=subset
    )
    return found["candidates"]


def score_systems(
    references: References,
    systems: Mapping[str, Candidates],
    metrics: Iterable[str] | None = None,
    *,
    tokenized: bool = False,
    seed: int = 0,
    groups: Mapping[Any, object] | None = None,
    subset: bool = False,
) -> dict[str, Scores]:
    """`score` for several systems, on the same items. Java and spaCy start only once."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    named = None if metrics is None else metrics_named(metrics)
    wanted, given = by_text_id(references), [by_text_id(system) for system in systems.values()]
    ids, unmatched = match_ids(wanted, given, subset=subset)

    reference_texts = [texts(item, wanted[item]) for item in ids]
    split = cache(_splitter(reference_texts) if tokenized else tokenize)
    reference_words = [list(map(split, of_item)) for of_item in reference_texts]
    system_words = [[split(only_text(item, system[item])) for item in ids] for system in given]
    measured, unavailable = _measure(named, system_words, reference_words)

    resampler = Resampler.of(ids, by_text_id({} if groups is None else groups), seed)
    signature = _signature(measured, reference_words, tokenized, resampler)
    if len(ids) < len(wanted):
        signature += f"|subset:{len(ids)}/{len(wanted)}"
    return {
        name: Scores(
            signature,
            ids,
            unmatched,
            unavailable,
            {m: measured[m][at] for m in measured},
            resampler,
        )
        for at, name in enumerate(systems)
    }


def _splitter(references: Sequence[Sequence[str]]) -> Callable[[str], list[str]]:
    """The function that splits text which is already tokenised.

    It splits at spaces. But if most references have no space, they have not really been split into
    words, so scripts such as Chinese are still split by character.
    """
    spaced = [len(text.split()) > 1 for of_item in references for text in of_item]
    if 2 * sum(spaced) >= len(spaced):
        return str.split
    return lambda text: space_characters(text).split()


def _measure(
    named: Sequence[Metric] | None,
    systems: Sequence[Sequence[Words]],
    references: Sequence[Sequence[Words]],
) -> tuple[dict[Metric, list[Statistics]], dict[str, str]]:
    """Each metric's statistics for each system, and why any metric could not run."""
    measured, unavailable = {}, {}
    for metric in named or METRICS:
        try:
            if metric.english_only:
                _require_latin(metric, references)
            with metric.open() as measure:
                measured[metric] = [measure(candidates, references) for candidates in systems]
        except TrocarError as error:
            if named:
                raise
            unavailable[metric.name] = str(error)
    return measured, unavailable


def _require_latin(metric: Metric, references: Sequence[Sequence[Words]]) -> None:
    if not is_mostly_latin("".join(word for of_item in references for word in of_item[0])):
        raise InputError(
            f"{metric.name.upper()} reads English, and the references are in another script. "
            "Use BLEU, ROUGE-L or CIDEr-D."
        )


def _signature(
    metrics: Iterable[Metric],
    references: Sequence[Sequence[Words]],
    tokenized: bool,
    resampler: Resampler,
) -> str:
    fewest, most = min(map(len, references)), max(map(len, references))
    settings = {
        "trocar": __version__,
        "tokenizer": "none" if tokenized else "ptb",
        "references": most if fewest == most else f"{fewest}-{most}",
        **{metric.name: metric.settings() for metric in metrics},
        "resamples": f"{RESAMPLES},{resampler.resampled}",
        "seed": resampler.seed,
    }
    return "|".join(f"{name}:{value}" for name, value in settings.items())
