from collections import Counter

import numpy as np
import pytest

from tests.support.simulated_pairs import Crowd
from trocar.crowd.pairs import choose_pairs, pair_agreement, score_pairs
from trocar.errors import InputError


def distinct(pairs):
    return {frozenset(pair) for pair in pairs if len(set(pair)) == 2}


def test_every_item_is_shown_before_any_is_shown_twice():
    shown = Counter(item for pair in choose_pairs(range(100), 50) for item in pair)
    assert shown == Counter(range(100))


@pytest.mark.parametrize("a_round", [7, 49])
def test_the_fewest_pairs_that_can_connect_the_items_do(a_round):
    items = score_pairs(Crowd(50).answer_chosen(49, a_round=a_round)).items
    assert (len(items), items["group"].max()) == (50, 1)


@pytest.mark.parametrize("size", [0, 1, 2, 3, 25])
def test_no_pair_comes_twice_and_in_the_end_every_pair_has_come(size):
    asked = []
    while chosen := choose_pairs(range(size), 40, asked=asked):
        asked += chosen
    assert len(asked) == len(distinct(asked)) == size * (size - 1) // 2


def test_new_items_are_joined_first_and_withdrawn_ones_are_not_offered():
    table = Crowd(20).answer_chosen(60)
    chosen = choose_pairs(range(5, 23), 30, table)
    assert {20, 21, 22} <= set(np.ravel(chosen[:3]))
    assert np.min(chosen) >= 5
    assert len(distinct(chosen) - distinct(table[["left", "right"]].to_numpy())) == 30


def test_pairs_are_seeded_and_their_sides_are_random():
    table = Crowd(100).answer_random(500)
    chosen = choose_pairs(range(100), 200, table)
    assert chosen == choose_pairs(reversed(range(100)), 200, table)
    assert chosen != choose_pairs(range(100), 200, table, seed=1)
    score = score_pairs(table).items["score"]
    assert 0.4 < np.mean([score[left] > score[right] for left, right in chosen]) < 0.6


def test_chosen_pairs_rank_as_well_as_random_ones_with_70_percent_of_the_comparisons():
    crowd = Crowd(600)
    chosen = crowd.answer_chosen(600 * 14)
    assert crowd.ranking_quality(chosen) >= crowd.ranking_quality(crowd.answer_random(600 * 20))


def test_choosing_pairs_does_not_make_guesses_look_reliable():
    assert pair_agreement(Crowd(500, guessing=1).answer_chosen(3000)).split_half < 0.1


def test_a_negative_count_is_refused():
    with pytest.raises(InputError, match="-1 pairs"):
        choose_pairs("abc", -1)
