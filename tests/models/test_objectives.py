import math

import pytest
import torch
from torch import nn

from trocar.models.instruct.batch import Batch
from trocar.models.instruct.networks.captioner import Captioner
from trocar.models.instruct.networks.network import Network
from trocar.models.instruct.objectives import CrossEntropy, SelfCritical
from trocar.models.instruct.recipe import load_recipe
from trocar.models.instruct.vocabulary import END, START

CUT, DUCT, WITH, OTHER = 4, 5, 6, 7
CORPUS = [[[CUT, DUCT, END]], [[OTHER, END]], [[OTHER, WITH, OTHER, END]]]
BATCH_OF_ONE = Batch.of(torch.zeros(1, 1, 1))


class Bigram(Captioner):
    """The next word's logits are a row of a table, chosen by the last word."""

    def __init__(self):
        super().__init__()
        self.table = nn.Parameter(torch.zeros(8, 8))

    def encode(self, features):
        return [features]

    def start(self, memory, rows):
        return []

    def step(self, memory, state, word):
        return self.table[word], []


def recipe(**changes):
    return load_recipe("fast").changed({"precision": "fp32"} | changes)


def test_cross_entropy_counts_every_word_and_no_padding():
    objective = CrossEntropy(Network(Bigram()), recipe(text={"max_words": 3}))
    references = [CORPUS[1] + CORPUS[2], CORPUS[0]]
    assert objective.terms(references) == 2 + 4 + 3
    assert objective(Batch.of(torch.zeros(2, 1, 1)), references).shown == pytest.approx(
        9 * math.log(8)
    )


@pytest.mark.parametrize("baseline", ["greedy", "leave-one-out"])
def test_self_critical_training_learns_the_sentence_and_where_it_ends(baseline):
    torch.manual_seed(0)
    model = Bigram()
    settings = recipe(text={"max_words": 5}, self_critical={"samples": 16, "baseline": baseline})
    objective, optimiser = (
        SelfCritical(Network(model), settings, CORPUS),
        torch.optim.Adam(model.parameters(), 0.2),
    )
    for _ in range(60):
        optimiser.zero_grad()
        objective(BATCH_OF_ONE, CORPUS[:1]).words.backward()
        optimiser.step()
    assert model.table[[START, CUT, DUCT]].argmax(1).tolist() == [CUT, DUCT, END]


def test_a_sample_no_better_than_the_greedy_sentence_gives_no_gradient():
    model = Bigram()
    with torch.no_grad():
        model.table[[START, CUT, DUCT], [CUT, DUCT, END]] = 12
    torch.manual_seed(0)
    settings = recipe(self_critical={"samples": 1, "baseline": "greedy"})
    loss = SelfCritical(Network(model), settings, CORPUS)(BATCH_OF_ONE, CORPUS[:1])
    loss.words.backward()
    assert loss.shown == pytest.approx(-7.5)  # Three of CIDEr's four orders match, with END.
    assert not model.table.grad.any()
