import sys
import zipfile

import numpy as np
import pytest

from trocar.errors import MissingDependencyError
from trocar.scoring import score, tokenize
from trocar.scoring.spice import Spice
from trocar.scoring.wordnet import WordNet


@pytest.fixture(scope="module")
def spice():
    try:
        return Spice()
    except MissingDependencyError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "Irrigate wound with saline.",
            "wound, saline, you irrigate wound, you irrigate with saline",
        ),
        ("Clip and cut the cystic duct.", "duct, duct cystic, you clip duct, you cut duct"),
        ("Dissect plate and retract liver.", "plate, liver, you dissect plate, you retract liver"),
        ("Gently suture skin, then close.", "skin, you suture skin, you close"),
        ("Hydrodissect the nucleus (slowly).", "nucleus, you hydrodissect nucleus"),
        ("Don't cut the artery.", "artery, you not cut artery"),
        ("Hold the irrigator ready.", "irrigator, you hold irrigator"),
        ("A black dog in front of a wall.", "dog, wall, dog black, dog in front of wall"),
        ("A dog rolls on the ground.", "dog, ground, dog roll on ground"),
        ("The liver is held by a grasper.", "liver, grasper, liver hold, grasper hold liver"),
        ("A nurse washes her hands.", "nurse, hand, nurse wash hand, nurse have hand"),
        ("The wound is dry.", "wound, wound dry"),
    ],
)
def test_the_facts_of_a_sentence(spice, sentence, expected):
    words = tuple(tokenize(sentence))
    assert {" ".join(fact) for fact in spice.parse([words])[words]} == set(expected.split(", "))


@pytest.mark.parametrize(
    ("candidate", "references", "expected"),
    [
        ("cut the duct", ["cut the duct"], 1),
        ("a red car", ["a red automobile"], 1),
        ("a car", ["a car", "an automobile"], 1),
        ("cut the duct", ["clamp the duct"], 1 / 2),
        ("cut the duct", ["cut the duct", "lift the liver"], 2 / 3),
        ("cut the duct", ["lift the liver"], 0),
        ("", ["lift the liver"], 0),
        ("", [""], 0),
    ],
)
def test_the_f_score_of_facts(spice, candidate, references, expected):
    statistics = spice([candidate.split()], [[text.split() for text in references]])
    assert statistics.of_corpus() == pytest.approx([expected])


@pytest.mark.usefixtures("spice")
@pytest.mark.slow
def test_items_score_much_as_in_the_java_scorer(read_scores):
    scores = score(read_scores("spice/refs"), read_scores("spice/cands"), ["spice"])
    pairs = [(scores.per_item[i]["spice"], java) for i, java in read_scores("spice/oracle").items()]
    assert np.corrcoef(np.transpose(pairs))[0, 1] >= 0.94
    assert "not-stanford" in scores.signature


def test_wordnet_is_read_from_an_archive_of_nltks(tmp_path, monkeypatch):
    archive = tmp_path / "wordnet.zip"
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("wordnet/index.noun", "  1 licence\ngut n 2 1 @ 2 0 01 02  \n")
        for part in ("verb", "adj", "adv"):
            files.writestr(f"wordnet/index.{part}", "")
    monkeypatch.setenv("WNSEARCHDIR", str(archive))
    assert WordNet().meanings("gut") == {"gut", "noun.01", "noun.02"}


def test_without_wordnet_the_error_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    with pytest.raises(MissingDependencyError, match="apt install wordnet-base"):
        WordNet()


def test_without_spacy_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(MissingDependencyError, match=r'pip install "\.\[metrics\]"'):
        Spice()
