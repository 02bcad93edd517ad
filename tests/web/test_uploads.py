"""Uploads, and the folders that a browser may name."""

import io
import json
import random
import shutil
import zipfile

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

import trocar
from tests.support.owners import TUS, UPLOADS, begin_upload, job_of, send_piece, upload
from tests.support.starting import Started
from tests.support.studies import client_for
from tests.support.videos import picture, write_video
from trocar.study.enums import JobState, Role
from trocar.study.media import uploads
from trocar.study.media.sources import list_sources
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.web.app import create_app

PIECE = 3 * 2**20


@pytest.fixture
def owner(study):
    return client_for(study, Role.OWNER)


def files_in(folder):
    return {p.name: p.read_bytes() for p in (folder / "trocar-uploads").rglob("*") if p.is_file()}


def write_noise(path, seed, size=2 * PIECE + 5):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(random.Random(seed).randbytes(size))
    return path


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def hold_after_one_piece(page):
    held = []

    def decide(route):
        is_later = route.request.headers.get("upload-offset", "0") != "0"
        held.append(route) if is_later else route.continue_()

    page.route(f"**{UPLOADS}*", decide)
    return held


def break_off(page, file):
    hold_after_one_piece(page)
    with page.expect_request(lambda sent: sent.headers.get("upload-offset") == str(PIECE)):
        page.set_input_files("#upload", file)
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")


def test_two_files_of_one_name_and_size_are_never_spliced(study, address, open_page, tmp_path):
    first = write_noise(tmp_path / "a/case.mp4", 1)
    (second := tmp_path / "case.mp4").write_bytes(
        first.read_bytes()[1::-1] + first.read_bytes()[2:]
    )
    shutil.copystat(first, second)
    page = open_page(f"{address}/join/{links.personal_token(study, Role.OWNER)}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{address}/owner/add")
    break_off(page, first)
    page.goto(f"{address}/owner/add")
    page.set_input_files("#upload", second)
    expect(page.get_by_label("case.mp4", exact=True).and_(page.locator("input"))).to_be_checked()
    offsets = []
    page.on("request", lambda sent: offsets.append(sent.headers.get("upload-offset")))
    page.set_input_files("#upload", first)
    expect(page.get_by_label("case (upload 2).mp4")).to_be_checked()
    assert [*filter(None, offsets)] == [str(PIECE), str(2 * PIECE)]
    assert files_in(study.folder) == {
        "case.mp4": second.read_bytes(),
        "case (upload 2).mp4": first.read_bytes(),
    }


def test_an_upload_and_a_job_outlast_a_killed_server(open_page, tmp_path):
    video = write_video(tmp_path / "case.mp4", [picture(n) for n in range(30)])
    with video.open("ab") as padded:
        padded.write((2 * PIECE).to_bytes(4) + b"free" + random.Random(1).randbytes(2 * PIECE - 8))
    with Started(folder := tmp_path / "study") as server:
        page = open_page(server.link)
        page.goto(f"{server.address}/owner/add")
        held = hold_after_one_piece(page)
        with page.expect_request(lambda sent: sent.headers.get("upload-offset") == str(PIECE)):
            page.set_input_files("#upload", video)
        [partial] = (folder / "trocar-uploads/unfinished-uploads").glob("?" * 32)
        with partial.open("ab") as half_written:
            half_written.write(b"what the server wrote as it died")
        server.kill_and_restart()
        page.wait_for_timeout(1)
        held[0].abort()
        page.unroute_all(behavior="ignoreErrors")
        page.get_by_role("button", name="Add to the study").click(timeout=60_000)
        page.wait_for_url("**/owner/jobs/*")
        server.kill_and_restart()
        expect(page.locator("#job")).to_contain_text("Added 1 operation", timeout=60_000)
    assert files_in(folder) == {"case.mp4": video.read_bytes()}


def test_a_cancelled_or_refused_upload_leaves_nothing(study, address, open_page, tmp_path):
    page = open_page(f"{address}/join/{links.personal_token(study, Role.OWNER)}")
    page.goto(f"{address}/owner/add")
    page.set_input_files("#upload", write_noise(tmp_path / "<b>setup.exe", 1, 9))
    expect(page.locator("#uploads")).to_contain_text("'<b>setup.exe' is not a video")
    hold_after_one_piece(page)
    with page.expect_request(lambda sent: sent.headers.get("upload-offset") == str(PIECE)):
        page.set_input_files("#upload", write_noise(tmp_path / "case.mp4", 1))
    with page.expect_event("load"):
        page.get_by_role("button", name="Cancel").click()
    assert not files_in(study.folder)
    page.route(f"**{UPLOADS}*", lambda route: route.fulfill(status=413))
    page.set_input_files("#upload", tmp_path / "case.mp4")
    expect(page.locator("#uploads")).to_contain_text("because of its size limit")


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("a.mp4", 0, "is empty"), ("a.mp4", 10**12, "limit|aximum"), ("a.py", 9, "is not a video")],
)
def test_an_upload_is_refused_before_it_begins(study, owner, name, size, cause):
    reply = begin_upload(owner, name, size)
    assert reply.status_code in (413, 422)
    assert any(words in reply.text for words in cause.split("|"))
    assert not files_in(study.folder)


def test_an_upload_takes_no_more_than_it_said_and_is_kept_only_when_whole(study, owner):
    url = begin_upload(owner, "a.mp4", 6).headers["Location"]
    send_piece(owner, url, 0, b"abc").raise_for_status()
    assert "not finished" in owner.post("/api/owner/files", json={"upload": url[-32:]}).text
    assert send_piece(owner, url, 0, b"xyz").status_code == 409
    assert send_piece(owner, url, 3, b"defg").is_client_error
    assert send_piece(client_for(study, Role.EXPERT), url, 3, b"xyz").status_code == 403
    offset = int(owner.head(url, headers=TUS).headers["Upload-Offset"])
    send_piece(owner, url, offset, b"abcdef"[offset:]).raise_for_status()
    owner.post("/api/owner/files", json={"upload": url[-32:]}).raise_for_status()
    assert files_in(study.folder) == {"a.mp4": b"abcdef"}


def test_an_abandoned_upload_is_deleted(study, owner, monkeypatch):
    send_piece(owner, begin_upload(owner, "a.mp4", 6).headers["Location"], 0, b"abc")
    monkeypatch.setattr(uploads, "ABANDONED_AFTER_S", -1)
    owner.get("/owner/add").raise_for_status()
    assert not files_in(study.folder)


def test_no_name_leads_out_of_the_uploads(study, owner, tmp_path):
    before = {*tmp_path.rglob("*.csv")}
    for name in ("../../a.csv", "..\\..\\b.csv", "/c.csv"):
        upload(owner, name, b"1").raise_for_status()
    assert job_of(study, upload(owner, "set.zip", zipped(**{"../../d.csv": "1"}))).state == "done"
    new = {p.relative_to(study.folder).as_posix() for p in {*tmp_path.rglob("*.csv")} - before}
    assert new == {f"trocar-uploads/{name}.csv" for name in ("a", "b", "c", "set/d")}


def test_only_the_given_folders_can_be_named(study, tmp_path):
    (given := tmp_path / "videos").mkdir()
    for video in (given / "inside.mp4", tmp_path / "outside.mp4"):
        write_video(video, [picture(n) for n in range(3)])
    (given / "link.mp4").symlink_to(tmp_path / "outside.mp4")
    owner = TestClient(create_app(study, None, [given]))
    owner.get(f"/join/{links.personal_token(study, Role.OWNER)}")
    listed = owner.get("/owner/add").text
    assert ("inside.mp4" in listed, "link.mp4" in listed) == (True, False)
    outside = str(tmp_path / "outside.mp4")
    for key in (
        "1/../outside.mp4",
        "1/link.mp4",
        f"1/{outside}",
        outside,
        "0/../study.toml",
        "2/a",
    ):
        for api, body in {
            "videos": {"files": [key]},
            "labels": {"file": key},
            "transcripts": {"file": key},
            "sample": {"phases": key},
            "design/labels": {"file": key},
            "files/delete": {"file": key},
        }.items():
            assert owner.post(f"/api/owner/{api}", json=body).status_code == 404, (api, key)
    assert owner.post("/api/owner/files/delete", json={"file": "1/inside.mp4"}).status_code == 422
    for path in ("downloads/%2e%2e/study.toml", "payouts/study.toml", "photos?name=study.toml"):
        assert owner.get(f"/owner/{path}").status_code == 404


def test_a_label_file_can_name_no_image_outside_them(study, owner, tmp_path):
    Image.fromarray(picture(1)).save(private := tmp_path / "private.png")
    image = {"id": 1, "file_name": str(private), "width": 192, "height": 144}
    coco = {"images": [image], "annotations": [], "categories": [{"id": 1, "name": "phaco"}]}
    upload(owner, "labels.json", json.dumps(coco).encode())
    asked = {"file": "0/labels.json", "unannotated": "unlabelled"}
    job = job_of(study, owner.post("/api/owner/labels", json=asked))
    assert job.state is JobState.FAILED
    assert "outside the study" in job.failure.cause


@pytest.mark.slow
def test_an_uploaded_video_moves_with_its_study_and_is_backed_up_only_on_request(tmp_path):
    video = write_video(tmp_path / "case.mp4", [picture(n) for n in range(9)])
    with open_study(trocar.init_study(tmp_path / "study")) as study:
        upload(owner := client_for(study, Role.OWNER), "case.mp4", video.read_bytes())
        job_of(study, owner.post("/api/owner/videos", json={"files": ["0/case.mp4"]}))
    assert not files_in(trocar.backup(tmp_path / "study", tmp_path / "small"))
    trocar.backup(tmp_path / "study", tmp_path / "whole", with_uploads=True)
    (tmp_path / "study").rename(tmp_path / "moved")
    for name in ("moved", "whole"):
        with open_study(tmp_path / name) as study:
            [[source]] = list_sources(study).values()
            assert source.path == tmp_path / name / "trocar-uploads/case.mp4"
            assert source.path.read_bytes() == video.read_bytes()
