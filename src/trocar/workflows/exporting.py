"""Writing a study's data set in a format that other tools read."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from trocar.arguments import as_list, check_choice
from trocar.crowd.labels import DEFAULT
from trocar.errors import InputError
from trocar.formats import yolo
from trocar.formats.outputs import Output
from trocar.study.opening import StudyLike, use_study
from trocar.workflows.export_contents import (
    Choices,
    Extra,
    NothingToExportError,
    Sizes,
    compose,
    gather,
    pictured,
)
from trocar.workflows.export_files import card_of, write_export
from trocar.workflows.export_labels import Labels
from trocar.workflows.export_layout import choose_layout, export_file
from trocar.workflows.holdout import Splits, divide

__all__ = ["Exported", "Extra", "export_dataset"]


@dataclass(frozen=True)
class Exported:
    """What was written.

    `splits` counts the frames and clips in each part. `left_out` counts the study's other items,
    and `notes` say why they are left out.
    """

    path: Path
    card: Path
    frames: int
    left_out: int
    splits: dict[str, int]
    notes: list[str]
    clips: int = 0


def export_dataset(
    study: StudyLike,
    path: str | Path,
    *,
    format: str | None = None,
    variant: str | None = None,
    labels: Labels = "best",
    method: str = DEFAULT,
    size: Sizes = "stored",
    split: Splits | None = None,
    val: float | None = None,
    test: float | None = None,
    seed: int | None = None,
    include: Extra | Collection[Extra] = (),
    real_names: bool = False,
) -> Exported:
    """Write the file `path`, or one in the folder `path`, with a data card and `images/` beside it.

    The `format` is COCO, or for a study with no instruments a CSV table of each item's labels.
    `best` labels are a frame's reference where it has one, else the consensus by `method`.
    `annotations` are each worker's own, and go to CSV only. The `source` size is the video's.
    The split is the study's own, unless any of `split`, `val`, `test` and `seed` is given.
    Procedures go by pseudonyms, unless `real_names` is set.

    `include` adds what is left out by default: "gold" and qualification frames, "unfinished" ones
    that want more annotations or an expert's decision, and the "outlines" of thin instruments.

    An earlier export of the same name is replaced, with all that belonged to it. If nothing is
    left to export it is removed, since it may hold what has been withdrawn or hidden.
    """
    included = as_list(include)
    for extra in included:
        check_choice("thing to include", extra, get_args(Extra))
    check_choice("kind of labels", labels, get_args(Labels))
    check_choice("size", size, get_args(Sizes))
    check_choice("split", split or "none", get_args(Splits))
    with use_study(study) as opened:
        layout = choose_layout(opened.protocol, format, variant, labels, size)
        file = export_file(Path(path), layout)
        output = Output(file, named=file == Path(path).resolve(), source=opened.tag)
        output.check()
        gathered = gather(
            opened,
            gold="gold" in included,
            real_names=real_names,
            frames_only=not layout.holds_any_item,
            split=partial(divide, split=split, val=val, test=test, seed=seed),
        )
    try:
        card, left_out = compose(gathered, layout, Choices(labels, method, size, included))
    except NothingToExportError as error:
        gone = " The earlier export of that name is removed." if output.remove() else ""
        raise InputError(error.cause + gone, error.remedy) from None
    with output.replacing() as draft:
        write_export(draft, card, layout, size)
        if layout.format == "yolo":
            yolo.refuse_stale_caches(draft, output.path)
    shown = pictured(card.records)
    parts = dict(Counter(record.split for record in shown if record.split).most_common())
    clips = sum(bool(record.video) for record in shown)
    return Exported(file, card_of(file), len(shown) - clips, left_out, parts, [*card.notes], clips)
