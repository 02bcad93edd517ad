import json

import pytest
from typer.testing import CliRunner

from tests.crowd.tables import table_of
from trocar.cli.labels import app


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture
def labels(tmp_path):
    table_of("aab", "bbb", "ab").to_csv(tmp_path / "labels.csv", index=False)
    return tmp_path / "labels.csv"


def test_agreement_as_json(cli, labels, tmp_path):
    (truth := tmp_path / "truth.csv").write_text("item,label\ni0,a\ni1,a\ni2,a\n")
    options = "--truth", truth, "--intervals", "--subsample", 3, "--json"
    result = json.loads(cli("agreement", labels, *options).stdout)
    assert (result["accuracy"], result["level"], result["icc"]) == (0.5, "nominal", None)
    assert result["percent_agreement"] == pytest.approx((2 / 3 + 1 + 1 / 2) / 3)
    assert result["intervals"]["accuracy"] == [0, 1]
    for figure in ("fleiss_kappa", "krippendorff_alpha"):
        assert result["subsamples"][0][figure]["mean"] == pytest.approx(result[figure])


def test_agreement_for_people_says_why_a_figure_is_missing(labels):
    options = "--intervals", "--subsample", 2, "--with-replacement"
    lines = run("agreement", labels, *options).splitlines()
    assert lines[0] == "8 labels, 3 items, 3 workers"
    assert lines[5].split()[-3:] == ["-", "-", "-"]
    assert lines[6::2] == [
        "Note: Accuracy is undefined: no references were given.",
        "Note: Subsamples draw labels, with replacement.",
    ]


def test_consensus_writes_labels_and_workers(cli, labels, tmp_path):
    out, workers = tmp_path / "out.csv", tmp_path / "workers.csv"
    done = cli("consensus", labels, "--method", "majority", "-o", out, "--workers", workers)
    assert out.read_text().splitlines() == [
        "item,label,confidence,tie",
        "i0,a,0.666667,False",
        "i1,b,1.0,False",
        "i2,a,0.5,True",
    ]
    assert workers.read_text().startswith("worker,reliability\nw0,0.72")
    assert "Items that are tied: 1." in done.stdout


def test_consensus_of_clicks_under_other_headings_as_json(tmp_path):
    (clicks := tmp_path / "clicks.csv").write_text("pic,who,part,u,v\n1,ann,tip,3,4\n")
    headings = {"item": "pic", "worker": "who", "keypoint": "part", "x": "u", "y": "v"}
    options = [f"--{name}-column={heading}" for name, heading in headings.items()]
    printed = run("consensus", clicks, *options, "-o", tmp_path / "out.csv", "--json")
    assert json.loads(printed)["workers"] == [{"worker": "ann", "precision_px": None}]
    assert (tmp_path / "out.csv").read_text() == "item,keypoint,x,y,spread_px\n1,tip,3.0,4.0,0.0\n"


def test_an_unknown_method_is_one_sentence(cli, labels, tmp_path):
    done = cli("consensus", labels, "--method", "best", "-o", tmp_path / "out.csv", fails=True)
    assert done.stderr.startswith("Error: There is no method 'best' for labels.")
    assert not (tmp_path / "out.csv").exists()


@pytest.fixture
def skill(tmp_path):
    rows = [
        "a,depth,1,2",
        "b,depth,3,3",
        "c,depth,5,4",
        "a,speed,2,2",
        "b,speed,1,3",
        "c,speed,4,5",
    ]
    (path := tmp_path / "skill.csv").write_text("\n".join(["clip,domain,ann,bo", *rows]))
    return path


def test_ratings_as_json_for_each_value_of_a_column(skill):
    parts = json.loads(run("agreement", skill, "--by", "domain", "--level", "interval", "--json"))
    assert list(parts) == ["depth", "speed"]
    depth = parts["depth"]
    assert depth["alpha_by_level"] == {depth["level"]: depth["krippendorff_alpha"]}
    assert list(depth["icc"]) == ["icc1", "icc2", "icc3", "icc1k", "icc2k", "icc3k"]
    assert depth["weighted_kappa"] == pytest.approx(1 - 2 / 10)


def test_each_figure_stands_under_its_level(skill):
    lines = run("agreement", skill, "--item-column", "clip+domain").splitlines()
    rows = {line.split("  ")[0]: line for line in lines[2:]}
    starts = [lines[1].index(level) for level in ("nominal", "ordinal", "interval")]

    def filled(title):
        return [rows[title][start] != " " for start in starts]

    assert filled("Fleiss' kappa") == [True, False, False]
    assert filled("Krippendorff's alpha") == [True, True, True]
    assert filled("Weighted kappa") == [False, True, False]
    assert filled("ICC(2,1) agreement") == [False, False, True]


def test_consensus_of_the_named_raters_on_a_scale(skill, tmp_path):
    options = "--by", "domain", "--rater", "ann", "--order", "1,2,3,4", "--missing", 5
    run("consensus", skill, *options, "-o", tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert (lines[0], len(lines)) == ("domain,item,score,low,high,ratings", 6)


def test_pairs_have_a_split_half_reliability(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("worker,one,two,label\nx,a,b,a\nx,b,c,b\n")
    options = "--left-column", "one", "--right-column", "two"
    assert run("agreement", path, *options).startswith("2 comparisons, 3 items, 1 workers")
    assert "split_half" in json.loads(run("agreement", path, *options, "--json"))
