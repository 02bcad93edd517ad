"""What a choice, a scale and a comparison each accept, and make of several answers."""

import random

import pytest
from pydantic import ValidationError

from tests.support.questions import BLUR, BRIGHTER, SMOKE
from trocar.dataset import Answer, Answers, Record
from trocar.errors import InputError
from trocar.formats.answers_import import read_answer_table
from trocar.protocol import Protocol
from trocar.questions import kinds_of

SIZE = 160, 120
SEEN = SMOKE | {"id": "seen", "options": ["duct", "artery", "plate"], "multiple": True}
PAIN = BLUR | {"steps": [], "range": [0, 100]}


def protocol_of(*questions, task=None, **settings):
    tasks = [{"id": "view"} | (task or {})]
    usual = {"format": 1, "title": "T", "consent": {"text": "Yes?"}, "tasks": tasks}
    return Protocol.model_validate(usual | {"questions": questions} | settings)


def kind_of(question, **settings):
    return kinds_of(protocol_of(question, **settings))[question["id"]]


def given(*values):
    return tuple(Answer(f"worker-{at}", value) for at, value in enumerate(values))


@pytest.mark.parametrize(
    ("question", "answer", "stored"),
    [
        (SMOKE, "yes", "yes"),
        (SMOKE | {"cant_tell": True}, "can't tell", "can't tell"),
        (SEEN, ["plate", "duct", "duct"], ("duct", "plate")),
        (SEEN, [], ()),
        (BLUR, 5.0, 5),
        (PAIN, 12.5, 12.5),
        (PAIN, 0, 0),
        (BRIGHTER, "neither", "neither"),
    ],
)
def test_a_sound_answer_has_one_stored_form(question, answer, stored):
    kind = kind_of(question)
    assert kind.load(kind.dump(kind.read(answer, SIZE))) == stored


@pytest.mark.parametrize(
    ("question", "answer", "reason"),
    [
        (SMOKE, "maybe", "no option 'maybe'. Choose from: yes, no"),
        (SMOKE, "can't tell", "no option"),
        (SMOKE, ["yes"], "takes one option"),
        (SEEN, "duct", "takes a list"),
        (SEEN | {"cant_tell": True}, ["duct", "can't tell"], "no option"),
        *((BLUR, off, "a whole number from 1 to 5") for off in (0, 6, 2.5, float("nan"), 10**400)),
        *((BLUR, other, "blur") for other in (True, "3", [3], None)),
        (PAIN, 100.1, "a number from 0 to 100"),
        (BRIGHTER, "both", "brighter"),
        (BRIGHTER | {"neither": False}, "neither", "takes left or right"),
    ],
)
def test_any_other_is_refused_with_the_reason(question, answer, reason):
    with pytest.raises(InputError, match=reason):
        kind_of(question).read(answer, SIZE)


@pytest.mark.parametrize(
    ("questions", "reason"),
    [
        ([SMOKE | {"options": ["yes"]}], "at least 2"),
        ([SMOKE | {"options": ["yes", "Yes"]}], "the answer 'yes' twice"),
        ([BLUR | {"range": [0, 1]}], "either steps or a range"),
        ([PAIN | {"range": [1, 0]}], "from low to high"),
        ([BLUR | {"asked_if": {"smoke": "yes"}}, SMOKE], "come before it"),
        ([SMOKE, BLUR | {"asked_if": {"smoke": "ja"}}], "has only: 'yes', 'no'"),
        ([SMOKE | {"must_watch": True}], "needs item_type"),
        ([BRIGHTER, SMOKE], "compares two"),
        ([], "asks nothing"),
    ],
)
def test_settings_that_make_no_sense_are_refused(questions, reason):
    with pytest.raises(ValidationError, match=reason):
        protocol_of(*questions)


@pytest.mark.parametrize(
    ("question", "reference", "passing"),
    [
        (BLUR, 2, [1, 2, 3]),
        (BLUR | {"tolerance": 0}, 2, [2]),
        (BLUR | {"steps": ["a", "b", "c"]}, 2, [2]),
        (PAIN | {"range": [0, 10]}, 3, [2, 3, 4]),
    ],
)
def test_a_rating_passes_within_its_tolerance(question, reference, passing):
    kind = kind_of(question)
    assert [at for at in range(1, 6) if not kind.mistakes(at, reference, SIZE)] == passing


@pytest.mark.parametrize(
    ("ratings", "wanted", "disputed"),
    [
        ([4], 3, False),
        ([3, 3, 4], 3, False),
        ([2, 3, 4], 4, False),
        ([2, 3, 4, 3], 4, False),
        ([2, 3, 4, 2, 4], 5, False),
        ([1, 5, 1, 5, 3], 5, True),
    ],
)
def test_ratings_stop_once_their_mean_is_firm(ratings, wanted, disputed):
    demand = kind_of(BLUR).demand(given(*ratings), SIZE, most=5)
    assert (demand.wanted, demand.disputed) == (wanted, disputed)


def test_several_options_are_voted_on_one_by_one():
    """No two workers give the same set, and yet every option is clear."""
    kind = kind_of(SEEN | {"options": [*"abcde"]})
    answers = given(*(tuple("abcde".replace(left_out, "")) for left_out in "abcde"))
    records = [Record("1.jpg", answers={"seen": Answers(answers)}), Record("2.jpg")]
    assert not kind.demand(answers, SIZE, most=5).disputed
    merged, unanswered = kind.merge(records, "majority")
    assert (merged.value, unanswered) == (tuple("abcde"), None)


def test_no_rule_asks_for_more_than_the_most_or_fewer_than_there_are():
    rng = random.Random(0)
    for question, values in ((BLUR, range(1, 6)), (PAIN, range(101)), (SEEN, [(), ("duct",)])):
        kind = kind_of(question)
        for _ in range(200):
            most = rng.randint(1, 9)
            answers = given(*rng.choices(values, k=rng.randint(1, most)))
            demand = kind.demand(answers, SIZE, most)
            assert len(answers) <= demand.wanted <= most
            assert not demand.disputed or len(answers) == most


def test_imported_options_that_are_the_same_number_stay_apart(tmp_path):
    protocol = protocol_of(SMOKE | {"options": ["1.1", "1.10", "2"]})
    (path := tmp_path / "a.csv").write_text("item,smoke\na,1.1\nb,1.10\nc,2.0\n")
    assert [*read_answer_table(path, protocol, {}, ()).answers.values()] == ["1.1", "1.10", "2"]


def test_two_ratings_for_one_answer_are_refused_for_that_reason():
    with pytest.raises(InputError, match="takes one answer, and has 2"):
        kind_of(BLUR).from_cells(["3", "4"])
