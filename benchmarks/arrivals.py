"""800 workers arrive in 25 s while 40 are at work.

All are simulated, on loopback. A newcomer does not stop to read, and comes back when told to.
"""

import http.client
import json
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.large_study import ROOT, command
from benchmarks.released_study import jpeg_of
from benchmarks.serving import server_of
from tests.support.load import Crowd
from trocar.formats.documents import read_toml
from trocar.presets import preset_folder
from trocar.protocol import Protocol

NEWCOMERS, WITHIN_S, QUIET_S, MOST_S = 800, 25, 15, 150
PROTOCOL = read_toml(preset_folder("cataract") / "study.toml", Protocol)


def arrive(port, link, at_s, deadline_s):
    """From the link to the qualification's images. Gives how long that took, and the refusals."""
    time.sleep(max(0, at_s - time.monotonic()))
    headers, refusals = {"Content-Type": "application/json"}, 0

    def call(method, url, body=None):
        nonlocal refusals
        while time.monotonic() < deadline_s:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=MOST_S)) as line:
                line.request(method, url, body and json.dumps(body), headers)
                content = (reply := line.getresponse()).read()
            if reply.status not in (429, 503):
                assert reply.status < 400, content
                if cookie := reply.getheader("Set-Cookie"):
                    headers["Cookie"] = cookie.partition(";")[0]
                return content
            refusals += 1
            time.sleep(int(reply.getheader("Retry-After")))
        raise TimeoutError

    headers["X-Forwarded-For"] = "10.0.{}.{}".format(*divmod(round(1000 * at_s) % 2**16, 256))
    try:
        call("GET", link[link.index("/join/") :])
        for step, body in (("consent", {"version": PROTOCOL.consent.version}), ("training", None)):
            call("GET", "/work")
            call("POST", f"/api/{step}", body)
        call("GET", "/work")
        for frame in json.loads(call("POST", "/api/assignments"))["frames"]:
            call("GET", frame["url"])
    except TimeoutError:
        return None, refusals
    return time.monotonic() - at_s, refusals


def measure(folder):
    server, tokens = server_of(ROOT, folder, 30, 1, "")
    for number in range(100, 20_100):
        (folder / f"frames/{number}.jpg").write_bytes(jpeg_of(number))
    names = (f"newcomer {number}" for number in range(NEWCOMERS))
    links = json.loads(subprocess.check_output(command(ROOT, "invite", folder, *names, "--json")))
    with server, Crowd(server.port, tokens, PROTOCOL, pause_s=1, images=True) as crowd:
        crowd.wait_until(lambda: len(crowd.under_way) == len(tokens))
        quiet_ms = p95_ms(crowd, lambda: time.sleep(QUIET_S))
        began_s = time.monotonic()
        with ThreadPoolExecutor(NEWCOMERS) as pool:
            arrivals = [
                pool.submit(
                    arrive, server.port, link, began_s + at * WITHIN_S / NEWCOMERS, began_s + MOST_S
                )
                for at, link in enumerate(links.values())
            ]
            busy_ms = p95_ms(crowd, pool.shutdown)
    times_s, refusals = zip(*(each.result() for each in arrivals), strict=True)
    served_s = [*filter(None, times_s)]
    print(f"{len(served_s)} were served, in a median of {statistics.median(served_s):.0f} s")
    print(f"  and at most {max(served_s):.0f} s; {sum(map(bool, refusals))} were told to wait")
    for what, quiet, busy in zip(("saves", "images"), quiet_ms, busy_ms, strict=True):
        print(f"  {what}: p95 {quiet:.0f} ms when quiet, then {busy:.0f} ms ({busy / quiet:.1f}x)")


def p95_ms(crowd, during):
    """Of the saves and of the images."""
    lists = crowd.save_times_s, crowd.image_times_s
    firsts = [*map(len, lists)]
    during()
    return [
        1000 * statistics.quantiles(s[at:], n=20)[-1] for s, at in zip(lists, firsts, strict=True)
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch, "study"))
