"""Setting Prolific up from the owner's pages."""

import trocar
from tests.support.owners import job_of
from tests.support.prolific import PROJECT, TOKEN
from tests.support.studies import client_for
from trocar.recruit.prolific import TOKEN_VARIABLE
from trocar.study.enums import Role
from trocar.study.people import prolific_listing


def test_a_token_from_the_page_makes_the_drafts_and_is_in_no_page_or_backup(
    study, mock, monkeypatch, tmp_path
):
    monkeypatch.delenv(TOKEN_VARIABLE)
    owner = client_for(study, Role.OWNER)
    owner.post("/api/owner/prolific/token", json={"token": TOKEN}).raise_for_status()
    owner.post("/api/owner/address", json={"address": "https://study.example.org"})
    asked = {"project": PROJECT, "minutes": 7, "places": 9, "test_minutes": 3, "test_places": 9}
    job = job_of(study, owner.post("/api/owner/prolific/offer", json=asked))
    assert (job.failure, prolific_listing.load(study).project) == (None, PROJECT)
    page = owner.get("/owner/people").text
    assert "Update the drafts" in page
    assert TOKEN not in page
    copied = (file for file in trocar.backup(study, tmp_path / "copy").rglob("*") if file.is_file())
    assert not any(TOKEN.encode() in file.read_bytes() for file in copied)
