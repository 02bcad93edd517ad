import os
import shutil
import sys

import pytest

from trocar.errors import MissingDependencyError, TrocarError
from trocar.scoring import score, score_systems
from trocar.scoring.meteor import open_meteor

pytest.importorskip("pycocoevalcap")

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")


@pytest.fixture
def fake_java(tmp_path, monkeypatch):
    """Make a Python program the only `java`. It gives a function that says if that still runs."""

    def install(program):
        java, pid = tmp_path / "java", tmp_path / "pid"
        note_pid = f"import os; print(os.getpid(), file=open({str(pid)!r}, 'w'), flush=True)"
        java.write_text(f"#!{sys.executable}\n{note_pid}\n{program}\n")
        java.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return lambda: os.kill(int(pid.read_text()), 0)

    return install


@needs_java
@pytest.mark.slow
def test_thumb_matches_the_oracle_under_a_german_locale(thumb, oracle, monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    for name in ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"):
        monkeypatch.setenv(name, "-Duser.language=de -Duser.country=DE")
    scores = score(*thumb, ["meteor"], tokenized=True)
    corpus, per_item = oracle
    assert scores.values["meteor"] == pytest.approx(corpus["meteor"], abs=1e-9)
    ours = {item: values["meteor"] for item, values in scores.per_item.items()}
    assert ours == pytest.approx(per_item["meteor"], abs=1e-9)


@needs_java
@pytest.mark.slow
def test_no_stray_character_moves_a_score():
    strays = ["\n", "\r", "\u2028", " ||| ", "||| ", " "]
    references = {at: [f"clip{stray}the duct", ""] for at, stray in enumerate(strays)}
    systems = {
        "same": {at: f"clip the{stray}duct" for at, stray in enumerate(strays)},
        "mixed": dict(enumerate(["", "|||", "clip the duct", "größe \ud800", "x | | y", "clip"])),
    }
    found = score_systems(references, systems, ["meteor"], tokenized=True)
    same, mixed = ([item["meteor"] for item in s.per_item.values()] for s in found.values())
    assert same == pytest.approx([1] * 6)
    assert mixed[:5] == pytest.approx([0, 0, 1, 0, 0])
    assert 0 < mixed[5] < 1


@pytest.mark.parametrize("words", [1, 100_000], ids=["short", "fills the pipe"])
def test_a_scorer_that_hangs_is_stopped(fake_java, words):
    signal_it = fake_java("import time; time.sleep(60)")
    with pytest.raises(TrocarError, match="no answer in 1 s"), open_meteor(limit_s=1) as measure:
        measure([["cut"] * words], [[["cut"]]])
    with pytest.raises(ProcessLookupError):
        signal_it()


def test_a_scorer_that_dies_is_quoted(fake_java):
    fake_java("raise SystemExit('Could not reserve enough space')")
    with pytest.raises(TrocarError, match="Could not reserve enough space"):
        score({1: ["cut"]}, {1: "cut"}, ["meteor"])


def test_without_java_the_error_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingDependencyError, match="apt install default-jre-headless"):
        score({1: ["cut"]}, {1: "cut"}, ["meteor"])
