import pytest
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient

from trocar.web.video import video_response

CONTENT = bytes(range(256)) * 1000


@pytest.fixture
def get(tmp_path):
    (path := tmp_path / "gold.mp4").write_bytes(CONTENT)
    app = FastAPI()

    @app.get("/")
    def video(request: Request):
        return video_response(request, path)

    return lambda **headers: TestClient(app).get("/", headers=headers)


@pytest.mark.parametrize(
    ("asked", "first", "last"),
    [("0-0", 0, 0), ("70000-", 70000, 255999), ("-10", 255990, 255999), ("9-999999", 9, 255999)],
)
def test_a_range_gets_just_those_bytes(get, asked, first, last):
    reply = get(Range=f"bytes={asked}")
    assert (reply.status_code, reply.content) == (206, CONTENT[first : last + 1])
    assert reply.headers["content-range"] == f"bytes {first}-{last}/256000"


def test_a_range_past_the_end_is_refused(get):
    reply = get(Range="bytes=256000-")
    assert (reply.status_code, reply.headers["content-range"]) == (416, "bytes */256000")


@pytest.mark.parametrize("asked", [{}, {"Range": "bytes=5-", "If-Range": '"a tag"'}])
def test_the_whole_file_comes_with_no_date_tag_or_name(get, asked):
    reply = get(**asked)
    assert (reply.status_code, reply.content) == (200, CONTENT)
    assert dict(reply.headers) == {
        "accept-ranges": "bytes",
        "cache-control": "private, max-age=600",
        "content-length": "256000",
        "content-type": "video/mp4",
        "vary": "Cookie",
    }
