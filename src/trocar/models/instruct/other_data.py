"""A data set that is given to a finished run: which of its images to score, and as what."""

from collections.abc import Sequence

from trocar.dataset import Record
from trocar.errors import InputError, Remedy
from trocar.formats.run import STUDY_SPLIT, Data, Example, Setup
from trocar.models.instruct.cleaning import clean
from trocar.models.instruct.recipe import Recipe


def as_examples(records: Sequence[Record], setup: Setup, own: Data, *, is_study: bool) -> Data:
    """Cleaned by the run's recipe, and matched by content with the images of its `own` data."""
    recipe = Recipe.model_validate(setup.recipe)
    data = clean(records, recipe, with_labels=setup.labels is not None)
    known = {example.digest: example for example in own.examples}
    examples = [_as_taught(e, known.get(e.digest), setup) for e in data.examples]
    examples = _with_known_procedures(examples, known, pseudonyms=is_study and setup.from_study)
    if _is_edition_of(examples, own, setup):
        examples = _with_splits_of(examples, own)
    return Data(examples=examples, dropped=data.dropped)


def to_score(data: Data, split: str) -> list[Example]:
    """The images of that split or, where there is no split, all."""
    if not any(example.split for example in data.examples):
        chosen = [example.model_copy(update={"split": split}) for example in data.examples]
    elif lacking := [example for example in data.examples if not example.split]:
        raise InputError(
            f"{len(lacking)} images have no split, such as {lacking[0].image.name}, and others "
            "have one. Give each a split, or none."
        )
    elif not (chosen := data.split(split)):
        advice = f"The data set has no '{split}' images. To score them all, remove its splits."
        other = "val" if split == "test" else "test"
        remedy = Remedy("Or score another split", argument="split", value=other)
        raise InputError(advice, remedy if data.split(other) else None)
    if not (chosen := [e for e in chosen if e.sentences or e.phase or e.tips is not None]):
        raise InputError(
            "No readable image of the data set has the kind of answer that this run gives, so "
            "there is nothing to score."
        )
    return chosen


def _as_taught(example: Example, before: Example | None, setup: Setup) -> Example:
    """Only what the run can answer. An image keeps its labels, which may be from another file."""
    before = before or example
    return example.model_copy(
        update={
            "sentences": example.sentences if setup.vocabulary else (),
            "procedure": example.procedure or before.procedure,
            "time_s": before.time_s if example.time_s is None else example.time_s,
            "phase": example.phase or before.phase,
            "tips": before.tips if example.tips is None else example.tips,
        }
    )


def _with_known_procedures(
    examples: Sequence[Example], known: dict[str, Example], *, pseudonyms: bool
) -> list[Example]:
    """A procedure that shares an image with one of the run's is that one, whatever its name.

    Every study has the same `pseudonyms`, so between studies a name shows nothing.
    """
    names = {e.procedure: f"new {e.procedure}" for e in examples if e.procedure and pseudonyms}
    shared = [(e.procedure, known[e.digest]) for e in examples if e.digest in known]
    for name, before in sorted(shared, key=lambda pair: pair[1].split == "train"):
        if name and before.procedure:
            names[name] = before.procedure
    return [
        e.model_copy(update={"procedure": names.get(e.procedure or "", e.procedure)})
        for e in examples
    ]


def _is_edition_of(examples: Sequence[Example], own: Data, setup: Setup) -> bool:
    """Whether this is the run's own data set, perhaps edited, which training itself had split."""
    has_its_own = setup.split in ("given", STUDY_SPLIT) and any(e.split for e in examples)
    digests = {example.digest for example in examples}
    return not has_its_own and all(example.digest in digests for example in own.split("train"))


def _with_splits_of(examples: Sequence[Example], own: Data) -> list[Example]:
    """An image that is new is a test image, unless it has taken the place of one of the run's."""
    by_place = {example.image: example.split for example in own.examples}
    by_content = {example.digest: example.split for example in own.examples}
    by_both = {(e.digest, e.image.name): e.split for e in own.examples}
    splits = (
        by_both.get((e.digest, e.image.name))
        or by_content.get(e.digest)
        or by_place.get(e.image, "test")
        for e in examples
    )
    return [e.model_copy(update={"split": s}) for e, s in zip(examples, splits, strict=True)]
