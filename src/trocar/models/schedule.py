"""How long a stage of training lasts, and its learning rate at each step."""

import math

from trocar.models.settings import Schedule


def epochs_for(settings: Schedule, examples: int) -> int:
    """A small data set gets more epochs, if it needs them to reach `min_steps`."""
    return max(
        settings.epochs, math.ceil(settings.min_steps / math.ceil(examples / settings.batch))
    )


def steps_for(settings: Schedule, examples: int) -> int:
    return epochs_for(settings, examples) * math.ceil(examples / settings.batch)


def learning_rate(settings: Schedule, step: int, steps: int) -> float:
    """A straight rise to the recipe's rate, then its decay. The first step is 1."""
    warmup = settings.warmup_steps
    if step <= warmup:
        factor = step / warmup
    elif settings.decay == "inverse-sqrt":
        factor = math.sqrt(max(warmup, 1) / step)
    elif settings.decay == "cosine":
        factor = (1 + math.cos(math.pi * (step - warmup - 1) / (steps - warmup))) / 2
    else:
        factor = 1
    return settings.learning_rate * factor
