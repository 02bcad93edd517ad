"""How training went, epoch by epoch."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from matplotlib.axes import Axes

from trocar.formats.evaluation import MeasuredOn
from trocar.formats.run import Epoch
from trocar.report.blocks import Block, Section
from trocar.report.plots import BLUE, ORANGE, plot, whole_ticks
from trocar.report.wording import counted, number

_LOSSES = {
    "cross-entropy": "The loss is how surprised the model is by each word of a reference.",
    "self-critical": "The loss is minus the CIDEr-D that the model's own sentences earn.",
}
_LABELS_LOSS = "The loss is how surprised the model is by an image's labels."


def training_section(
    history: Sequence[Epoch], measured_on: MeasuredOn, *, has_words: bool
) -> Section:
    if not history:
        return Section("Training", [])
    kept = max(reversed(history), key=lambda epoch: epoch.validation)
    measure = "CIDEr-D" if has_words else "score"
    minutes = sum(epoch.seconds for epoch in history) / 60
    blocks: list[Block] = [
        f"Training took {counted(len(history), 'epoch')}, or passes over the training images, in "
        f"{minutes:,.1f} minutes. The run keeps epoch {kept.number} of the {kept.stage} stage, "
        f"whose {measure} on the validation images was the best: {number(kept.validation)}, on "
        f"{measured_on}. That quick check can differ a little from the final score."
    ]
    for stage, group in groupby(history, key=lambda epoch: epoch.stage):
        epochs, loss = list(group), _LOSSES[stage] if has_words else _LABELS_LOSS
        blocks.append(
            plot(
                partial(_draw_loss, epochs),
                partial(_draw_validation, epochs, kept, measure),
                meaning=f"{loss} If it keeps falling while the validation score does "
                "not rise, the model is only learning its training images by heart.",
            )
        )
    return Section("Training", blocks)


def _draw_loss(epochs: Sequence[Epoch], axes: Axes) -> None:
    _draw_curve(axes, epochs, [epoch.loss for epoch in epochs], "training loss")


def _draw_validation(epochs: Sequence[Epoch], kept: Epoch, measure: str, axes: Axes) -> None:
    _draw_curve(axes, epochs, [epoch.validation for epoch in epochs], f"validation {measure}")
    if kept in epochs:
        label = f"Kept: epoch {kept.number}"
        axes.plot(kept.number, kept.validation, "*", c=ORANGE, mec="black", ms=14, label=label)
        axes.legend(loc="lower right")


def _draw_curve(axes: Axes, epochs: Sequence[Epoch], values: Sequence[float], name: str) -> None:
    axes.plot([epoch.number for epoch in epochs], values, ".-", color=BLUE)
    axes.set(title=f"{epochs[0].stage.capitalize()} stage: {name}", xlabel="Epoch")
    axes.xaxis.set_major_locator(whole_ticks())
    axes.margins(y=0.1)
    axes.grid(axis="y")
