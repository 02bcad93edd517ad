import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trocar.models.instruct.recipe import Text, load_recipe
from trocar.models.instruct.text import Normaliser
from trocar.models.instruct.vocabulary import END, UNKNOWN, Vocabulary


@pytest.mark.parametrize(
    ("raw", "plain", "with_numbers"),
    [
        ("Take an X-ray (gently).", "take an x ray gently", None),
        (
            "They aren\N{RIGHT SINGLE QUOTATION MARK}t; it's the patient's",
            "they are not it is the patient",
            None,
        ),
        ("Split the rectus m. w/o cautery", "split the rectus muscle without cautery", None),
        ("Give i.v. fluid, then CO2", "give intravenous fluid then co2", None),
        ("Cut 5mm, then 2.5 mm with 3-0", "cut mm then mm with", "cut 5 mm then 2.5 mm with 3-0"),
        ("Walk 5 m.", "walk m", "walk 5 m"),
        ("पित्त नली को काटें।", "पित्त नली को काटें", None),
        ("İnce damar", "ince damar", None),
        ("切断胆管2厘米。", "切 断 胆 管 厘 米", "切 断 胆 管 2 厘 米"),
        ("Go .5 or 1½ cm at 45°", "go or cm at", "go .5 or 1 1/2 cm at 45 °"),
        ("Keep <12 mmHg, at -2 D", "keep mmhg at d", "keep < 12 mmhg at -2 d"),
        ("Use 0.9%, 1:1000, 10² times", "use times", "use 0.9 % 1:1000 10^2 times"),
        ("Wait 2\N{EN DASH}3 s. Stage-2", "wait s stage", "wait 2-3 s stage 2"),
        ("one\rtwo\u2028three|||four", "one two three four", None),
    ],
)
def test_normalising(raw, plain, with_numbers):
    assert Normaliser(Text())(raw) == plain
    assert Normaliser(Text(keep_numbers=True))(raw) == (with_numbers or plain)


def test_users_extend_and_override_the_abbreviations():
    normalise = Normaliser(Text(abbreviations={"GB": "gallbladder", "a.": "a"}))
    assert normalise("Lift the GB. Give vitamin A.") == "lift the gallbladder give vitamin a"


@given(st.text())
def test_any_text_becomes_plain_words(text):
    plain = Normaliser(Text())(text)
    assert plain == " ".join(plain.split())
    assert not any(unicodedata.category(letter)[0] in "PS" for letter in plain)


@pytest.mark.parametrize("name", ["fast", "sigformer", "soft-attention", "lstm", "bi-rnn"])
def test_only_the_papers_recipes_drop_numbers(name):
    plain = Normaliser(load_recipe(name).text)("Cut 2 cm from the duct")
    assert plain == ("cut 2 cm from the duct" if name == "fast" else "cut cm from the duct")


def test_rare_words_are_unknown():
    vocabulary = Vocabulary.count(["cut the duct", "cut the vein"], min_count=2)
    ids = vocabulary.encode("cut the duct")
    assert ids[2:] == [UNKNOWN, END]
    assert vocabulary.decode(ids) == "cut the"
