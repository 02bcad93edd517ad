"""Nobody gets a link, an answer to gold or the study's files who was not meant to."""

import json
import os
import pty
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import trocar
from tests.support.prolific import Visitor
from tests.support.studies import Worker, client_for
from trocar.errors import InputError
from trocar.study.enums import Role, Use
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.workflows import recruiting, studies
from trocar.workflows.datasets import read_dataset


def test_only_its_owner_can_read_a_study_or_a_backup(tmp_path):
    usual = os.umask(0o022)
    try:
        folder = trocar.init_study(tmp_path / "study")
        copy = trocar.backup(folder)
    finally:
        os.umask(usual)
    for path in (folder, folder / "study.db", copy, copy / "study.db"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_a_backup_cannot_open_the_live_study_but_lets_everybody_in_once_restored(
    database, study, tmp_path
):
    owners, worker = links.personal_token(study, Role.OWNER, "owner"), Visitor(study)
    entry = recruiting.entry_link(study, address="https://testserver").replace("https", "http")
    worker.enter(f"{entry}007")
    worker.train()
    worker.sit()
    code, first = worker.code(), trocar.backup(study, tmp_path / "first")
    assert study.key.encode() not in (first / "study.db").read_bytes()
    for listed in (each for each in studies.list_links(first) if each.link):
        assert client_for(study).get(listed.link).status_code == 403

    with open_study(trocar.backup(first, tmp_path / "second")) as restored:
        assert client_for(restored).get(f"/join/{owners}").url.path == "/owner/home"
        assert client_for(restored).get(f"{entry}008").url.path == "/work"
        worker.reconnect(restored)
        assert worker.code() == code


@pytest.mark.parametrize("on_a_terminal", [True, False])
def test_serve_prints_the_owners_link_on_a_terminal_only_and_makes_no_open_link(
    study, on_a_terminal
):
    reading, writing = pty.openpty() if on_a_terminal else os.pipe()
    command = [Path(sys.executable).with_name("trocar"), "serve", study.folder, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=writing, stderr=writing) as server,
        os.fdopen(reading) as output,
    ):
        os.close(writing)
        said = output.readline() + output.readline()
        server.terminate()
    assert ("/join/" in said, "trocar invite" in said) == (on_a_terminal, not on_a_terminal)
    assert all(link.person for link in studies.list_links(study))


def test_a_platforms_link_opens_no_open_link(study):
    recruiting.entry_link(study, address="https://study.example.org")
    assert [link.link for link in studies.list_links(study)] == [None]


@pytest.mark.parametrize(
    "address", ["http://lab.example.org", "http://192.168.1.5:8000", "http://127.0.0.1.example.org"]
)
def test_plain_http_off_this_machine_needs_a_trusted_network(study, address):
    for make in (
        lambda **more: trocar.invite(study, ["ann"], address=address, **more)["ann"],
        lambda **more: studies.open_link(study, address=address, **more),
        lambda **more: recruiting.entry_link(study, address=address, **more),
    ):
        with pytest.raises(InputError, match="over HTTPS"):
            make()
        assert make(trusted_network=True).startswith(address)
    for own in ("http://localhost:8000", "http://[::1]:8000"):
        assert trocar.invite(study, ["ann"], address=own)


def test_the_answers_that_grade_workers_leave_only_when_asked_for(study, tmp_path, cli):
    Worker(study).sit()
    secret = {f.image.name for f in list_frames(study) if f.use in (Use.GOLD, Use.QUALIFICATION)}

    def exported(*options):
        cli("export", study.folder, "-o", tmp_path / "out.json", *options)
        images = json.loads((tmp_path / "out.json").read_text())["images"]
        return {Path(image["file_name"]).name for image in images}

    assert secret <= exported("--include", "gold")
    assert not secret & (exported() | {path.name for path in tmp_path.glob("images/*")})
    assert not secret & {record.image.name for record in read_dataset(study).records}
    frames = trocar.write_report(study).tables["frames"].to_csv()
    assert not any(Path(name).stem in frames for name in secret)
