"""From records to what a run learns: its examples in their splits, its words and its labels."""

import logging
from collections import Counter
from collections.abc import Sequence

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.run import PARTS, Data, Example, Labels
from trocar.models.copies import find_copies, kept_apart
from trocar.models.instruct.cleaning import clean
from trocar.models.instruct.recipe import MOST_WORDS, Recipe
from trocar.models.instruct.vocabulary import Vocabulary
from trocar.models.splits import default_split, require_enough, split_examples

SPLIT_SEED = 0
"""A run's seed leaves the split alone, so that runs with different seeds can be compared."""

log = logging.getLogger(__name__)


def prepare(
    records: Sequence[Record], recipe: Recipe, split: str | None, *, drop_copies: bool = False
) -> tuple[Data, str]:
    """Labels are kept if the recipe has heads, or if there is nothing else to learn."""
    has_sentences = any(record.sentences for record in records)
    if recipe.is_pretrained and not has_sentences:
        raise InputError("No image has a sentence, which is all that a pretrained model learns.")
    data = clean(records, recipe, with_labels=recipe.auxiliary.weight > 0 or not has_sentences)
    warn_of_dropped(data)
    if not data.examples:
        raise InputError(
            "No readable image has a sentence, a phase or marks, so there is nothing to train on."
        )
    if recipe.past.frames and not any(e.procedure and e.time_s is not None for e in data.examples):
        raise InputError(
            "The recipe looks at earlier frames, but no image has a procedure and a time_s. "
            "Add them, or set past.frames = 0 in the recipe."
        )
    for name, label in (("phase", "phase"), ("instruments", "tips")):
        if name in recipe.prompt.given and all(getattr(e, label) is None for e in data.examples):
            raise InputError(
                f"The prompt is to give the {name}, which no image has. Add that to the data, or "
                f"set prompt.{name} = false in the recipe."
            )
    split = split or default_split(data.examples)
    firsts = find_copies(data.examples)
    placed = Data(examples=split_examples(data.examples, split, SPLIT_SEED, firsts), dropped=[])
    placed = kept_apart(placed, firsts, drop=drop_copies)
    warn_of_dropped(placed)
    require_enough(placed.examples, split)
    data = Data(examples=placed.examples, dropped=[*data.dropped, *placed.dropped])
    sizes = (len(data.split(name)) for name in PARTS)
    log.info("Split '%s': %d images to train on, %d to validate, %d to test.", split, *sizes)
    return data, split


def warn_of_dropped(data: Data) -> None:
    for reason, count in Counter(dropped.reason for dropped in data.dropped).items():
        log.warning("Dropped %d images: %s. The report lists them.", count, reason)


def with_room_for(train: Sequence[Example], recipe: Recipe) -> Recipe:
    """The recipe, with `max_words` raised to hold the longest sentence and its end.

    The paper cuts sentences at 16 words, which teaches a model to break off at "with a".
    """
    lengths = [(len(text.split()), e.image.name) for e in train for text in e.sentences]
    words, image = max(lengths, default=(0, ""))
    if words < recipe.text.max_words:
        return recipe
    if words >= MOST_WORDS:
        raise InputError(
            f"A sentence of {image} has {words} words, and the limit is {MOST_WORDS - 1}. "
            "Shorten it, or make several sentences of it."
        )
    log.info("The longest sentence has %d words, so text.max_words is %d.", words, words + 1)
    return recipe.changed({"text": {"max_words": words + 1}})


def words_of(train: Sequence[Example], recipe: Recipe) -> list[str]:
    sentences = [sentence for example in train for sentence in example.sentences]
    return Vocabulary.count(sentences, recipe.text.min_count).words if sentences else []


def labels_of(train: Sequence[Example]) -> Labels | None:
    tips = [tip for example in train for tip in example.tips or ()]
    phases = {example.phase for example in train if example.phase}
    if not (tips or phases):
        if not any(example.sentences for example in train):
            raise InputError("No training image has a sentence, a phase or an instrument to learn.")
        return None
    return Labels(
        phases=sorted(phases),
        instruments=sorted({tip.instrument for tip in tips}),
        located=sorted({tip.instrument for tip in tips if tip.at}),
    )
