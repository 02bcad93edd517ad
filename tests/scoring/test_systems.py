import json
import sys

import pytest

from trocar import __version__
from trocar.errors import InputError
from trocar.scoring import CiderD, score, score_systems

REFERENCES = {1: ["Clip the duct.", "Clip it."], 2: ["Lift the liver."], 10: ["Cut the artery."]}
CANDIDATES = {"10": "cut the artery", "2": "irrigate", "1": "clip the duct"}


@pytest.fixture
def base_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "spacy", None)


def test_items_are_matched_by_id_whatever_their_order_and_type():
    scores = score(REFERENCES, CANDIDATES, ["rouge"])
    assert scores.per_item == {"1": {"rouge_l": 1}, "2": {"rouge_l": 0}, "10": {"rouge_l": 1}}


def test_a_reference_with_no_candidate_is_refused_by_name():
    with pytest.raises(InputError, match=r"1 of the 3 .*: '2'\..*`subset=True`"):
        score(REFERENCES, {1: "clip the duct", 10: "cut the artery"}, ["rouge"])
    with pytest.raises(InputError, match="'10'"):
        score_systems(REFERENCES, {"all": CANDIDATES, "some": {1: "clip", 2: "lift"}}, ["rouge"])


def test_a_subset_names_what_it_left_out_and_is_signed_as_one(caplog):
    references, candidates = {**REFERENCES, 7: ["Wait."]}, {**CANDIDATES, "007": "wait"}
    scores = score(references, candidates, ["rouge"], subset=True)
    assert scores.signature.endswith("|subset:3/4")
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


def test_a_subset_is_the_ids_that_all_systems_have():
    systems = {"all": CANDIDATES, "some": {1: "clip it", 2: "lift"}}
    found = score_systems(REFERENCES, systems, ["rouge"], subset=True)
    assert found["all"].ids == found["some"].ids == ["1", "2"]
    assert found["all"].unmatched == ["10"]


@pytest.mark.parametrize("tokenized", [False, True])
@pytest.mark.parametrize(
    "sentences",
    [("切断胆囊管", "提起肝脏边缘"), ("ตัดท่อน้ำดี", "ยกตับขึ้น"), ("クリップをかける", "肝臓を上げる")],
)
def test_a_perfect_model_scores_perfectly_in_a_script_with_no_spaces(sentences, tokenized):
    written = dict(enumerate(sentences))
    scores = score(written, written, tokenized=tokenized)
    assert (scores.values["bleu_4"], scores.values["cider_d"]) == pytest.approx((1, 10))
    assert "another script" in scores.unavailable["spice"]


def test_words_that_the_user_has_set_apart_stay_whole():
    scores = score({1: "切断 胆囊管"}, {1: "切断 胆囊"}, ["rouge"], tokenized=True)
    assert scores.values["rouge_l"] == pytest.approx(0.5)


def test_the_reward_refuses_text_in_place_of_words():
    words = [[["clip", "it"]], [["lift", "it"]]]
    with pytest.raises(InputError, match="'clip it' where it needs"):
        CiderD([["clip it"], ["lift it"]])
    with pytest.raises(InputError, match="'clip it' where it needs"):
        CiderD(words).score(["clip it"], words[:1])


def test_a_negative_seed_is_refused_before_anything_is_scored():
    with pytest.raises(InputError, match="seed must be 0 or more"):
        score({1: ["clip the duct"]}, {1: "clip it"}, ["rouge"], seed=-1)
