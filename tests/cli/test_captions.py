import csv
import json

import pytest

from trocar.errors import InputError
from trocar.workflows.scores import score_captions

REFERENCES = {item: [f"Clip duct {item} with care.", "Clip it."] for item in range(12)}
CANDIDATES = {item: f"clip duct {item} with care" for item in REFERENCES}
OTHER = dict.fromkeys(REFERENCES, "lift the liver")
METRICS = "bleu,rouge,cider"


@pytest.fixture
def files(tmp_path):
    """References by id, candidates as COCO results, and another system's."""
    results = [{"image_id": item, "caption": text} for item, text in CANDIDATES.items()]
    paths = [tmp_path / f"{name}.json" for name in ("refs", "cands", "other")]
    for path, document in zip(paths, [REFERENCES, results[::-1], OTHER], strict=True):
        path.write_text(json.dumps(document))
    return paths


@pytest.mark.slow
def test_json_has_the_scores_at_the_top_and_agrees_with_the_library(cli, files):
    printed = json.loads(cli("score", *files[:2], "--metrics", METRICS, "--json").stdout)
    assert list(printed)[:6] == ["bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l", "cider_d"]
    assert printed["bleu_4"] == pytest.approx(1)
    summary = score_captions(REFERENCES, CANDIDATES, METRICS).summary()
    assert printed == json.loads(json.dumps(summary))


def test_a_paired_test_by_procedure_with_each_items_scores(cli, files, tmp_path):
    groups, items = tmp_path / "groups.csv", tmp_path / "items.csv"
    groups.write_text("item,procedure\n" + "".join(f"{i},case {i % 10}\n" for i in REFERENCES))
    options = ["--against", files[2], "--groups", groups, "--per-item", items, "--json"]
    printed = json.loads(cli("score", *files[:2], "--metrics", "rouge", *options).stdout)
    assert printed["resampled"] == "groups"
    assert printed["against"] == {"rouge_l": 0}
    assert printed["differences"]["rouge_l"]["value"] == 1
    assert printed["differences"]["rouge_l"]["p_value"] < 0.05
    rows = csv.DictReader(items.read_text().splitlines())
    assert {int(row["item"]): float(row["rouge_l"]) for row in rows} == dict.fromkeys(REFERENCES, 1)


def test_each_items_scores_never_take_the_place_of_an_input(files, tmp_path):
    (groups := tmp_path / "groups.csv").write_text("id,Operation\n0,VID1\n1,vid 1\n")
    scored = score_captions(*files[:2], "rouge", against=files[2], groups=groups)
    (link := tmp_path / "link.csv").symlink_to(groups)
    for path in [*files, groups, link]:
        before = path.read_bytes()
        with pytest.raises(InputError, match="is an input"):
            scored.write_items(path)
        assert path.read_bytes() == before


def test_the_table_names_what_could_not_run(cli, files, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    printed = cli("score", *files[:2], "--against", files[2]).stdout
    for expected in ["rouge_l  1.000", "+1.000", "No meteor: ", "No spice: ", "tokenizer:ptb"]:
        assert expected in printed


def test_a_named_metric_that_cannot_run_is_an_error(cli, files, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = cli("score", *files[:2], "--metrics", "meteor", "--json", fails=True)
    assert "METEOR needs" in done.stderr
    assert not done.stdout
