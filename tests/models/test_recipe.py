from pathlib import Path

import pytest

from trocar.errors import InputError
from trocar.models.instruct.recipe import load_recipe
from trocar.models.schedule import learning_rate


@pytest.mark.parametrize(
    ("name", "epochs", "batch", "rate", "self_critical"),
    [
        ("sigformer", 50, 16, 3e-4, 10),
        ("lstm", 70, 16, 5e-4, 0),
        ("soft-attention", 50, 16, 5e-4, 10),
        ("bi-rnn", 50, 10, 5e-4, 0),
    ],
)
def test_recipes_have_the_papers_settings(name, epochs, batch, rate, self_critical):
    recipe = load_recipe(name)
    first, second = recipe.cross_entropy, recipe.self_critical
    assert (first.epochs, first.batch, first.learning_rate) == (epochs, batch, rate)
    assert (second.epochs, second.batch, second.learning_rate) == (self_critical, 5, 1e-5)
    assert (recipe.text.max_words, recipe.text.min_count) == (16, 5)


def test_the_rate_rises_for_20000_steps_and_then_falls():
    settings = load_recipe("sigformer").cross_entropy
    rates = [learning_rate(settings, step, 10**5) for step in (10_000, 20_000, 80_000)]
    assert rates == pytest.approx([1.5e-4, 3e-4, 1.5e-4])


def test_a_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "lstm"\n[cross_entropy]\nepochs = 3')
    settings = load_recipe(tmp_path / "mine.toml").cross_entropy
    assert (settings.epochs, settings.learning_rate) == (3, 5e-4)


def test_a_misspelt_key_is_refused_by_name(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "fast"\n[model]\nwidht = 3')
    with pytest.raises(InputError, match=r"unknown key 'model\.widht'"):
        load_recipe(tmp_path / "mine.toml")


def test_every_setting_is_in_the_manual():
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "training.md").read_text() + (docs / "pretrained.md").read_text()
    settings = load_recipe("sigformer").model_dump(exclude={"name"})
    names = [
        *settings,
        *(key for table in settings.values() if isinstance(table, dict) for key in table),
    ]
    assert [name for name in names if f"`{name}`" not in manual] == []
