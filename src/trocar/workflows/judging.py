"""Putting instructions from several systems to a study's panel. This needs the extra `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

from trocar.arguments import as_list
from trocar.crowd.judging import REFERENCES, Candidate, draw_matchups
from trocar.dataset import Record
from trocar.errors import InputError, Remedy
from trocar.formats.run import Example, RunFolder
from trocar.formats.sentences import read_sentences
from trocar.formats.sources import short_names
from trocar.models.instruct.cleaning import clean
from trocar.models.instruct.other_data import to_score
from trocar.models.instruct.recipe import Recipe, Text
from trocar.models.instruct.text import Normaliser, common_normaliser
from trocar.progress import track
from trocar.scoring import score
from trocar.scoring.scripts import join_characters
from trocar.study.enums import Clearance
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.media.frames import Frame, list_frames
from trocar.study.media.storing import add_imported
from trocar.study.opening import StudyLike, use_study
from trocar.study.panel import judging
from trocar.workflows.datasets import read_dataset
from trocar.workflows.evaluating import Metrics, score_run

PAIRS = 200
_KEYS = "bleu_4", "rouge_l", "cider_d", "meteor", "spice"
_WHOLE_TEXT = Text(keep_numbers=True)

Written = dict[str, str]
"""A system's sentences, by the digests of their images."""


@dataclass(frozen=True)
class PutToJudges:
    """What the panel has been asked.

    `pairs` counts the study's pairs of instructions, including any that were judged before. Pairs
    on `uncleared` frames are not shown until staff have cleared those frames.
    """

    systems: list[str]
    frames: int
    pairs: int
    uncleared: int


def judge_instructions(
    systems: str | Path | Sequence[str | Path],
    study: StudyLike,
    *,
    dataset: str | Path | None = None,
    images: str | Path | None = None,
    pairs: int = PAIRS,
    metrics: Metrics = None,
    approved: bool = False,
    seed: int = 0,
) -> PutToJudges:
    """Have the study's panelists judge, blind, what runs or files say about held-out frames.

    A file has sentences by the images' names, as `evaluate` writes them. The references are one
    more system. The frames are the test split of `dataset`, or else of the runs' own caption file,
    or else of the study. Frames that the study lacks are added, and need clearing unless they are
    `approved`. Up to `pairs` new pairs replace those that nobody has judged yet.
    """
    named = _named([Path(each) for each in as_list(systems)])
    if pairs < 1:
        raise InputError(f"The number of pairs must be 1 or more, not {pairs}.")
    setups = [RunFolder(path).read_setup() for path in named.values() if path.is_dir()]
    if any(not setup.vocabulary for setup in setups):
        raise InputError("Only runs that write sentences can be judged.")
    with use_study(study) as opened:
        if (
            dataset
            and (Path(dataset) / PROTOCOL_FILE).exists()
            and not opened.folder.samefile(dataset)
        ):
            raise InputError("Another study's frames can be judged only in that study.")
        if not dataset and (not setups or any(setup.from_study for setup in setups)):
            dataset = opened.folder
        examples, written = _held_out(named, dataset, images, seed)
        normalise = common_normaliser(
            [_WHOLE_TEXT, *(Recipe.model_validate(s.recipe).text for s in setups)]
        )
        rng = Random(seed)
        drawn = [*islice(draw_matchups(sorted(examples), [*named, REFERENCES], rng), pairs)]
        candidates = _candidates(examples, written, normalise, metrics, seed)
        frames = _in_the_study(opened, [examples[at] for at in dict(drawn)], approved)
        judging.check_names(
            opened, [(f.id, own[at]) for at, f in frames.items() for own in candidates.values()]
        )
        total = judging.put_to_panel(
            opened,
            [(frames[at].id, (candidates[a][at], candidates[b][at])) for at, (a, b) in drawn],
        )
        waiting = sum(frame.clearance is Clearance.PENDING for frame in frames.values())
        uncleared = waiting * opened.protocol.clearing.required
    return PutToJudges([*candidates], len(frames), total, uncleared)


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    if missing := next((path for path in paths if not path.exists()), None):
        raise InputError(f"{missing} does not exist.")
    named = short_names(paths, "run or file")
    if not named or REFERENCES in named:
        raise InputError(f"Name one or more runs or files, none of them called '{REFERENCES}'.")
    return named


def _held_out(
    named: Mapping[str, Path], dataset: str | Path | None, images: str | Path | None, seed: int
) -> tuple[dict[str, Example], dict[str, Written]]:
    """The frames, by digest, that have references and that every run has held out."""
    written: dict[str, Written] = {}
    examples: list[Example] | None = None
    for name, run in ((name, path) for name, path in named.items() if path.is_dir()):
        scored = score_run(run, "test", ["cider"], dataset, images, None, False, seed)
        written[name] = {
            e.digest: s for e, s in zip(scored.described, scored.sentences, strict=True)
        }
        examples = [
            e
            for e in (scored.described if examples is None else examples)
            if e.digest in written[name]
        ]
    if examples is None:
        assert dataset is not None
        recipe = Recipe(name="as written", text=_WHOLE_TEXT)
        cleaned = clean(read_dataset(dataset, images).described(), recipe)
        examples = to_score(cleaned, "test")
    if not examples:
        remedy = Remedy("Name other frames", argument="dataset")
        raise InputError("No frame with a reference is held out by all of these runs.", remedy)
    written |= {name: _read(path, examples) for name, path in named.items() if not path.is_dir()}
    return {example.digest: example for example in examples}, written


def _read(file: Path, examples: Sequence[Example]) -> Written:
    """A file's sentences. Each key is the end of an image's path, with or without its extension."""
    sentences = {
        name.replace("\\", "/").casefold(): own for name, own in read_sentences(file).items()
    }
    written: Written = {}
    used: dict[str, Path] = {}
    for example in examples:
        paths = example.image, example.image.with_suffix("")
        ends = (
            "/".join(p.parts[at:]).casefold() for at in range(len(paths[0].parts)) for p in paths
        )
        name = next((end for end in ends if end in sentences), None)
        if name is None or len(sentences[name]) != 1:
            raise InputError(
                f"{file} needs one sentence for each of the {len(examples)} held-out images, under "
                f"its name. It does not have that for {example.image.name}."
            )
        if used.setdefault(name, example.image) != example.image:
            raise InputError(
                f"In {file}, '{name}' could be two images. Add its folder to the name."
            )
        written[example.digest] = sentences[name][0]
    return written


def _candidates(
    examples: Mapping[str, Example],
    written: Mapping[str, Written],
    normalise: Normaliser,
    metrics: Metrics,
    seed: int,
) -> dict[str, dict[str, Candidate]]:
    """Each system's sentences with their metrics, by the system's name and the image's digest.

    All sentences get one style, or capitals and full stops would show which ones people wrote. The
    reference that is judged is not among those that are scored against, unless it is the frame's
    only one.
    """
    references = {at: [*map(normalise, example.sentences)] for at, example in examples.items()}
    others = {at: Random(f"{seed} {at}").sample(own, len(own)) for at, own in references.items()}
    texts = {name: {at: normalise(own[at]) for at in examples} for name, own in written.items()}
    texts[REFERENCES] = {at: own.pop() for at, own in others.items()}
    against = {at: others[at] or references[at] for at in examples}
    candidates = {}
    for name, own in texts.items():
        if empty := next((at for at in own if not own[at]), None):
            raise InputError(f"'{name}' has no word for {examples[empty].image.name}.")
        scores = score(against, own, metrics, tokenized=True).per_item
        candidates[name] = {
            at: Candidate(
                name,
                join_characters(text[0].upper() + text[1:]),
                {
                    k: v
                    for k, v in scores[at].items()
                    if k in _KEYS and (name != REFERENCES or others[at])
                },
            )
            for at, text in own.items()
        }
    return candidates


def _in_the_study(study: Study, examples: Sequence[Example], approved: bool) -> dict[str, Frame]:
    own = {frame.image: frame for frame in list_frames(study)}
    return {
        e.digest: own.get(e.image)
        or add_imported(study, Record(e.image, procedure=e.procedure), cleared=approved)
        for e in track(examples, "Adding frames")
    }
