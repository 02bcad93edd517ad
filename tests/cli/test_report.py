import json

from typer.testing import CliRunner

from tests.support.studies import Worker
from trocar.cli import app
from trocar.workflows.studies import init_study


def report(*arguments):
    done = CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_json_has_the_headline_and_the_comparison(study, tmp_path):
    for _ in range(3):
        Worker(study).sit()
    options = "--compare", study.folder, "-o", tmp_path / "out.html", "--json"
    result = json.loads(report(study.folder, *options))
    assert result["path"] == str(tmp_path / "out.html")
    assert result["percent_agreement"] == 1
    assert result["fleiss_kappa"] is result["accuracy"] is result["tip_error_px"] is None
    assert result["comparison"][0]["difference"] == 0


def test_the_headline_is_printed_with_the_path(tmp_path):
    printed = report(init_study(tmp_path / "study"))
    assert "Fleiss' kappa" in printed
    assert str(tmp_path / "study" / "report" / "index.html") in printed
