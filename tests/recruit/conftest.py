import shutil

import pytest

from tests.support.openapi import Description
from tests.support.prolific import PROJECT, TOKEN, MockProlific, Participant, serving
from tests.support.studies import make_study
from trocar.recruit.prolific import TOKEN_VARIABLE, URL_VARIABLE
from trocar.study.folder import Study
from trocar.workflows import recruiting


@pytest.fixture(scope="session")
def description(data):
    return Description(data / "prolific-openapi.yml")


@pytest.fixture
def mock(description, monkeypatch):
    """Tests have a token only through this fixture, which sends it to loopback."""
    mock = MockProlific(description)
    with serving(mock) as address:
        monkeypatch.setenv(URL_VARIABLE, address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
        yield mock
    assert not mock.violations


def paid_study(folder):
    """The test pays 50 cents, an assignment 100, and the first 10 more."""
    return make_study(folder, qualification_cents=50)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    with paid_study(tmp_path_factory.mktemp("original") / "study") as made:
        return made.folder


@pytest.fixture
def study(request, original, tmp_path):
    """A copy, which is quicker. A test of each kind of database gets a new one."""
    folder = tmp_path / "study"
    anew = "database" in request.fixturenames
    with paid_study(folder) if anew else Study(shutil.copytree(original, folder)) as opened:
        yield opened


@pytest.fixture
def offer(study, mock):
    def offer(places=9):
        return recruiting.offer(
            study.folder,
            project=PROJECT,
            address="http://testserver",
            qualification=recruiting.Offer(places, minutes=3),
            main=recruiting.Offer(places, minutes=7),
        )

    return offer


@pytest.fixture
def offered(offer):
    return offer()


@pytest.fixture
def participant(study, mock, offered):
    return lambda name: Participant(study, mock, offered, name)
