"""METEOR 1.5 (Denkowski and Lavie 2014), by the official Java scorer that pycocoevalcap ships.

The scorer aligns each candidate with its best reference, and answers with counts. Its formula is
applied here, to any sum of those counts, so that resampling needs no more Java.
"""

import contextlib
import importlib.util
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO

import numpy as np

from trocar.errors import MissingDependencyError, TrocarError
from trocar.progress import track
from trocar.scoring.statistics import Floats, Measure, Statistics, Words, ratio

# The scorer's own parameters for English.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
MATCH_WEIGHTS = (1.0, 0.6, 0.8, 0.6)
"""For an exact match, a stem, a synonym and a paraphrase."""

_COUNTS = 23
_CHUNKS = 20


@contextlib.contextmanager
def open_meteor(limit_s: float = 180) -> Iterator[Measure]:
    """Run Java for the length of a `with` block. `limit_s` bounds the wait for each answer."""
    # The scorer prints numbers in Java's locale, and this variable would override the one we set.
    environment = {name: value for name, value in os.environ.items() if name != "_JAVA_OPTIONS"}
    with (
        tempfile.TemporaryFile() as log,
        Popen(_command(), stdin=PIPE, stdout=PIPE, stderr=log, env=environment) as java,
        ThreadPoolExecutor(max_workers=1) as waiter,
    ):
        try:
            yield _Scorer(java, log, waiter, limit_s).measure
        finally:
            java.kill()
            waiter.shutdown()
            java.communicate()


@dataclass(frozen=True, slots=True)
class _Scorer:
    java: Popen[bytes]
    log: IO[bytes]
    waiter: ThreadPoolExecutor
    limit_s: float

    def measure(
        self, candidates: Sequence[Words], references: Sequence[Sequence[Words]]
    ) -> Statistics:
        items = track(zip(candidates, references, strict=True), "METEOR", len(candidates))
        rows = np.array([self._counts(*item) for item in items])
        # A sentence matched whole and in order is not fragmented, and so adds no chunk.
        rows[(rows[:, _CHUNKS] == 1) & (rows[:, :2] == rows[:, -2:]).all(axis=1), _CHUNKS] = 0
        return Statistics(rows, _formula)

    def _counts(self, candidate: Words, references: Sequence[Words]) -> list[float]:
        fields = (" ".join(words).replace("|||", "") for words in (*references, candidate))
        answer = self.waiter.submit(self._ask, " ||| ".join(["SCORE", *fields]))
        try:
            counts = answer.result(self.limit_s).split()
        except TimeoutError:
            raise TrocarError(
                f"METEOR's scorer gave no answer in {self.limit_s:g} s. Free 2 GB of memory for "
                "it, or name the other metrics."
            ) from None
        if len(counts) != _COUNTS:
            self.log.seek(0)
            said = " ".join(self.log.read(300).decode(errors="replace").split()) or "nothing"
            raise TrocarError(
                "METEOR's scorer stopped. It needs a working Java and 2 GB of memory. "
                f"Java said: {said}"
            )
        return [float(count) for count in counts]

    def _ask(self, line: str) -> bytes:
        """One line in and one line out, so that no answer can go to another item."""
        assert self.java.stdin is not None
        assert self.java.stdout is not None
        with contextlib.suppress(OSError):
            self.java.stdin.write(f"{line}\n".encode(errors="replace"))
            self.java.stdin.flush()
        return self.java.stdout.readline()


def _command() -> list[str]:
    package = importlib.util.find_spec("pycocoevalcap")
    if package is None or not package.submodule_search_locations:
        raise MissingDependencyError(
            'METEOR needs pycocoevalcap and Java. In a clone, run `pip install ".[metrics]"`.'
        )
    if not (java := shutil.which("java")):
        raise MissingDependencyError(
            "METEOR needs `java` on the PATH. Run `apt install default-jre-headless`, "
            "or `conda install -c conda-forge openjdk`."
        )
    jar = Path(next(iter(package.submodule_search_locations)), "meteor", "meteor-1.5.jar")
    options = ["-Xmx2G", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]
    return [java, *options, "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]


def _formula(sums: Floats) -> Floats:
    """Each pair of columns is for the candidate, then the reference."""
    words, function_words, matched = sums[:, :2], sums[:, 2:4], sums[:, -2:]
    matches = sums[:, 4:_CHUNKS].reshape(-1, 4, 2, 2)  # (sums, kind, content or function, side)
    credit = np.einsum("nkws,k,w->ns", matches, MATCH_WEIGHTS, (DELTA, 1 - DELTA))
    length = DELTA * (words - function_words) + (1 - DELTA) * function_words
    precision, recall = ratio(credit, length).T
    f_score = ratio(precision * recall, ALPHA * precision + (1 - ALPHA) * recall)
    penalty = GAMMA * ratio(sums[:, _CHUNKS], matched.mean(axis=1)) ** BETA
    return (f_score * (1 - penalty)).reshape(-1, 1)
