import json
import sys

import pytest

from trocar import __version__
from trocar.errors import InputError
from trocar.scoring import score, score_systems

REFERENCES = {1: ["Clip the duct.", "Clip it."], 2: ["Lift the liver."], 10: ["Cut the artery."]}
CANDIDATES = {"10": "cut the artery", "2": "irrigate", "1": "clip the duct"}


@pytest.fixture
def base_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "spacy", None)


def test_items_are_matched_by_id_whatever_their_order_and_type():
    scores = score(REFERENCES, CANDIDATES, ["rouge"])
    assert scores.per_item == {"1": {"rouge_l": 1}, "2": {"rouge_l": 0}, "10": {"rouge_l": 1}}


def test_ids_with_no_partner_are_named(caplog):
    scores = score({**REFERENCES, 7: ["Wait."]}, {**CANDIDATES, "007": "wait"}, ["rouge"])
    assert scores.unmatched == ["007", "7"]
    assert "'007', '7'" in caplog.text
    assert scores.values == score(REFERENCES, CANDIDATES, ["rouge"]).values


@pytest.mark.parametrize(
    ("references", "candidates", "message"),
    [
        (REFERENCES, {"a.jpg": "cut"}, "references have '1', '2', '10'; .* have 'a.jpg'"),
        ({}, {}, "have none"),
        (CANDIDATES, REFERENCES, "'1' has 2 candidates.*wrong way round"),
        ({1: []}, {1: "cut"}, "'1' has .* one or more sentences"),
        ({1: ["cut"]}, {1: None}, "'1' has None"),
        ({1: ["cut"], "1": ["clip"]}, {1: "cut"}, "as a number and as text"),
    ],
)
def test_bad_input_names_its_cause(references, candidates, message):
    with pytest.raises(InputError, match=message):
        score(references, candidates, ["rouge"])


@pytest.mark.parametrize(
    ("names", "message"), [(["blue"], "no metric 'blue'. Choose from bleu"), ([], "No metric")]
)
def test_metrics_must_be_known(names, message):
    with pytest.raises(InputError, match=message):
        score(REFERENCES, CANDIDATES, names)


def test_a_metric_can_be_named_by_its_key():
    assert list(score(REFERENCES, CANDIDATES, "CIDEr-D, rouge_l").values) == ["rouge_l", "cider_d"]


@pytest.mark.usefixtures("base_install")
def test_by_default_what_cannot_run_says_what_it_needs():
    summary = json.loads(json.dumps(score(REFERENCES, CANDIDATES).summary(), allow_nan=False))
    assert summary["cider_d"] > 0
    assert summary["meteor"] is summary["spice"] is None
    assert "java" in summary["unavailable"]["meteor"].lower()
    assert "spaCy" in summary["unavailable"]["spice"]


@pytest.mark.usefixtures("base_install")
def test_one_item_gets_a_message_in_place_of_cider():
    scores = score({1: ["cut it"]}, {1: "cut it"})
    assert "needs a corpus" in scores.unavailable["cider"]
    assert "cider_d" not in scores.values
    assert scores.intervals == {}
    with pytest.raises(InputError, match="needs a corpus"):
        score({1: ["cut it"]}, {1: "cut it"}, ["cider"])


def test_the_signature_has_the_settings():
    assert score(REFERENCES, CANDIDATES, ["rouge"], tokenized=True, seed=3).signature == (
        f"trocar:{__version__}|tokenizer:none|references:1-2|rouge:beta=1.2"
        "|resamples:1000,items|seed:3"
    )


def test_systems_are_scored_on_the_ids_that_all_have():
    systems = {"all": CANDIDATES, "some": {1: "clip it", 2: "lift"}}
    found = score_systems(REFERENCES, systems, ["rouge"])
    assert found["all"].ids == found["some"].ids == ["1", "2"]
    assert found["all"].unmatched == ["10"]
