import json

import pytest

from tests.crowd.tables import table_of


@pytest.fixture
def labels(tmp_path):
    table_of("aab", "bbb", "ab").to_csv(tmp_path / "labels.csv", index=False)
    return tmp_path / "labels.csv"


def test_agreement_as_json(cli, labels, tmp_path):
    (truth := tmp_path / "truth.csv").write_text("item,label\ni0,a\ni1,a\ni2,a\n")
    options = "--truth", truth, "--intervals", "--subsample", 3, "--json"
    result = json.loads(cli("agreement", labels, *options).stdout)
    assert (result["accuracy"], result["notes"]) == (0.5, [])
    assert result["percent_agreement"] == pytest.approx((2 / 3 + 1 + 1 / 2) / 3)
    assert result["intervals"]["accuracy"] == [0, 1]
    for figure in ("fleiss_kappa", "krippendorff_alpha"):
        assert result["subsamples"][0][figure]["mean"] == pytest.approx(result[figure])


def test_agreement_for_people_says_why_a_figure_is_missing(cli, labels):
    options = "--intervals", "--subsample", 2, "--with-replacement"
    lines = cli("agreement", labels, *options).stdout.splitlines()
    assert lines[0] == "8 labels, 3 items, 3 workers"
    assert lines[5].split()[-3:] == ["-", "-", "-"]
    assert lines[6:] == [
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


def test_consensus_of_clicks_under_other_headings_as_json(cli, tmp_path):
    (clicks := tmp_path / "clicks.csv").write_text("pic,who,part,u,v\n1,ann,tip,3,4\n")
    headings = {"item": "pic", "worker": "who", "keypoint": "part", "x": "u", "y": "v"}
    options = [f"--{name}-column={heading}" for name, heading in headings.items()]
    done = cli("consensus", clicks, *options, "-o", tmp_path / "out.csv", "--json")
    assert json.loads(done.stdout)["workers"] == [{"worker": "ann", "precision_px": None}]
    assert (tmp_path / "out.csv").read_text() == "item,keypoint,x,y,spread_px\n1,tip,3.0,4.0,0.0\n"


def test_an_unknown_method_is_one_sentence(cli, labels, tmp_path):
    done = cli("consensus", labels, "--method", "best", "-o", tmp_path / "out.csv", fails=True)
    assert done.stderr.startswith("Error: There is no method 'best' for labels.")
    assert not (tmp_path / "out.csv").exists()
