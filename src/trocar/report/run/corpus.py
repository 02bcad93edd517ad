"""What the model learnt from: its sentences (Zhang et al., Figure 2), and what was dropped."""

from collections import Counter
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from trocar.formats.run import Data
from trocar.report.blocks import Section, Table
from trocar.report.plots import BLUE, bars, plot, whole_ticks
from trocar.report.wording import counted

TOP_WORDS = 20

_REASONS = {
    "copy": "The same picture is among the training or validation images.",
    "credits": "Its only sentences name authors, institutions or rights.",
    "no words": "No word was left once its sentences were normalised.",
    "title slide": "It is nearly all flat colour, with the hard edges of lettering.",
    "unreadable": "The file is missing, or is not an image.",
}


def word_table(data: Data) -> pd.DataFrame:
    words = Counter(word for sentence in _sentences(data) for word in sentence)
    return pd.DataFrame(words.most_common(), columns=["word", "count"])


def length_table(data: Data) -> pd.DataFrame:
    lengths = Counter(map(len, _sentences(data)))
    return pd.DataFrame(sorted(lengths.items()), columns=["words", "sentences"])


def dropped_table(data: Data) -> pd.DataFrame:
    """List file names only, because reports get sent on and folders may be named after people."""
    rows = [(dropped.image.name, dropped.reason) for dropped in data.dropped]
    return pd.DataFrame(rows, columns=["image", "reason"])


def sentences_section(words: pd.DataFrame, lengths: pd.DataFrame) -> Section:
    if words.empty:
        return Section("Sentences", [])
    sentences, top = lengths["sentences"].sum(), words.head(TOP_WORDS)
    lead = (
        f"The data set has {counted(sentences, 'sentence')}, of "
        f"{words['count'].sum() / sentences:.1f} words on average, and "
        f"{counted(len(words), 'different word')}."
    )
    figure = plot(
        lambda axes: bars(axes, list(top["word"]), list(top["count"]), "The commonest words"),
        partial(_draw_lengths, lengths),
        meaning="Words and lengths in all splits, after normalising. Where a few words make up "
        "most of the text, a model can score well with a few stock sentences.",
        height_in=4.2,
    )
    return Section("Sentences", [lead, figure])


def cleaning_section(dropped: pd.DataFrame) -> Section:
    if dropped.empty:
        return Section("Cleaning", ["Cleaning dropped no image."])
    reasons = pd.DataFrame(
        [(why, _REASONS.get(why, ""), n) for why, n in Counter(dropped["reason"]).most_common()],
        columns=["Reason", "Rule", "Images"],
    )
    listing = dropped.rename(columns=str.capitalize)
    return Section(
        "Cleaning",
        [
            f"Cleaning dropped {counted(len(dropped), 'image')}.",
            Table("Why images were dropped", reasons, text_columns=2),
            Table("The dropped images", listing, csv="dropped", text_columns=2, most_rows=20),
        ],
    )


def _sentences(data: Data) -> list[list[str]]:
    return [sentence.split() for example in data.examples for sentence in example.sentences]


def _draw_lengths(lengths: pd.DataFrame, axes: Axes) -> None:
    axes.bar(lengths["words"], lengths["sentences"], color=BLUE)
    axes.set(title="The lengths of sentences", xlabel="Words", ylabel="Sentences")
    axes.xaxis.set_major_locator(whole_ticks())
    axes.yaxis.set_major_locator(whole_ticks())
    axes.grid(axis="y")
