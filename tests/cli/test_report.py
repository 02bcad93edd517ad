import json

from typer.testing import CliRunner

from tests.support.studies import Worker
from trocar.cli import app


def test_json_has_the_headline_and_the_comparison(cli, study, tmp_path):
    Worker(study).sit()
    options = "--compare", study.folder, "-o", tmp_path / "out.html", "--json"
    result = json.loads(cli("report", study.folder, *options).stdout)
    assert result["path"] == str(tmp_path / "out.html")
    assert result["percent_agreement"] == 1
    assert result["fleiss_kappa"] is result["accuracy"] is result["tip_error_px"] is None
    assert result["comparison"][0]["difference"] == 0


def test_the_headline_is_printed_with_the_path(study):
    printed = CliRunner().invoke(app, ["report", str(study.folder)]).stdout
    assert "Fleiss' kappa" in printed
    assert str(study.folder / "report" / "index.html") in printed
