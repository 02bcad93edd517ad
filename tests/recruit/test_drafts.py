import json

import pytest
from jsonschema import ValidationError

from tests.support.prolific import PROJECT, TOKEN
from tests.support.studies import edit_protocol
from trocar.errors import InputError
from trocar.recruit import prolific
from trocar.study.people import identities, roster
from trocar.workflows import recruiting


def test_the_command_makes_a_group_and_two_drafts(study, mock, cli):
    options = ["--project", PROJECT, "--address", "https://lab.example/", "--json"]
    done = cli("recruit", "prolific", study.folder, *options, "--minutes", 7, "--test-minutes", 3)
    made = json.loads(done.stdout)
    test, main = mock.studies[made["qualification"]], mock.studies[made["main"]]
    assert (test["reward"], main["reward"]) == (50, 100)
    assert main["filters"][0]["selected_values"] == list(mock.groups) == [made["group"]]
    assert main["submissions_config"] == {"max_submissions_per_participant": -1}
    for draft in (test, main):
        assert draft["content_warnings"] == ["explicit"]
        assert draft["external_study_url"].startswith("https://lab.example/prolific/")
        assert "AUTOMATICALLY_APPROVE" not in str(draft)
    assert made["warnings"] == []
    assert not any(TOKEN.encode() in file.read_bytes() for file in study.folder.glob("study.*"))


def test_a_second_run_updates_drafts_and_keeps_edits(study, mock, offer):
    first = offer()
    mock.studies[first.main] |= {"description": "Ours", "internal_name": "Renamed"}
    mock.studies[first.qualification]["status"] = "ACTIVE"
    edit_protocol(study.folder, assignment_cents=150)
    second = offer(places=40)
    assert (len(mock.groups), list(mock.studies)) == (1, [second.qualification, second.main])
    main = mock.studies[second.main]
    assert (main["reward"], main["total_available_places"]) == (150, 40)
    assert main["description"] == "Ours"
    assert "qualification study has been published" in second.warnings[0]


def test_a_run_whose_reply_was_lost_makes_no_duplicate(mock, offer):
    for number in range(5):  # Ours will be on a later page.
        mock.studies[f"old{number}"] = {"id": f"old{number}", "name": "Old", "reward": 1}
    mock.faults["/v1/studies/"] = lambda route: route() and None
    with pytest.raises(prolific.NoAnswerError):
        offer()
    assert len(mock.studies) == 6
    offer()
    assert (len(mock.groups), len(mock.studies)) == (1, 7)


def test_bad_settings_are_refused_before_anything_is_made(study, mock, offer, monkeypatch):
    mock.currency = "GBP"
    with pytest.raises(InputError, match=r"pays in GBP, but pay\.currency is USD"):
        offer()
    edit_protocol(study.folder, currency='"GBP"', qualification_cents=0)
    with pytest.raises(InputError, match=r"set pay\.qualification_cents"):
        offer()
    monkeypatch.setenv(prolific.TOKEN_VARIABLE, "mistyped")
    with pytest.raises(prolific.NotDoneError, match="does not accept the token"):
        offer()
    monkeypatch.delenv(prolific.TOKEN_VARIABLE)
    with pytest.raises(InputError, match="as PROLIFIC_API_TOKEN"):
        offer()
    assert not mock.groups
    assert not mock.studies


def test_the_group_follows_who_is_qualified(study, mock, offered, participant):
    participant("ann").qualify()
    bob = participant("bob").qualify()
    mock.members[offered.group] = {"bob", "copiedthecode"}
    roster.revoke(study, identities.find(study, bob.name))
    assert recruiting.update_group(study.folder) == recruiting.Regrouped(1, added=1, removed=2)
    assert mock.members[offered.group] == {"ann"}


@pytest.mark.parametrize("body", [{"action": "PAY"}, {}, {"action": "APPROVE", "misspelt": 1}])
def test_the_mock_notices_a_request_that_is_not_as_described(description, body):
    with pytest.raises(ValidationError):
        description.check_request("post", "/api/v1/submissions/{id}/transition/", {}, body)
