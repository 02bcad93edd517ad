import httpx
import pytest
from fastapi.testclient import TestClient
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from tests.support.studies import client_for
from trocar.errors import UnavailableError
from trocar.study.enums import Role
from trocar.study.people import identities, links
from trocar.web.app import create_app
from trocar.web.rate_limits import Limits, Meter, Rate
from trocar.web.server import serving

SLOW = Limits(person=Rate(burst=5, per_second=0.01), address=Rate(burst=3, per_second=0.01))


def behind_proxy(app, visitor):
    """A browser at the address `visitor`, as a proxy on loopback presents it."""
    return TestClient(
        ProxyHeadersMiddleware(app),
        "https://study.example",
        headers={"X-Forwarded-For": visitor},
        client=("127.0.0.1", 1),
    )


def test_behind_an_https_proxy_the_cookie_is_secure_and_for_this_host_alone(study):
    forwarded = {"X-Forwarded-Proto": "https", "Host": "study.example"}
    with serving(study) as address, httpx.Client(base_url=address, trust_env=False) as proxy:
        link = f"/join/{links.open_token(study)}"
        plain, reply = proxy.get(link), proxy.get(link, headers=forwarded)
        cookie, *flags = reply.headers["Set-Cookie"].split("; ")
        page = proxy.get("/work", headers=forwarded | {"Cookie": cookie})
        unprefixed = proxy.get("/work", headers=forwarded | {"Cookie": cookie[len("__Host-") :]})
        slash = proxy.get("/work/", headers=forwarded)
    assert cookie.startswith("__Host-")
    assert {"Secure", "HttpOnly", "SameSite=lax", "Path=/"} <= set(flags)
    assert "Secure" not in plain.headers["Set-Cookie"]
    assert reply.headers["Location"] == "/work"
    assert slash.headers["Location"] == "https://study.example/work"
    assert (page.status_code, unprefixed.status_code) == (200, 403)


def test_only_the_studys_own_pages_may_ask_for_a_change(study):
    client, body = client_for(study, Role.WORKER), {"version": study.protocol.consent.version}
    for headers, status in [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://testserver:8001"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://testserver"}, 204),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://renamed-by-proxy.example"}, 204),
    ]:
        assert client.post("/api/consent", json=body, headers=headers).status_code == status
    assert client.get("/work", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_a_huge_body_is_refused_like_anything_else_whether_or_not_it_says_its_length(study):
    client = client_for(study, Role.WORKER)
    for content in (b" " * 20_000, iter([b" " * 1000] * 20)):
        reply = client.post("/api/consent", content=content)
        assert reply.status_code == 413
        assert "16,384 bytes" in reply.json()["detail"]


def test_a_hasty_worker_is_told_to_wait_and_their_neighbour_is_not(study):
    app, link = create_app(study, SLOW), f"/join/{links.open_token(study)}"
    hasty, neighbour = (behind_proxy(app, "192.0.2.1") for _ in range(2))
    hasty.get(link, follow_redirects=False), neighbour.get(link, follow_redirects=False)
    replies = [hasty.get("/api/progress") for _ in range(6)]
    assert [reply.status_code for reply in replies] == [200] * 5 + [429]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 100
    assert "Too many" in replies[-1].json()["detail"]
    assert neighbour.get("/api/progress").status_code == 200


@pytest.mark.parametrize("role", [Role.PANELIST, Role.STUDENT])
def test_panelists_and_staff_are_limited_as_people_and_not_by_address(study, role):
    client = behind_proxy(create_app(study, SLOW), "192.0.2.1")
    client.get(f"/join/{links.personal_token(study, role)}", follow_redirects=False)
    assert [client.get("/static/dom.js").status_code for _ in range(6)] == [200] * 5 + [429]


def test_without_a_pass_each_address_is_limited_by_itself(study):
    app = create_app(study, SLOW)
    visitors = [f"2001:db8::{n}" for n in range(4)] + ["192.0.2.1"]
    replies = [behind_proxy(app, visitor).get("/") for visitor in visitors]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429, 200]
    assert "Retry-After" in replies[3].headers


def test_a_pass_buys_no_more_ways_in(study):
    client = behind_proxy(create_app(study, SLOW), "192.0.2.1")
    link = f"/enter/{identities.entry_token(study, identities.OTHER)}"
    replies = [client.get(f"{link}?id={n}", follow_redirects=False) for n in range(4)]
    assert [reply.status_code for reply in replies] == [303, 303, 303, 429]


def test_a_lecture_hall_behind_one_address_gets_in():
    meter = Meter()
    assert not any(meter.wait_s("hall", Limits().address, now_s=0) for _ in range(400))


def test_a_meter_refills_and_forgets_the_caller_longest_away():
    meter, rate = Meter(most_callers=2), Rate(burst=1, per_second=0.1)
    assert [meter.wait_s("a", rate, now_s) for now_s in (0, 4, 9, 10)] == [0, 6, 1, 0]
    assert [meter.wait_s(caller, rate, 10) for caller in "bacab"] == [0, 10, 0, 10, 0]


@pytest.mark.parametrize("path", ["/api/progress", "/work"])
def test_a_database_that_is_away_gives_503_and_no_detail(study, monkeypatch, path):
    def away():
        raise UnavailableError("The database is not available: secret-host refused.")

    client = client_for(study, Role.WORKER)
    with monkeypatch.context() as patch:
        patch.setattr(study.db, "reading", away)
        reply = client.get(path)
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
    assert "secret-host" not in reply.text
    assert client.get(path).status_code == 200
