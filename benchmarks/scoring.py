"""Trocar's caption scores beside pycocoevalcap's: speed, tokens and SPICE.

    python -m benchmarks.scoring

Needs the `metrics` extra, Java, spaCy's English model and WordNet.
"""

import contextlib
import io
import json
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks.data import DATA
from trocar.cli.output import print_table
from trocar.scoring import score, tokenize
from trocar.scoring.bleu import bleu
from trocar.scoring.cider import CiderD, cider_d
from trocar.scoring.rouge import rouge_l

REPEATS = 5
Row = list[object]


def load(folder: Path, *names: str) -> list[Any]:
    return [json.loads((folder / f"{name}.json").read_text("utf-8")) for name in names]


def best_ms(job: Callable[..., object], *arguments: object) -> float:
    """The least processor time of several runs."""
    times = []
    for _ in range(REPEATS):
        with contextlib.redirect_stdout(io.StringIO()):
            start = time.process_time()
            job(*arguments)
            times.append(time.process_time() - start)
    return 1000 * min(times)


def halves(ids: Iterable[str]) -> dict[str, list[str]]:
    """Ids are `image|candidate`. Rules are developed on every other image, in sorted order."""
    ids = list(ids)
    seen = set(sorted({item.partition("|")[0] for item in ids})[::2])
    return {
        "development": [item for item in ids if item.partition("|")[0] in seen],
        "held out": [item for item in ids if item.partition("|")[0] not in seen],
        "all": ids,
    }


def speed(folder: Path) -> Iterator[Row]:
    """Both sides start from tokenised text, so splitting it counts for both."""
    references, candidates = load(folder, "refs", "cands")
    listed = {item: [candidates[item]] for item in references}

    def split() -> tuple[list[list[str]], list[list[list[str]]]]:
        words = [[text.split() for text in texts] for texts in references.values()]
        return [candidates[item].split() for item in references], words

    for name, ours, theirs in [
        ("BLEU", bleu, Bleu()),
        ("ROUGE-L", rouge_l, Rouge()),
        ("CIDEr-D", cider_d, Cider()),
    ]:
        ours_ms = best_ms(lambda measure: measure(*split()).of_corpus(), ours)
        theirs_ms = best_ms(theirs.compute_score, references, listed)
        yield [name, ours_ms, theirs_ms, f"{theirs_ms / ours_ms:.1f}x"]
    batch, corpus = split()
    yield ["reward, 10 sentences", best_ms(CiderD(corpus).score, batch[:10], corpus[:10])]


def tokens(data: Path) -> Iterator[Row]:
    raw, references, candidates = load(data / "scores/thumb", "raw", "refs", "cands")
    for name, ids in halves(references).items():
        texts = [text for item in ids for text in (raw["cands"][item], *raw["refs"][item])]
        wanted = [text for item in ids for text in (candidates[item], *references[item])]
        yield agreement(f"THumB, {name}", texts, wanted)
    (ucm,) = load(data / "ucm", "captions")
    texts = sorted({s["raw"] for image in ucm["images"] for s in image["sentences"]})
    (wanted,) = PTBTokenizer().tokenize({0: [{"caption": text} for text in texts]}).values()
    yield agreement("UCM, distinct", texts, wanted)


def agreement(name: str, texts: list[str], wanted: list[str]) -> Row:
    same = [tokenize(text) == tokens.split() for text, tokens in zip(texts, wanted, strict=True)]
    return [name, len(same), f"{np.mean(same):.2%}"]


def spice(folder: Path) -> Iterator[Row]:
    references, candidates, oracle = load(folder, "refs", "cands", "oracle")
    per_item = score(references, candidates, ["spice"]).per_item
    for name, ids in halves(oracle).items():
        ours, java = np.array([(per_item[item]["spice"], oracle[item]) for item in ids]).T
        yield [name, len(ids), np.corrcoef(ours, java)[0, 1], ours.mean(), java.mean()]


def main() -> None:
    print_table(["", "Trocar, ms", "pycocoevalcap, ms", "ratio"], speed(DATA / "scores/thumb"))
    print()
    print_table(["tokeniser", "sentences", "as PTB gives them"], tokens(DATA))
    print()
    print_table(["SPICE", "items", "Pearson", "mean", "Java's mean"], spice(DATA / "scores/spice"))


if __name__ == "__main__":
    main()
