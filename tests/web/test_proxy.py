"""The nginx site in docs/deploying.md, run as it stands in front of a real server."""

import json
import random
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browsers import Chromium
from tests.support.load import Server
from tests.support.postgresql import free_port
from tests.support.walk import walk
from trocar.study.enums import Role
from trocar.study.people import links
from trocar.web.guard import MAX_DRAWING_BYTES

DOC = Path(__file__).parents[2] / "docs/deploying.md"
MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=study "
    "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
)


@pytest.fixture
def server(study):
    return Server.of(study)


@pytest.fixture
def proxy(server, tmp_path):
    """A client of the study's HTTPS address."""
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("needs nginx")
    subprocess.run(MAKE_CERTIFICATE.split(), cwd=tmp_path, check=True, capture_output=True)
    port = free_port()
    site = re.search(r"```nginx\n(.*?)```", DOC.read_text(), re.DOTALL)[1]
    site = site.replace(":8000", f":{server.port}").replace(
        "listen 443", f"listen 127.0.0.1:{port}"
    )
    site = site.replace("/etc/ssl/study", str(tmp_path))
    scratch = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    process = "daemon off; master_process off; error_log errors.log; pid nginx.pid;"
    settings = f"{process} events {{}} http {{ {scratch} {site} }}"
    (tmp_path / "nginx.conf").write_text(settings)
    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    transport = httpx.HTTPTransport(verify=trust, retries=8)
    with (
        server,
        subprocess.Popen(
            [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "errors.log"]
        ) as process,
        httpx.Client(
            base_url=f"https://127.0.0.1:{port}", transport=transport, trust_env=False
        ) as client,
    ):
        try:
            server.wait_until_up()
            client.get("/").raise_for_status()
            yield client
        finally:
            process.terminate()


def test_cookies_and_limits_are_right_behind_the_proxy(study, proxy):
    joined = proxy.get(f"/join/{links.personal_token(study, Role.WORKER)}")
    assert re.match(r"__Host-.*HttpOnly.*SameSite=lax.*Secure", joined.headers["Set-Cookie"])
    consent = {"version": study.protocol.consent.version}
    own, foreign = str(proxy.base_url).rstrip("/"), "https://elsewhere.example"
    assert proxy.post("/api/consent", json=consent, headers={"Origin": foreign}).status_code == 403
    assert proxy.post("/api/consent", json=consent, headers={"Origin": own}).status_code == 204
    assert proxy.post("/api/consent", json={"version": "x" * 20_000}).status_code == 413


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_worker_does_it_all_on_postgresql_behind_https(database, study, proxy, open_page):
    page = open_page(str(proxy.base_url), ignore_https_errors=True)
    walk(Chromium(page), study, str(proxy.base_url.join(f"/join/{links.open_token(study)}")))
    assert study.db.engine.dialect.name == "postgresql"


def test_no_log_has_a_token_while_the_server_is_down(study, server, proxy, tmp_path):
    server.__exit__()
    assert proxy.get(f"/join/{(token := links.open_token(study))}").status_code == 502
    assert not any(token in path.read_text() for path in tmp_path.rglob("*.log"))


def test_a_large_upload_and_many_masks_get_through(study, proxy, open_page, tmp_path):
    (video := tmp_path / "case.mp4").write_bytes(random.Random(1).randbytes(50 * 10**6))
    link = proxy.base_url.join(f"/join/{links.personal_token(study, Role.OWNER)}")
    page = open_page(str(link), ignore_https_errors=True)
    page.goto(str(proxy.base_url.join("/owner/add")))
    page.set_input_files("#upload", video)
    expect(page.get_by_role("button", name="Add to the study")).to_be_visible(timeout=90_000)
    assert (study.folder / "trocar-uploads/case.mp4").read_bytes() == video.read_bytes()
    proxy.get(link)
    largest = json.dumps({"marks": []}).ljust(MAX_DRAWING_BYTES)
    as_json = {"Content-Type": "application/json"}
    assert proxy.put("/api/references/20", content=largest, headers=as_json).is_success
