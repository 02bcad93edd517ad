"""A real server process on loopback, many simulated workers at once, and an audit afterwards."""

import contextlib
import http.client
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import httpx
from sqlalchemy import func, insert, select

from tests.support.postgresql import free_port
from tests.support.studies import make_study, mark_of
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Consent, ConsentText, Person
from trocar.study.db.schema.work import Annotation, Assignment, Quota, Slot
from trocar.study.enums import Role, Standing
from trocar.study.people import links

PATIENCE_S = 120
GOLD = 60
"""No worker gets more assignments than that."""


def large_study(folder, frames, workers, assignment=30):
    """A study with the paper's numbers, and a link for each of its qualified workers.

    Its ordinary frames are rows without images, which claiming and saving never open.
    """
    settings = {"workers_per_frame": 9, "frames_per_assignment": assignment, "budget_cents": 10**9}
    study = make_study(folder, frames=0, gold=GOLD, **settings)
    tokens = [links.personal_token(study, Role.WORKER) for _ in range(workers)]
    consent, rng = study.protocol.consent, random.Random(0)
    with study.db.writing() as session:
        ids = range(100, 100 + frames)
        session.execute(
            insert(Item), [{"id": n, "digest": str(n), "width": 640, "height": 480} for n in ids]
        )
        quotas = [
            {"item_id": n, "task": task, "wanted": wanted, "turn": rng.getrandbits(28)}
            for n in ids
            for task, wanted in (("marks", 9), ("instructions", 0))
        ]
        session.execute(insert(Quota), quotas)
        session.add(ConsentText(version=consent.version, text=consent.text))
        for worker in session.scalars(select(Person).filter_by(role=Role.WORKER)).all():
            worker.standing = Standing.QUALIFIED
            session.add(Consent(worker_id=worker.id, version=consent.version))
    return study, tokens


class Server:
    """`trocar serve`, or another command to which `--port N` can be added."""

    def __init__(self, *command):
        self.port = free_port()
        self._command = [*map(str, command), "--port", str(self.port)]

    @classmethod
    def of(cls, study, processes=1):
        return cls(
            Path(sys.executable).with_name("trocar"), "serve", study.folder, "--workers", processes
        )

    def __enter__(self):
        self.process = subprocess.Popen(
            self._command, stderr=subprocess.DEVNULL, start_new_session=True
        )
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def wait_until_up(self):
        transport = httpx.HTTPTransport(retries=8)
        with httpx.Client(transport=transport, trust_env=False, timeout=PATIENCE_S) as client:
            client.get(f"http://127.0.0.1:{self.port}/").raise_for_status()

    def kill_and_restart(self):
        self.__exit__()
        self.__enter__()


class Crowd:
    """Workers who, like the page, send a request again until it is answered."""

    def __init__(self, port, tokens, protocol, pause_s=0.0, images=False):
        self.port, self.tokens, self.pause_s = port, tokens, pause_s
        self.image_times_s = [] if images else None
        self.acknowledged, self.save_times_s, self.statuses = {}, [], []
        self.under_way = set()
        self._points = mark_of(protocol, "phaco").points
        self._over, self._faults = threading.Event(), []

    def __enter__(self):
        self._threads = [
            threading.Thread(target=self._work, args=(token,)) for token in self.tokens
        ]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        for thread in self._threads:
            thread.join()
        assert not self._faults, self._faults[:3]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, Counter(self.statuses)
            assert not self._faults, self._faults[:3]
            time.sleep(0.01)

    def wait_for_saves(self, more):
        goal = len(self.acknowledged) + more
        self.wait_until(lambda: len(self.acknowledged) >= goal)

    def wait_for_the_end(self):
        self.wait_until(lambda: not any(thread.is_alive() for thread in self._threads))

    def _work(self, token):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        rng, headers = random.Random(token), {"Content-Type": "application/json"}
        with contextlib.closing(connection), contextlib.suppress(InterruptedError):
            reply, _ = self._call(connection, "GET", f"/join/{token}", headers)
            headers["Cookie"] = reply.getheader("Set-Cookie").partition(";")[0]
            while assignment := json.loads(
                self._call(connection, "POST", "/api/assignments", headers)[1]
            ):
                for frame in assignment["frames"]:
                    self._over.wait(rng.uniform(0, 2 * self.pause_s))
                    if self.image_times_s is not None:
                        began = time.perf_counter()
                        self._call(connection, "GET", frame["url"], headers)
                        self.image_times_s.append(time.perf_counter() - began)
                    self._save(connection, frame["url"], headers, rng.randrange(640))
                    self.under_way.add(token)
                self._call(connection, "POST", f"{assignment['url']}/finish", headers)

    def _save(self, connection, url, headers, x):
        """`x` goes in a point that gold frames don't grade, and tells this answer from others."""
        mark = {"instrument": "phaco", "points": self._points | {"exit_left": [x, 0]}}
        began = time.perf_counter()
        self._call(connection, "PUT", url, headers, json.dumps({"marks": [mark]}).encode())
        self.save_times_s.append(time.perf_counter() - began)
        self.acknowledged[url] = x

    def _call(self, connection, method, url, headers, body=None):
        while not self._over.is_set():
            try:
                connection.request(method, url, body, headers)
                reply = connection.getresponse()
                content = reply.read()
            except (OSError, http.client.HTTPException):
                connection.close()
            else:
                self.statuses.append(reply.status)
                if reply.status < 400:
                    return reply, content
                if reply.status not in (429, 503):
                    self._faults.append((method, url, reply.status, content))
                    break
            time.sleep(0.05)
        raise InterruptedError


def audit(study, crowd):
    """Count what must never happen. Every count should be 0."""
    with study.db.reading() as session:
        answers = session.execute(
            select(Slot.assignment_id, Slot.position, Annotation.answers).join(Annotation)
        ).all()
        places = session.execute(
            select(Slot.item_id, Assignment.worker_id).join(Assignment).where(~Slot.graded)
        ).all()
        taken = session.scalar(select(func.sum(Quota.taken)))
    stored = {
        f"/api/assignments/{a}/frames/{p}": given["marks"][0]["points"]["exit_left"][0]
        for a, p, given in answers
    }
    return {
        "acknowledged but lost": sum(stored.get(url) != x for url, x in crowd.acknowledged.items()),
        "stored twice": len(answers) - len(stored),
        "frames over quota": sum(
            count > 9 for count in Counter(frame for frame, _ in places).values()
        ),
        "frames given twice": len(places) - len(set(places)),
        "places miscounted": abs(taken - len(places)),
    }
