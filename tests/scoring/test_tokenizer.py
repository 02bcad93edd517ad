import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.scoring import score, tokenize

INSTRUCTIONS = [
    "Take an X-ray (gently), 5 mm away; they aren't near the rectus m. at all.",
    "Use 3-0 Vicryl and/or 4/0 silk, a #11 blade, and 1,000.5 mL of 0.9% saline.",
    "Give 5mg/kg b.i.d., e.g. at 10:30, as Dr. Lee's chart says (Fig. 3).",
    "You can't and cannot cut at 12 o'clock... It's the patients' \"safe\" zone!",
    "Make a 2.5cm or 1.5-inch cut -- approx. 5-10 mm deep [see H&E], at 45°.",
    "Don\N{RIGHT SINGLE QUOTATION MARK}t push the I/A tip\N{EM DASH}wait, naïve café ±2 µm?",
]


def test_surgical_text_comes_out_as_from_the_java_tokeniser():
    module = pytest.importorskip("pycocoevalcap.tokenizer.ptbtokenizer")
    if not shutil.which("java"):
        pytest.skip("needs Java")
    expected = module.PTBTokenizer().tokenize({0: [{"caption": text} for text in INSTRUCTIONS]})
    assert [" ".join(tokenize(text)) for text in INSTRUCTIONS] == expected[0]


def test_thumb_comes_out_as_from_the_java_tokeniser(read_scores, thumb, oracle):
    raw, (references, candidates) = read_scores("thumb/raw"), thumb
    same = [
        tokenize(text) == expected.split()
        for item in references
        for text, expected in zip(
            [raw["cands"][item], *raw["refs"][item]],
            [candidates[item], *references[item]],
            strict=True,
        )
    ]
    assert sum(same) >= 0.99 * len(same)
    for key, value in score(raw["refs"], raw["cands"], ["bleu", "rouge", "cider"]).values.items():
        assert value == pytest.approx(oracle[0][key], rel=0.001)


@pytest.mark.parametrize("gap", ["\n", "\r", "\r\n", "\u2028", "\x85", "\t", "\xa0", "\0"])
def test_any_break_is_a_space(gap):
    assert tokenize(f"clip{gap}it") == ["clip", "it"]


def test_accents_match_however_they_are_composed():
    assert tokenize("Me\N{COMBINING ACUTE ACCENT}niere") == ["méniere"]


@given(st.text())
def test_no_token_is_empty_or_holds_a_space(text):
    tokens = tokenize(text)
    assert " ".join(tokens).split() == tokens


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("पित्त नली को काटें।", "पित्त नली को काटें"),
        ("İnce kanalı kes.", "ince kanalı kes"),  # noqa: RUF001
        ("切断CBD。", "切 断 cbd"),
        ("اِقطَع القناة،", "اِقطَع القناة"),
        ("می\N{ZERO WIDTH NON-JOINER}برم", "میبرم"),
        ("담관을 자른다.", "담관을 자른다"),
    ],
)
def test_other_scripts_keep_their_letters_and_lose_their_punctuation(text, words):
    assert tokenize(text) == words.split()
